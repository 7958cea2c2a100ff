import pytest

from tests.backend.steps import Backend, Receiver, settings_for


@pytest.fixture(scope="module")
async def receiver():
    async with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
async def studio(deploy_for_module, servers, receiver):
    """A deployment with tokens, the server API and webhooks."""
    return await deploy_for_module(servers, gateway=2, rooms=2, **settings_for(receiver))


@pytest.fixture
def backend(http, studio):
    return Backend(http, studio)


@pytest.fixture
def players(clients, studio):
    return clients.on(studio)
