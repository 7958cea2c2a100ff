"""What only a database has: migrations, outages, and the move from Redis."""

import asyncio
import contextlib
import itertools

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from salas_cli.launcher import start_postgres
from services.history.outbox import Outboxes
from services.history.stores import database, tables
from services.history.stores.base import MatchFilter
from services.history.stores.database import DatabaseError
from services.history.stores.redis_history import HistoryMoved
from services.rooms.transaction.outboxes import OUTBOX_MATCHES
from shared.messages import RoomId, encode
from shared.settings import Settings
from shared.store import StoreError
from tests.deploy.tools import salas
from tests.features.steps import Api, beat, finished, known, post, queue, recorder, seated, store_of
from tests.support import pica, sql
from tests.support.observe import eventually, metric, status

on_one_redis = pytest.mark.parametrize("redis_url", ["plain_redis"], indirect=True)
in_each_database = pytest.mark.parametrize("history_settings", ["sqlite", "postgresql"], indirect=True)


async def contents(history, users):
    matches = (await history.list_matches(MatchFilter(), 1000)).entries
    profiles = await history.profiles(users)
    replays = await history.replays([match.id for match in matches])
    stats = {user: (profile.name, profile.ended, profile.stats) for user, profile in profiles.items()}
    return [match.public({}) for match in matches], replays, stats


@on_one_redis
@in_each_database
async def test_processes_that_start_at_once_make_one_schema_which_the_tables_describe(
    open_store, history_settings
):
    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": "salas_schema_version"})
        return compare_metadata(context, tables.metadata)

    async def start():
        with contextlib.suppress(DatabaseError):  # SQLite does not wait for another's switch to WAL.
            return await open_store(**history_settings)

    started = [history for history in await asyncio.gather(*(start() for _ in range(5))) if history]
    assert len(started) == 5 or (started and "data_dir" in history_settings)
    async with started[0].database.reading() as connection:
        assert await connection.run_sync(differences) == []


@on_one_redis
async def test_a_schema_from_a_newer_release_is_left_alone(open_store, database_url):
    await open_store(database_url=database_url)
    await sql.execute(database_url, "UPDATE salas_schema_version SET version_num = '999'")
    with pytest.raises(DatabaseError, match="newer release"):
        await open_store(database_url=database_url)


@on_one_redis
@in_each_database
async def test_a_move_that_is_interrupted_at_any_step_during_play_ends_whole(
    store, open_store, history_settings, monkeypatch
):
    users = [f"user{number}" for number in range(140)]
    old = [finished(users[n % 140], users[(n * 7 + 1) % 140], replay=b"%d" % n) for n in range(150)]
    # A second history in Redis is given the same matches, and is never moved.
    untouched = type(store)(store.client, type(store.keys)(f"{store.keys.prefix}-copy"), "copy")
    for each in (store, untouched):
        await post(each, *old)
        await recorder(each).catch_up()
    database, run = await open_store(**history_settings), store.run

    async def dying(*arguments, **options):
        results = await run(*arguments, **options)
        if next(steps_left) == 0:
            raise StoreError
        return results

    for steps in itertools.count():
        steps_left = itertools.count(steps, -1)
        with monkeypatch.context() as patch, contextlib.suppress(StoreError):
            patch.setattr(store, "run", dying)
            _ = [batch async for batch in database.move_from_redis()]
            break
        match = finished(users[-steps], users[steps + 1])
        for each, history in ((store, database), (untouched, None)):
            await post(each, match)
            await recorder(each, history).catch_up()
    assert steps > 4
    assert await contents(database, users) == await contents(await open_store(untouched), users)
    assert await contents(await open_store(), users) == ([], {}, {})


@on_one_redis
async def test_a_recorder_with_no_database_stops_once_one_has_it(
    store, open_store, database_url, redis_url, monkeypatch
):
    async def crash(*_):
        raise StoreError

    await post(store, finished("ana", "ben"))
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(Outboxes, "delete", crash)
        await recorder(store).catch_up()
    await post(store, finished("ana", "ben"))
    await recorder(store, database := await open_store(database_url=database_url)).catch_up()
    assert (await database.profiles(["ana"]))["ana"].stats["pica"].won == 2

    await post(store, finished("cai", "dee"))
    with pytest.raises(HistoryMoved):
        await recorder(store).catch_up()
    settings = {"redis_url": redis_url, "prefix": store.keys.prefix}
    assert "2 players and 1 matches" in await salas(
        "admin", "move-history", **settings, database_url=database_url
    )
    assert len((await database.list_matches(MatchFilter(), 10)).entries) == 2
    await salas("admin", "use-redis-for-history", **settings)
    await recorder(store).catch_up()
    assert await Outboxes(store).length() == 0


@pytest.mark.parametrize(
    ("fault", "cure", "cause"), [("kill", "start", "unreachable"), ("freeze", "thaw", "silent")]
)
async def test_play_goes_on_without_the_database_and_any_number_of_matches_wait(
    launcher, deploy, servers, clients, http, fault, cure, cause
):
    async def do(action):
        if waiting := getattr(postgres, action)():
            await waiting

    postgres = await start_postgres(launcher)
    url = f"{postgres.url}?connect_timeout=5&sslmode=prefer"
    deployment = await deploy(servers, database_url=url, api_private_matches=True)
    players, api = clients.on(deployment), Api(http, deployment)
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    await eventually(lambda: metric(deployment, "salas_dependency_up", server="database"), 1)
    await do(fault)
    await queue(ana)
    await queue(ben)
    pair = await seated(ana, ben)
    await eventually(
        lambda: metric(deployment, "salas_dependency_problem", server="database", cause=cause), 1
    )
    async with store_of(deployment) as store:
        outbox = store.keys.outbox(store.keys.tag(RoomId("pica", (await ana.view())["code"])))
        await store.client.rpush(outbox, *[encode(finished("cai", "dee"))] * OUTBOX_MATCHES)
        await pica.begin(*pair)
        await pica.finish(*pair)
        assert await store.client.llen(outbox) == OUTBOX_MATCHES + 1
        await store.client.ltrim(outbox, -2, -1)
    assert (await api.error("matches"))[:2] == (503, "unavailable")
    assert await api.items("lobby") == []
    assert await status(f"{deployment.of('matchmaker')[0].admin_url}/readyz") == 200

    await do(cure)
    await eventually(lambda: metric(deployment, "salas_dependency_up", server="database"), 1, timeout=40)
    await beat(await known(players, "Ana", ana.key), await players.stock())
    await api.bearing(ana.key).wait_for(3, "matches")
    assert (await api.statistics(ana))["played"] == 2
    await postgres.stop()


async def test_a_read_that_comes_before_the_first_migration_waits_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "READ_SECONDS", 60)
    fresh = database.Database(Settings(data_dir=tmp_path))

    async def read():
        async with fresh.reading() as connection:
            return (await connection.execute(tables.matches.select())).all()

    assert (await asyncio.gather(read(), fresh.prepare()))[0] == []
    await fresh.close()
