import asyncio
from contextlib import AsyncExitStack
from secrets import token_hex

import pytest

from salas_cli.launcher import Deployment
from shared.bus.rabbit import RabbitBus
from tests.recovery.proxy import TcpProxy
from tests.support.observe import eventually


@pytest.fixture
async def proxy_to():
    """Makes a `TcpProxy` in front of a server."""
    async with AsyncExitStack() as stack:
        yield lambda server: stack.enter_async_context(TcpProxy(server.port))


@pytest.fixture
async def own(launcher, servers):
    """The launcher, for processes that end with this test."""
    before = len(launcher.processes)
    yield launcher
    for process in launcher.processes[before:]:
        await process.kill()


@pytest.fixture
def up(servers, own):
    """Starts all four services in one process, on the shared servers unless the settings name others."""

    async def up(**settings):
        prefix = f"recovery{len(own.processes)}"
        deployment = Deployment(own, **servers.urls | {"prefix": prefix, "drain_seconds": 0} | settings)
        await deployment.add("up")
        return deployment

    return up


class Buses:
    """Buses in the test's own process."""

    def __init__(self, url):
        self.prefix = f"bus-{token_hex(4)}"
        self.tasks = []
        self._url = url

    def run(self, work):
        self.tasks.append(asyncio.create_task(work))

    async def start(self, subscribe, *urls, queue_type="classic"):
        bus = RabbitBus(urls or [self._url], self.prefix, queue_type)
        subscribe(bus)
        self.run(bus.run())
        await eventually(lambda: bus.ready)
        return bus


@pytest.fixture
async def buses(servers):
    buses = Buses(servers.rabbitmq.url)
    yield buses
    assert not any(task.done() for task in buses.tasks)
    for task in buses.tasks:
        task.cancel()
    await asyncio.gather(*buses.tasks, return_exceptions=True)
