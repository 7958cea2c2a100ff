"""PostgreSQL, or SQLite in a file or in memory: connections, the one write lock, migrations and health."""

import asyncio
import contextlib
import re
import sqlite3
import uuid
from collections.abc import AsyncIterator
from typing import Any

import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from services.history.schema import SQLITE_FILE
from services.history.sql import tables
from services.history.sql.postgresql import Address, read_url
from shared.health import Cause, Dependency
from shared.settings import Settings
from shared.store import StoreError

READ_SECONDS = 2.5
WRITE_SECONDS = 20
MIGRATION_SECONDS = 600
CONNECTIONS = 6

UNREACHABLE = Cause("unreachable", "cannot reach the database")
SILENT = Cause("silent", "the database does not answer")
PASSWORD = Cause("password", "the database refuses the user name or password")
TLS = Cause("tls", "the connection to the database cannot be secured as required")
PERMISSION = Cause("permission", "the database withholds a privilege that Salas needs")
MISSING = Cause("missing", "the database that SALAS_DATABASE_URL names does not exist")
READ_ONLY = Cause("read_only", "the database is read-only")
DISK = Cause("disk", "the database's disk is full")
SCHEMA = Cause("schema", "a newer release of Salas has migrated the database")
ERROR = Cause("error", "the database answers with an error")
CAUSES = (UNREACHABLE, SILENT, PASSWORD, TLS, PERMISSION, MISSING, READ_ONLY, DISK, SCHEMA, ERROR)

_BY_SQLSTATE = {
    "08": UNREACHABLE,
    "57P": UNREACHABLE,
    "28": PASSWORD,
    "42501": PERMISSION,
    "3D000": MISSING,
    "25006": READ_ONLY,
    "53100": DISK,
}
# libpq gives no SQLSTATE for a failure to connect.
_BY_TEXT = {
    r"authentication failed|no password supplied|pg_hba\.conf": PASSWORD,
    r"role .* (does not exist|is not permitted)": PASSWORD,
    r"database .* does not exist|no such database": MISSING,
    r"permission denied for database": PERMISSION,
    r"session is read-only|hot standby mode": READ_ONLY,
    r"certificate|channel binding|SSL was required": TLS,
}
_FAILURES = (sa.exc.SQLAlchemyError, psycopg.Error, OSError, CommandError)

_PROBE = sa.select(tables.matches.c.id).limit(1)
_SET_SEARCH_PATH = sa.text("SELECT set_config('search_path', :path, true)")
# The server ends the transaction of a process that has frozen, or it would hold the lock for ever.
_END_IF_IDLE = sa.text("SET LOCAL idle_in_transaction_session_timeout = '10s'")
_LOCK = sa.text("SELECT pg_advisory_xact_lock(hashtext('salas:' || coalesce(current_schema(), '')))")


class DatabaseError(StoreError):
    """The database failed. A write may or may not have happened."""


