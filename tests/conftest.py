"""Fixtures for tests over the wire. Each test process has one loop, and a private Redis and RabbitMQ."""

import gc
import itertools
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest

from salas_cli.launcher import Deployment, start_postgres, start_servers
from tests.support import reporting, scheduling, sql
from tests.support.clients import Clients
from tests.support.forks import ForkingLauncher
from tests.support.stock import Bridge

EXAMPLES = sorted((Path(__file__).parent.parent / "examples").glob("*.py"))
SHARED_SETTINGS = {"rate_limits": "off", "game": EXAMPLES, "drain_seconds": 0}

prefixes = (f"test{number}" for number in itertools.count(1))


def pytest_configure(config):
    config.pluginmanager.register(reporting)
    config.pluginmanager.register(scheduling)


def pytest_collection_finish():
    """The cycle collector would walk every module and every test, many times in each simulation."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
async def launcher(pytestconfig):
    """What it starts is killed when the session ends, and its logs are shown when a test fails."""
    async with ForkingLauncher() as launcher:
        pytestconfig.stash[reporting.LAUNCHER] = launcher
        yield launcher
        del pytestconfig.stash[reporting.LAUNCHER]


@pytest.fixture(scope="session")
async def servers(launcher):
    """Shared by the whole session: a test that stops a server starts its own."""
    return await start_servers(launcher)


@pytest.fixture(scope="session")
async def postgres(launcher):
    """Shared by the whole session: a test that stops it starts its own."""
    server = await start_postgres(launcher)
    yield server
    await server.stop()


async def new_database(postgres):
    """The URL of an empty schema."""
    schema = next(prefixes)
    await sql.execute(postgres.url, f"CREATE SCHEMA {schema}")
    return f"{postgres.url}?search_path={schema}"


@pytest.fixture
async def database_url(postgres):
    return await new_database(postgres)


@pytest.fixture(scope="module")
async def embedded(deploy_for_module):
    """`salas up`. It lasts for one file, since a start costs less than idling through the others."""
    return await deploy_for_module(**SHARED_SETTINGS)


@pytest.fixture(scope="module")
async def cluster(deploy_for_module, servers):
    """Two of each service on the real servers."""
    return await deploy_for_module(servers, gateway=2, rooms=2, matchmaker=2, timer=2, **SHARED_SETTINGS)


@pytest.fixture(params=["embedded", "cluster"])
def topology(request):
    return request.getfixturevalue(request.param)


@asynccontextmanager
async def deployer(launcher):
    deployments = []

    async def deploy(servers=None, *, gateway=1, rooms=1, matchmaker=1, timer=1, **settings):
        """`salas up` with these settings or, given `servers`, separate services under a new prefix."""
        urls = servers.urls if servers else {}
        deployment = Deployment(launcher, **{"prefix": next(prefixes), **urls, **settings})
        deployments.append(deployment)
        if servers:
            await deployment.start(gateway=gateway, rooms=rooms, matchmaker=matchmaker, timer=timer)
        else:
            await deployment.add("up")
        return deployment

    yield deploy
    for deployment in deployments:
        await deployment.kill()


@pytest.fixture
async def deploy(launcher):
    """Makes deployments that last for one test."""
    async with deployer(launcher) as deploy:
        yield deploy


@pytest.fixture(scope="module")
async def deploy_for_module(launcher):
    async with deployer(launcher) as deploy:
        yield deploy


@pytest.fixture(scope="session")
async def bridge():
    async with Bridge() as bridge:
        yield bridge


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield session


@pytest.fixture
async def clients(bridge, http):
    """Clients of any server: `clients.stock(url)`, or `clients.on(deployment).stock()`."""
    clients = Clients(bridge, http)
    yield clients
    await clients.close()


@pytest.fixture
def players(clients, topology):
    """Clients that alternate between the gateways. A test that uses them runs on both topologies."""
    return clients.on(topology)
