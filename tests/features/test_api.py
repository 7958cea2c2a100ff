"""The HTTP API, on a deployment of its own, where each list holds only what these tests put there."""

import asyncio
import json
from datetime import UTC, datetime

import pytest
from jsonschema import Draft202012Validator

from services.history.outbox import Outboxes
from shared.messages import RoomId
from tests.conftest import new_database
from tests.features.steps import Api, beat, finished, known, post, store_of
from tests.support import pica
from tests.support.observe import eventually, metric
from tests.support.sql import execute

FRIEND = "https://friend.example"
TOKEN = "the-load-testers"


@pytest.fixture(scope="module")
async def own(deploy_for_module, servers, postgres):
    url = await new_database(postgres)
    settings = {"rate_limits": "off", "origins": FRIEND, "loadtest_token": TOKEN, "database_url": url}
    deployment = await deploy_for_module(servers, gateway=2, **settings)
    await eventually(lambda: metric(deployment, "salas_dependency_up", server="database"), 1)
    return deployment


async def sql(deployment, query):
    return await execute(deployment.settings["database_url"], query)


@pytest.fixture
def players(clients, own):
    return clients.on(own)


@pytest.fixture
async def api(http, own):
    """With an empty lobby and no history."""
    api = Api(http, own)
    await api.wait_for(0, "lobby")
    async with store_of(own) as store:
        await eventually(Outboxes(store).length, 0)
    await sql(own, "TRUNCATE salas_matches, salas_players, salas_rating_counts CASCADE")
    return api


def codes(rooms):
    return [room["code"] for room in rooms]


async def test_the_lobby_lists_open_public_rooms_and_no_others(players, api):
    ana, (private, host, guest) = await known(players, "Ana"), await players.many(3)
    await pica.create(private)
    await pica.seat(host, guest, publica=True)
    await pica.create(await players.stock(auth={"loadtest": TOKEN}), publica=True)
    code = await pica.create(ana, publica=True, tiempoTurno=45)
    (room,) = await api.items("lobby", game="pica")
    assert abs(datetime.fromisoformat(room.pop("openedAt")) - datetime.now(UTC)).total_seconds() < 60
    assert room == {"game": "pica", "code": code, "host": "Ana", "players": 1, "details": {"tiempoTurno": 45}}
    assert await api.items("lobby", game="sketchrace") == []


async def test_a_private_room_is_not_shown_even_if_the_index_names_it(own, players, api):
    code = await pica.create(await players.stock())
    async with store_of(own) as store:
        lobby = store.keys.lobby(store.keys.tag(RoomId("pica", code)), "pica")
        await store.client.zadd(lobby, {code: 1})
        assert await api.items("lobby") == []
        await store.client.zrem(lobby, code)


async def test_pages_of_the_lobby_miss_and_repeat_nothing_while_rooms_come_and_go(players, api):
    *hosts, latecomer = await players.many(25)
    # All at once, so that some are listed in the same millisecond.
    opened = await asyncio.gather(*(pica.create(host, publica=True) for host in hosts))
    everything = await api.get("lobby", limit=24)
    order = codes(everything["items"])
    assert everything["next"] is None and sorted(order) == sorted(opened)
    assert codes(await api.items("lobby", limit=1)) == order

    first = await api.get("lobby", limit=5)
    for gone in (order[0], order[4], order[9]):
        await hosts[opened.index(gone)].disconnect()
    newest = await pica.create(latecomer, publica=True)
    await api.wait_for(22, "lobby")
    rest = await api.get("lobby", limit=100, cursor=first["next"])
    assert codes(rest["items"]) == [*order[5:9], *order[10:], newest]


