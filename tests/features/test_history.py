"""History on running services, and its export. The recorder's own rules are in test_recording.py."""

import asyncio
import json
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from salas_cli.launcher import environment, free_port
from services.history.outbox import Outboxes
from tests.features.steps import Api, beat, finished, known, post, queue, recorder, seated, store_of
from tests.support import pica
from tests.support.forks import run_salas
from tests.support.observe import eventually, metric


async def export(*arguments, **settings):
    """The exit status, the lines as JSON, and the complaints."""
    done = await run_salas("export", *arguments, env=environment(settings))
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr


async def test_a_match_leads_to_its_replay_statistics_and_ratings(players, api):
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    await beat(ben, ana)
    (match,) = await api.matches_of(ana)
    assert [match] == await api.matches_of(ben) == [await api.get(f"matches/{match['id']}")]
    assert match["startedAt"] < match["endedAt"]
    assert (match["game"], match["reason"], match["rated"]) == ("pica", "guessed", True)
    assert match["players"] == [
        {"user": ana.user, "name": "Ana", "bot": None, "rank": 2},
        {"user": ben.user, "name": "Ben", "bot": None, "rank": 1},
    ]
    moves = [
        {"side": 0, "digits": "5867", "fijas": 1, "picas": 3},
        {"side": 1, "digits": "1234", "fijas": 4, "picas": 0},
    ]
    replay = {"secrets": ["1234", "5678"], "first": 0, "moves": moves}
    assert await api.get(f"matches/{match['id']}/replay") == match | {"replay": replay}
    assert await api.statistics(ben) == {"played": 1, "won": 1, "drawn": 0, "lost": 0, "rating": 1138}
    board = [leader["user"] for leader in await api.items("leaderboard", game="pica")]
    assert board.index(ben.user) < board.index(ana.user)


async def test_matches_are_recorded_once_across_killed_matchmakers(deploy, servers, clients, http):
    deployment = await deploy(servers, matchmaker=2, rate_limits="off")
    players, api, matchmakers = clients.on(deployment), Api(http, deployment), deployment.of("matchmaker")
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    async with store_of(deployment) as store:

        async def begun():
            return await Outboxes(store).length() < 2000

        for matchmaker in matchmakers:
            matchmaker.freeze()
        await post(store, *(finished("cai", "dee") for _ in range(2000)))
        for matchmaker in matchmakers:
            matchmaker.thaw()
        await eventually(begun)
        await asyncio.gather(*(matchmaker.kill() for matchmaker in matchmakers))
        await beat(ana, ben)
        await asyncio.gather(*(matchmaker.start() for matchmaker in matchmakers))
        await eventually(Outboxes(store).length, 0)

    assert (await api.get("players/cai"))["games"]["pica"]["played"] == 2000
    assert (await api.statistics(ana))["played"] == 1
    assert len(await api.bearing(ana.key).items("matches", limit=100)) == 2001


async def test_the_retention_and_the_metrics_on_a_redis_cluster(
    deploy, servers, redis_cluster, clients, http
):
    """Also quick match and the lobby, whose keys span the Cluster's nodes."""
    deployment = await deploy(servers, redis_url=redis_cluster, history_days=1)
    players, api = clients.on(deployment), Api(http, deployment)
    async with store_of(deployment) as store:
        await post(store, finished("eva", "fay", days_ago=2), *(finished("cai", "dee") for _ in range(40)))
        await store.client.rpush(store.keys.outbox(0), b"from a newer release")
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    await queue(ana)
    await queue(ben)
    pair = await seated(ana, ben)
    await pica.begin(*pair)
    await pica.finish(*pair)

    await eventually(lambda: metric(deployment, "salas_matches_recorded_total", game="pica"), 42)
    await eventually(lambda: metric(deployment, "salas_history_backlog"), 1)
    # A matchmaker looks for old matches when it starts, and then once a minute.
    await deployment.of("matchmaker")[0].kill()
    await deployment.of("matchmaker")[0].start()
    await api.bearing(ana.key).wait_for(41, "matches")
    assert (await api.error("players/eva"))[0] == 404
    codes = [await pica.create(host, publica=True) for host in await players.many(6)]
    assert sorted(room["code"] for room in await api.items("lobby", limit=2)) == sorted(codes)


async def test_the_load_tester_leaves_no_history(deploy, clients, http):
    deployment = await deploy(loadtest_token="the-load-testers", api_private_matches="on")
    players = clients.on(deployment)
    await beat(*await players.many(2, auth={"loadtest": "the-load-testers"}))
    await beat(*await players.many(2, auth={"name": "Person"}))
    (match,) = await Api(http, deployment).wait_for(1, "matches")
    assert match["players"][0]["name"] == "Person"


@pytest.mark.parametrize("redis_url", ["plain_redis"], indirect=True)
async def test_export_writes_each_match_on_a_line_oldest_first(store, history, history_settings):
    matches = [finished("ana", f"user{n}", replay=b'{"moves":[%d]}' % n) for n in range(230)]
    await post(store, *matches)
    await recorder(store, history).catch_up()
    status, lines, errors = await export(**history_settings)
    assert (status, errors) == (0, "")
    assert [(line["id"], line["replay"]) for line in lines] == [
        (match.id, {"moves": [n]}) for n, match in enumerate(matches)
    ]
    assert list(lines[0]) == ["id", "game", "startedAt", "endedAt", "reason", "rated", "players", "replay"]


@pytest.mark.parametrize("redis_url", ["plain_redis"], indirect=True)
async def test_export_filters_by_date(store, history, history_settings):
    days = [datetime(2026, 3, day, 12, tzinfo=UTC) for day in (1, 2, 3, 4)]
    matches = [replace(finished("ana", "ben"), ended=round(day.timestamp() * 1000)) for day in days]
    await post(store, *matches)
    await recorder(store, history).catch_up()
    for flags, wanted in (
        (["--since", " 2026-03-02 ", "--until", "2026-03-03"], matches[1:3]),
        (["--since", "2026-03-02t12:00z", "--until", "2026-03-03T13:00+01:00"], matches[1:2]),
    ):
        status, lines, errors = await export(*flags, **history_settings)
        assert (status, errors, [line["id"] for line in lines]) == (0, "", [match.id for match in wanted])


async def test_export_names_a_bad_date():
    status, _, errors = await export("--since", "03/02/2026")
    assert status == 1 and "bad --since" in errors


async def test_export_of_nothing_is_empty(database_url):
    assert await export(database_url=database_url) == (0, [], "")


@pytest.mark.parametrize("cause", ["SALAS_DATABASE_URL", "cannot read"])
async def test_export_names_what_it_lacks_in_one_line(cause):
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/x" if cause == "cannot read" else None
    status, lines, errors = await export(database_url=url)
    assert (status, lines, errors.count("\n")) == (1, [], 1)
    assert cause in errors and "hunter2" not in errors
