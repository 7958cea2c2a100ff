"""Rooms of the game in `tests/support/trouble.py`, for scenarios in which a studio's rules are the fault."""

import asyncio
from contextlib import asynccontextmanager
from time import monotonic

from salas_cli.loadtest.client import new_session
from tests.chaos.system import SHORT_TURN_SECONDS, Setup
from tests.chaos.workload import TIMEOUT_SECONDS
from tests.support import trouble
from tests.support.clients import Clients

NEIGHBOURS = 10
NEIGHBOUR_TURN_SECONDS = 3
THINK_SECONDS = 0.1


def setup(**settings):
    return Setup(settings={"game": trouble.__file__, **settings}, turn_seconds=SHORT_TURN_SECONDS)


@asynccontextmanager
async def players_of(system, urls=None):
    async with new_session() as session:
        players = Clients(None, session, urls or system.deployment.urls)
        try:
            yield players
        finally:
            await players.close()


async def open_room(players):
    host = await players.raw()
    host.emit("open", ack=True)
    return host, (await host.until("(ack)"))["code"]


async def in_groups(function, count, size=100):
    """Connect a great many clients, at a pace that is itself no overload."""
    results = []
    for start in range(0, count, size):
        results += await asyncio.gather(*(function() for _ in range(min(size, count - start))))
    return results


@asynccontextmanager
async def neighbours(players, waits):
    """Innocent rooms of the same game play on a short clock, and add their waits to the list."""

    async def play(host):
        host.emit("clock", NEIGHBOUR_TURN_SECONDS)
        while playing:
            start = monotonic()
            host.emit("move")
            answer = await host.next(TIMEOUT_SECONDS)
            assert answer.name == "moved", f"a neighbour got {answer} after {monotonic() - start:.1f} s"
            waits.append((start, monotonic()))
            await asyncio.sleep(THINK_SECONDS)

    playing = True
    rooms = [await open_room(players) for _ in range(NEIGHBOURS)]
    tasks = [asyncio.create_task(play(host)) for host, _ in rooms]
    try:
        yield
    finally:
        playing = False
        await asyncio.gather(*tasks)
