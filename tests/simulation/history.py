"""History's database on the virtual loop, where no driver can have a thread: SQLite, called directly."""

import asyncio
from contextlib import asynccontextmanager

import sqlalchemy as sa

from services.history.sql import tables
from services.history.sql.database import DatabaseError
from tests.simulation.loop import PROCESS


class Connection:
    """As much of SQLAlchemy's `AsyncConnection` as history uses."""

    def __init__(self, connection):
        self._connection = connection
        self.dialect = connection.dialect

    async def execute(self, *arguments):
        return self._connection.execute(*arguments)

    async def scalars(self, query):
        return self._connection.scalars(query)

    async def scalar(self, query):
        return self._connection.scalar(query)


class HistoryDatabase:
    """Every matchmaker's `Database`. A writer can die on either side of its commit, or not hear of it."""

    def __init__(self, injector):
        self._injector = injector
        self._connection = sa.create_engine("sqlite://", poolclass=sa.StaticPool).connect()
        tables.metadata.create_all(self._connection)
        self._connection.commit()
        self._writer = None

    @asynccontextmanager
    async def reading(self):
        await self._injector.step()
        yield Connection(self._connection)

    @asynccontextmanager
    async def writing(self):
        while self._writer and not self._writer.dead:
            await asyncio.sleep(0.05)
        self._connection.rollback()
        self._writer = PROCESS.get()
        try:
            yield Connection(self._connection)
            await self._injector.step()
            self._connection.commit()
        finally:
            self._connection.rollback()
            self._writer = None
        await self._injector.step()
        if self._injector.injects("database error", 0.02):
            raise DatabaseError

    async def committed(self, query):
        """The rows, as they are between two transactions."""
        while self._writer and not self._writer.dead:
            await asyncio.sleep(0.05)
        self._connection.rollback()
        return self._connection.execute(sa.text(query)).all()

    async def probe(self):
        pass

    def report_success(self):
        pass

    async def close(self):
        pass

    def dispose(self):
        self._connection.close()
        self._connection.engine.dispose()
