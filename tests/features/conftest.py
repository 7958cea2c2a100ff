import pytest
from fakeredis import FakeAsyncRedis

import salas_cli.embedded  # noqa: F401  # It lets fakeredis run scripts that have flags.
from salas_cli.launcher import free_port, start_redis
from services.history.sql import database
from shared.settings import Settings
from shared.store import Keys, Store
from shared.store.connect import connect
from tests.conftest import prefixes
from tests.features.steps import Api, History
from tests.support.observe import PATIENCE, eventually

SLOTS = ((0, 8191), (8192, 16383))


@pytest.fixture
def api(http, topology):
    return Api(http, topology)


@pytest.fixture(scope="package")
async def redis_cluster(launcher):
    """The URL of a Cluster of two primaries."""
    buses = [free_port() for _ in SLOTS]
    nodes = [await start_redis(launcher, ["cluster-enabled yes", f"cluster-port {bus}"]) for bus in buses]
    clients = [connect(node.url) for node in nodes]
    for client, slots in zip(clients, SLOTS, strict=True):
        await client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
    await clients[0].execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[1].port, buses[1])

    async def whole():
        return all([b"cluster_state:ok" in await c.execute_command("CLUSTER", "INFO") for c in clients])

    await eventually(whole)
    for client in clients:
        await client.aclose()
    yield f"redis+cluster://127.0.0.1:{nodes[0].port}"
    for node in nodes:
        await node.kill()


@pytest.fixture(scope="package")
async def plain_redis(launcher):
    redis = await start_redis(launcher)
    yield redis.url
    await redis.kill()


@pytest.fixture(params=["memory", "plain_redis", "redis_cluster"])
def redis_url(request):
    return None if request.param == "memory" else request.getfixturevalue(request.param)


@pytest.fixture
async def store(redis_url):
    """An empty store. A test that uses it runs in memory, on one Redis and on a Cluster."""
    client = connect(redis_url) if redis_url else FakeAsyncRedis()
    async with client:
        yield Store(client, Keys(next(prefixes), tags=64 if redis_url else 1), redis_url or "memory")


@pytest.fixture(params=["sqlite", "postgresql"])
def history_settings(request, tmp_path):
    """A test that uses these runs against each kind of database."""
    if request.param == "postgresql":
        return {"database_url": request.getfixturevalue("database_url")}
    return {"data_dir": tmp_path}


@pytest.fixture
async def open_history(monkeypatch):
    """Opens history as another process would, with these settings."""
    # A busy machine is not a silent database. That limit is tested on real processes.
    monkeypatch.setattr(database, "READ_SECONDS", PATIENCE)
    opened = []

    async def open_history(**settings):
        opened.append(each := database.Database(Settings(**settings)))
        await each.prepare()
        return History(each)

    yield open_history
    for each in opened:
        await each.close()


@pytest.fixture
async def history(open_history, history_settings):
    return await open_history(**history_settings)
