"""History's database: its migrations and its outages."""

import asyncio
import contextlib

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from salas_cli.launcher import start_postgres
from services.history.sql import database, tables
from services.history.sql.database import DatabaseError
from shared.messages import RoomId, encode
from shared.settings import Settings
from tests.features.steps import Api, beat, finished, known, queue, seated, store_of
from tests.support import pica, sql
from tests.support.observe import eventually, metric, status

OUTBOX_MATCHES = 2000


async def test_processes_that_start_at_once_make_one_schema_which_the_tables_describe(
    open_history, history_settings
):
    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": "salas_schema_version"})
        return compare_metadata(context, tables.metadata)

    async def start():
        with contextlib.suppress(DatabaseError):  # SQLite does not wait for another's switch to WAL.
            return await open_history(**history_settings)

    started = [history for history in await asyncio.gather(*(start() for _ in range(5))) if history]
    assert len(started) == 5 or (started and "data_dir" in history_settings)
    async with started[0].database.reading() as connection:
        assert await connection.run_sync(differences) == []


async def test_a_schema_from_a_newer_release_is_left_alone(open_history, database_url):
    await open_history(database_url=database_url)
    await sql.execute(database_url, "UPDATE salas_schema_version SET version_num = '999'")
    with pytest.raises(DatabaseError, match="newer release"):
        await open_history(database_url=database_url)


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


async def test_a_database_in_memory_outlasts_its_connection(open_history):
    history = await open_history()
    async with history.database.writing() as connection:
        await connection.execute(tables.players.insert().values(user_id="ana", name="", last_played_at=7))
    async with history.database.reading() as connection:
        # As SQLAlchemy does with a connection whose query was cancelled.
        await connection.invalidate()
    async with history.database.reading() as connection:
        assert len((await connection.execute(tables.players.select())).all()) == 1