class Database:
    def __init__(self, settings: Settings) -> None:
        self._search_path: str | None = None
        self._url = settings.database_url or ""
        self._memory: sqlite3.Connection | None = None
        if settings.database_url:
            address = read_url(settings.database_url)
            self._engine, self._search_path = _postgresql(address), address.search_path
        elif settings.data_dir:
            settings.data_dir.mkdir(parents=True, exist_ok=True)
            self._engine = _sqlite((settings.data_dir / SQLITE_FILE).as_uri(), CONNECTIONS)
        else:
            uri = f"file:{uuid.uuid4()}?mode=memory&cache=shared"
            # It lasts only while a connection is open, and the pool replaces one whose query was cancelled.
            self._memory = sqlite3.connect(uri, uri=True)
            # Connections that share a cache fail on each other's locks without waiting, so there is one.
            self._engine = _sqlite(uri, 1)
        self._health = Dependency("Database", CAUSES)
        self._is_prepared = False
        self._has_tried = asyncio.Event()

    async def prepare(self) -> None:
        """Bring the schema up to date: at first, and after each failure, which may have been a restore."""
        if not self._is_prepared:
            try:
                async with self._locked(MIGRATION_SECONDS) as connection:
                    await connection.run_sync(_migrate)
                self._is_prepared = True
            finally:
                self._has_tried.set()

    async def probe(self) -> None:
        await self.prepare()
        async with self.reading() as connection:
            await connection.execute(_PROBE)

    def report_success(self) -> None:
        """A whole round of the recorder has succeeded, so no problem remains."""
        self._health.found(self._url)

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[AsyncConnection]:
        """After a failure this fails at once, until `prepare` has succeeded, so that nobody queues for it."""
        if not self._has_tried.is_set():
            # A process is ready, and is asked, before its first migration has ended.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._has_tried.wait(), READ_SECONDS)
        if not self._is_prepared:
            raise DatabaseError((self._health.cause or UNREACHABLE).text)
        async with self._connection(READ_SECONDS) as connection:
            if self._search_path:
                await connection.execute(_SET_SEARCH_PATH, {"path": self._search_path})
            elif connection.dialect.name == "postgresql":
                await connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[AsyncConnection]:
        """A transaction. In the whole deployment, one runs at a time."""
        await self.prepare()
        async with self._locked(WRITE_SECONDS) as connection:
            yield connection

    async def close(self) -> None:
        await self._engine.dispose()
        if self._memory:
            self._memory.close()

    @contextlib.asynccontextmanager
    async def _locked(self, seconds: float) -> AsyncIterator[AsyncConnection]:
        async with self._connection(seconds) as connection:
            if connection.dialect.name == "sqlite":
                await connection.execute(sa.text("BEGIN IMMEDIATE"))
            else:
                # The wait for the lock may rightly be long, and must not hide a dead connection.
                async with asyncio.timeout(READ_SECONDS):
                    await connection.execute(_END_IF_IDLE)
                    if self._search_path:
                        await connection.execute(_SET_SEARCH_PATH, {"path": self._search_path})
                await connection.execute(_LOCK)
            yield connection
            await connection.commit()

    @contextlib.asynccontextmanager
    async def _connection(self, seconds: float) -> AsyncIterator[AsyncConnection]:
        try:
            async with asyncio.timeout(seconds), self._engine.connect() as connection:
                yield connection
        except _FAILURES as error:
            # SQLAlchemy's own message quotes the statement, and the server's may quote a row.
            original = getattr(error, "orig", None) or error
            cause = cause_of(error, original)
            self._is_prepared &= cause in (READ_ONLY, DISK, PERMISSION)
            self._health.lost(self._url, cause, str(original).partition("\n")[0] or type(original).__name__)
            if cause is READ_ONLY:
                # After a failover, the pool's connections still lead to the old primary.
                await self._engine.dispose()
            raise DatabaseError(cause.text) from original


def _postgresql(address: Address) -> AsyncEngine:
    return create_async_engine(
        "postgresql+psycopg://",
        async_creator=address.connect,
        pool_size=CONNECTIONS,
        max_overflow=0,
        use_native_hstore=False,
    )


def _sqlite(uri: str, connections: int) -> AsyncEngine:
    engine = create_async_engine(
        sa.URL.create("sqlite+aiosqlite", database=uri, query={"uri": "true"}),
        # With no isolation level the driver begins no transaction, so that we can begin one with the lock.
        connect_args={"isolation_level": None, "timeout": WRITE_SECONDS / 2},
        poolclass=sa.AsyncAdaptedQueuePool,
        pool_size=connections,
        max_overflow=0,
    )

    @sa.event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def schema_versions() -> list[str]:
    """Those that this release knows, the newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_alembic_config()).walk_revisions()]


def _migrate(connection: sa.Connection) -> None:
    command.upgrade(_alembic_config(connection=connection), "head")


def _alembic_config(**attributes: object) -> Config:
    config = Config(attributes=attributes)
    config.set_main_option("script_location", f"{__package__}:migrations")
    return config


def cause_of(error: Exception, original: Exception) -> Cause:
    if isinstance(original, TimeoutError | psycopg.errors.ConnectionTimeout):
        return SILENT
    if isinstance(error, CommandError):
        return SCHEMA
    state = getattr(original, "sqlstate", None) or ""
    if cause := next((cause for start, cause in _BY_SQLSTATE.items() if state.startswith(start)), None):
        return cause
    if isinstance(original, psycopg.OperationalError) and not state:
        return next(
            (cause for text, cause in _BY_TEXT.items() if re.search(text, str(original))), UNREACHABLE
        )
    return (
        UNREACHABLE
        if isinstance(error, OSError) or getattr(error, "connection_invalidated", False)
        else ERROR
    )