async def test_lists_of_history_are_paged_and_filtered(own, api):
    matches = [finished("ana", f"user{n}", game="pica" if n % 3 else "sketchrace") for n in range(130)]
    async with store_of(own) as store:
        await post(store, *matches)
    newest_first = [match.id for match in reversed(matches)]
    assert [match["id"] for match in await api.wait_for(130, "matches")] == newest_first
    assert [match["id"] for match in await api.items("players/ana/matches", limit=13)] == newest_first
    assert [match["id"] for match in await api.items("players/user1/matches")] == [matches[1].id]
    assert [match["id"] for match in await api.items("matches", game="sketchrace")] == newest_first[::3]
    assert len((await api.get("matches"))["items"]) == 20
    assert len((await api.get("matches", limit=5000))["items"]) == 100

    board = await api.items("leaderboard", game="sketchrace", limit=7)
    ratings = [leader["rating"] for leader in board]
    assert len(board) == 45 and ratings == sorted(ratings, reverse=True)
    assert [leader["rank"] for leader in board] == [ratings.index(rating) + 1 for rating in ratings]
    assert (board[0]["user"], board[0]["name"], board[0]["played"], board[0]["won"]) == ("ana", "Ana", 44, 44)


async def test_every_route_answers_as_described_and_tells_no_secret(own, players, api):
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    cai, dee = await known(players, "Cai"), await known(players, "Dee")
    hidden = [await beat(ana, ben), await pica.seat(cai, dee), '"9047"', '"8136"']
    hidden += [secret for player in (ana, ben, cai, dee) for secret in (player.id, player.key)]
    await pica.begin(cai, dee, ("9047", "8136"))
    await pica.create(await players.stock(), publica=True)
    (match,) = await api.matches_of(ana)

    api = api.bearing(ana.key)
    description = await api.get("openapi.json")
    assert len(description["paths"]) == 13
    for path, item in description["paths"].items():
        if path == "/api/lookup":
            continue  # It repeats the code that it is asked for, and has tests of its own.
        url = path.removeprefix("/api/").format(id=match["id"], user=ana.user, rival=ben.user)
        required = [p["name"] for p in item["get"]["parameters"] if p["in"] == "query" and p["required"]]
        answers = {
            "200": await api.get(url, **dict.fromkeys(required, "pica")),
            "default": await (await api.request(f"{url}?colour=red")).json(),
        }
        for status, answer in answers.items():
            schema = item["get"]["responses"][status]["content"]["application/json"]["schema"]
            validator = Draft202012Validator(schema | {"components": description["components"]})
            validator.validate(answer)
            assert path.endswith(".json") or not validator.is_valid({})
            assert answer.get("items") != [] or path == "/api/seasons"
            assert [secret for secret in hidden if secret in json.dumps(answer)] == []

    stored = str(await sql(own, "SELECT * FROM salas_match_players JOIN salas_replays USING (match_id)"))
    assert ana.user in stored and [secret for secret in hidden if secret in stored] == []


async def test_a_private_match_is_listed_only_to_its_players_and_opens_by_its_id(players, api):
    ana, ben, cai = [await known(players, name) for name in ("Ana", "Ben", "Cai")]
    await beat(ana, ben)
    (match,) = await api.matches_of(ana)
    for asker, shown in ((api, []), (api.bearing(cai.key), []), (api.bearing(ben.key), [match])):
        for path in ("matches", f"players/{ana.user}/matches"):
            assert await asker.items(path) == shown
        assert len((await asker.get(f"players/{ana.user}/versus/{ben.user}"))["games"]) == len(shown)
        assert await asker.get(f"matches/{match['id']}") == match
        assert (await asker.get(f"matches/{match['id']}/replay"))["replay"]
    assert await api.bearing(ana.user).items(f"players/{ana.user}/matches") == []
    assert (await api.error("matches", params={"viewer": ana.user}))[:2] == (400, "bad_request")
    status, _, message = await api.bearing("short").error("matches")
    assert status == 401 and "at least 16" in message


async def test_a_new_nickname_reaches_history_at_once_if_its_user_asks_for_that(players, api):
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    await beat(ana, ben)
    await api.matches_of(ana)
    await known(players, "Benito", ben.key)
    await known(players, "Anita", ana.key, profile=True)

    async def leaders():
        return [(leader["name"], leader["won"]) for leader in await api.items("leaderboard", game="pica")]

    await eventually(leaders, [("Anita", 1), ("Ben", 0)])
    (match,) = await api.matches_of(ben)
    for shown in (match, await api.get(f"matches/{match['id']}/replay")):
        assert [(p["name"], p.get("latestName")) for p in shown["players"]] == [
            ("Ben", None),
            ("Ana", "Anita"),
        ]


