"""Reaching PostgreSQL by the URLs that psql takes, through a pooler, and after a failover."""

import asyncio
import contextlib
import os
import shutil
import ssl

import pytest
import sqlalchemy as sa

from bench.tls import new_certificate
from salas_cli.launcher import find_program, free_port, start_postgres
from salas_cli.launcher.postgres import AS_NOBODY
from salas_cli.launcher.process import Process
from services.history.sql import database, tables
from services.history.sql.database import Database, DatabaseError
from shared.errors import StartupError
from shared.settings import load
from tests.conftest import new_database
from tests.support import sql


def opened(url):
    return contextlib.aclosing(Closing(load(database_url=url)))


class Closing(Database):
    aclose = Database.close


async def write(history, user):
    async with history.writing() as connection:
        await connection.execute(tables.players.insert().values(user_id=user, name="", last_played_at=7))


async def read(history):
    async with history.reading() as connection:
        return {row.user_id: row.last_played_at for row in await connection.execute(tables.players.select())}


async def assert_works(url):
    async with opened(url) as history:
        await write(history, user := os.urandom(4).hex())
        assert (await read(history))[user] == 7


async def assert_refused(url, cause):
    async with opened(url) as history:
        with pytest.raises(DatabaseError, match=cause.text):
            await history.prepare()


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """A user with no root certificates of their own. What Salas sets is undone."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
async def secure(launcher):
    """A server with TLS, a Unix socket, and a password for the user `ana`."""
    server = await start_postgres(launcher)
    certificate = shutil.copy(new_certificate(launcher), server.folder / "server.pem")
    certificate.chmod(0o600)
    shutil.chown(certificate, server.folder.stat().st_uid)
    await sql.execute(server.url, "CREATE ROLE ana SUPERUSER LOGIN PASSWORD 'p@ss/word'")
    await server.stop()
    rules = "host all ana all scram-sha-256\nhost all all all trust\nlocal all all trust\n"
    (server.folder / "data" / "pg_hba.conf").write_text(rules)
    server.command += ["-l", "-k", server.folder]
    server.command += [f"--ssl_{name}_file={certificate}" for name in ("cert", "key")]
    await server.start()
    yield server
    await server.stop()


@pytest.mark.parametrize(
    "form",
    [
        "{url}?gssencmode=disable&keepalives_idle=30",
        "postgresql://salas@/postgres?host={folder}&port={port}",
        "postgres://salas@127.0.0.1:{closed},127.0.0.1:{port}/postgres",
        "{url}?sslmode=verify-full&sslrootcert={folder}/server.pem",
        "postgresql://ana:p%40ss%2Fword@127.0.0.1:{port}/postgres?channel_binding=require",
        "{url}?search_path=absent,public&options=-c%20DateStyle%3DGerman%20-c%20TimeZone%3DAsia/Tokyo",
    ],
)
async def test_a_url_that_psql_takes(secure, form):
    await assert_works(
        form.format(url=secure.url, folder=secure.folder, port=secure.port, closed=free_port())
    )


@pytest.mark.parametrize(
    "query", ["sslmode=verify-full", "sslmode=verify-full&sslrootcert=system", "sslrootcert=system"]
)
async def test_the_systems_authorities_are_trusted_and_no_others(secure, monkeypatch, query):
    await assert_refused(f"{secure.url}?{query}", database.TLS)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    paths = ssl.get_default_verify_paths()._replace(cafile=str(secure.folder / "server.pem"))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    await assert_works(f"{secure.url}?{query}")
    await assert_refused(f"{secure.url.replace('127.0.0.1', 'localhost')}?{query}", database.TLS)


async def test_a_root_file_in_the_home_folder_is_trusted(secure, tmp_path):
    (tmp_path / ".postgresql").mkdir()
    shutil.copy(secure.folder / "server.pem", tmp_path / ".postgresql" / "root.crt")
    await assert_works(f"{secure.url}?sslmode=verify-full")


async def test_a_refusal_names_its_cause(secure):
    await assert_refused(f"{secure.url}?channel_binding=require", database.TLS)
    await assert_refused(secure.url.replace("salas@", "ana:wrong@"), database.PASSWORD)


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("ana:hun@ter@localhost/db", "percent-encode"),
        ("ana:hun/ter@localhost/db", "percent-encode"),
        ("ana:hun/t?ter=1@localhost/db", "percent-encode"),
        ("ana:hun%ter@localhost/db", "percent-encode"),
        ("ana:hun%FFter@localhost/db", "percent-encode"),
        ("ana:hun ter@localhost/db", "percent-encode"),
        ("localhost/db?password=hun&ter=1", "percent-encode"),
        ("ana:hunter@[::1/db", "check its form"),
        ("ana:hunter@localhost:port/db", "not a number"),
        ("ana:hunter@localhost/db?ssl_mode=require", "no parameter ssl_mode"),
    ],
)
def test_a_bad_url_is_one_line_without_the_password(rest, words):
    with pytest.raises(StartupError, match=f"^bad SALAS_DATABASE_URL: .*{words}.*$") as raised:
        Database(load(database_url=f"postgresql://{rest}"))
    assert "hun" not in str(raised.value) and "ter" not in str(raised.value).split()


@pytest.mark.parametrize("mode", ["session", "transaction"])
async def test_deployments_keep_to_their_schemas_through_pgbouncer(launcher, postgres, mode):
    folder, port = launcher.new_folder("pgbouncer"), free_port()
    shutil.chown(folder, postgres.folder.stat().st_uid)
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={postgres.port} user=salas\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = any\npool_mode = {mode}\n"
    )
    program = find_program("pgbouncer", package="pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    command = [*AS_NOBODY, program, folder / "pgbouncer.ini"]
    pooler = await launcher.start(Process(folder.name, command, folder, ready_text="process up"))
    urls = [await new_database(postgres) for _ in range(2)]
    pooled = [url.replace(f":{postgres.port}/", f":{port}/") for url in urls]
    async with opened(pooled[0]) as first, opened(pooled[1]) as second:
        # More rounds than it takes psycopg to prepare a statement.
        for number in range(8):
            await write(first, f"a{number}")
            await write(second, f"b{number}")
            assert [{user[0] for user in await read(each)} for each in (first, second)] == [{"a"}, {"b"}]
    assert [await sql.value(url, "SELECT count(*) FROM salas_players") for url in urls] == [8, 8]
    await pooler.kill()


async def test_history_leaves_a_primary_that_no_longer_takes_writes(launcher):
    old = await start_postgres(launcher)
    await assert_works(old.url)
    new = await start_postgres(launcher, standby_of=old)
    async with opened(new.url) as on_standby:
        await on_standby.prepare()
        assert len(await read(on_standby)) == 1

    async with opened(f"postgresql://salas@127.0.0.1:{old.port},127.0.0.1:{new.port}/postgres") as history:
        await history.prepare()
        await asyncio.gather(*(read(history) for _ in range(database.CONNECTIONS)))
        # As a managed service fences its old primary, without cutting a connection.
        await sql.execute(old.url, "ALTER SYSTEM SET default_transaction_read_only = on")
        await sql.execute(old.url, "SELECT pg_reload_conf()")
        await sql.execute(new.url, "SELECT pg_promote()")
        with pytest.raises(DatabaseError, match="read-only"):
            await write(history, "ana")
        await write(history, "ana")
        assert "ana" in await read(history)
    assert await sql.value(new.url, "SELECT count(*) FROM salas_players") == 2
    await asyncio.gather(old.stop(), new.stop())


async def test_a_read_gives_up_on_a_silent_server_without_trying_to_cancel(secure, monkeypatch, caplog):
    async with opened(secure.url) as history:
        await history.prepare()
        with pytest.raises(DatabaseError, match=database.SILENT.text):
            monkeypatch.setattr(database, "READ_SECONDS", 0.2)
            async with history.reading() as connection:
                secure.freeze()
                await connection.execute(sa.select(1))
        secure.thaw()
        monkeypatch.undo()
        await write(history, "after")
    assert "cancellation" not in caplog.text
