import pytest

from salas_cli.launcher import Deployment
from tests.support import trouble


@pytest.fixture(scope="session")
async def server(launcher):
    """One process with its state in memory, which would lose every room if a rule took it down."""
    deployment = Deployment(launcher, game=trouble.__file__, rate_limits="off", log_format="text")
    await deployment.add("up")
    return deployment


@pytest.fixture
def players(clients, server):
    return clients.on(server)