async def test_the_games_and_what_they_offer(api):
    games = await api.get("games")
    offers = {game.pop("name"): game for game in games["items"]}
    assert {offer.pop("namespace") for offer in offers.values()} == {"/"}
    nothing = {"quickMatch": False, "bots": [], "spectators": False, "rematch": False, "resign": False}
    nothing["invitations"] = False
    assert offers["battlecards"] == nothing
    assert offers["pica"] == dict.fromkeys(nothing, True) | {"bots": ["easy", "medium", "hard"]}
    assert {"history", "quick_match"} < set(games["features"])


async def test_parameters_are_read_as_people_type_them(own, api):
    async with store_of(own) as store:
        await post(store, finished("ana", "ben"), finished("ana", "ben"))
    newest, _ = await api.wait_for(2, "matches")
    clean = await api.get("matches", game="pica", limit=1)
    assert await api.get("matches/", Game=" PICA ", limit=" 1.0 ", cursor="") == clean
    assert await api.get(f"matches/{newest['id'].upper()}%20") == newest


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("lobby?game=chess", 400, "battlecards, pica"),
        ("leaderboard", 400, "`game`"),
        ("matches?limit=0", 400, "`limit`"),
        ("matches?limit=ten", 400, "`limit`"),
        ("matches?limit=1&limit=2", 400, "twice"),
        ("matches?cursor=page2", 400, "`cursor`"),
        ("lobby?cursor=ñ", 400, "`cursor`"),
        ("matches?gmae=pica", 400, "takes game, cursor, limit"),
        ("players/Ana María/matches", 400, "`user`"),
        ("players/nobody", 404, "No player"),
        ("matches/abc", 404, "No match"),
        ("matches/abc/replay", 404, "No match"),
        ("rooms", 404, "/api/lobby"),
    ],
)
async def test_a_bad_request_is_told_its_cause(api, path, status, cause):
    found, code, message = await api.error(path)
    assert (found, code) == (status, {400: "bad_request", 404: "not_found"}[status])
    assert cause in message


async def test_a_newcomer_has_an_empty_list_of_matches(api):
    assert await api.get("players/nobody/matches") == {"items": [], "next": None}


async def test_it_is_read_only(api):
    assert (await api.error("matches", method="POST"))[:2] == (405, "read_only")
    assert (await api.request("matches", "HEAD")).status == 200


async def test_only_allowed_origins_may_read_it(api, http, cluster):
    for method, path, status in (("GET", "lobby", 200), ("OPTIONS", "lobby", 204), ("GET", "rooms", 404)):
        response = await api.request(path, method, headers={"Origin": FRIEND})
        assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (status, FRIEND)
    asking = {"Origin": FRIEND, "Access-Control-Request-Headers": "authorization"}
    preflight = await api.request("matches", "OPTIONS", headers=asking)
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization"
    stranger = {"Origin": "https://stranger.example"}
    refused = await api.request("lobby", headers=stranger)
    assert refused.status == 403 and "Access-Control-Allow-Origin" not in refused.headers
    by_default = await Api(http, cluster).request("lobby", headers=stranger)
    assert (by_default.status, by_default.headers["Access-Control-Allow-Origin"]) == (200, "*")


async def test_without_a_matchmaker_it_says_so_and_still_lists_the_games(own, api):
    (matchmaker,) = own.of("matchmaker")
    matchmaker.freeze()
    try:
        response = await api.request("lobby")
        assert (response.status, response.headers["Retry-After"]) == (503, "1")
        assert (await api.get("games"))["items"]
    finally:
        matchmaker.thaw()
    assert await api.items("lobby") == []


async def test_requests_beyond_the_rate_are_told_when_to_come_back(deploy, http):
    deployment = await deploy(api_requests_per_minute=2)
    responses = [await Api(http, deployment).request("lobby") for _ in range(3)]
    assert [response.status for response in responses] == [200, 200, 429]
    assert responses[2].headers["Retry-After"] == "30"
    assert await metric(deployment, "salas_refusals_total", limit="api_rate") == 1
