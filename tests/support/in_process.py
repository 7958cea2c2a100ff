"""A gateway and its services in the test's own process, for tests that look inside or shorten a timeout."""

import asyncio
from contextlib import asynccontextmanager
from random import Random

import salas_cli.embedded  # noqa: F401  # It lets fakeredis run scripts that have flags.
from salas_cli.assemble import MatchmakerProcess
from salas_cli.embedded import EmbeddedRedis
from salas_cli.launcher import free_port
from services.gateway.server import Gateway
from services.rooms.worker import RoomsWorker
from shared import catalogue
from shared.bus.memory import MemoryBus
from shared.settings import Settings
from tests.support.observe import eventually


@asynccontextmanager
async def in_process(**options):
    """Gives the gateway and its URL."""
    settings, bus = Settings(port=[port := free_port()], **options), MemoryBus()
    with EmbeddedRedis("memory", folder=None) as redis:
        games, store = catalogue.load(settings), redis.store
    gateway = Gateway(settings, games, bus, Random())
    others = [kind(settings, games, bus, store, Random()) for kind in (RoomsWorker, MatchmakerProcess)]
    running = asyncio.gather(*(service.run() for service in (gateway, *others)))
    try:
        await eventually(gateway.not_ready_reason, None)
        yield gateway, f"http://127.0.0.1:{port}"
    finally:
        running.cancel()
        await asyncio.wait([running])
