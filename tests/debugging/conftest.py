import shutil

import pytest

from tests.backend.steps import Backend, Receiver, settings_for
from tests.conftest import new_database
from tests.console.steps import TOKEN
from tests.debugging.steps import GAME


@pytest.fixture(scope="module")
async def receiver():
    async with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
async def studio(deploy_for_module, servers, receiver, postgres):
    settings = settings_for(receiver) | {"game": GAME, "console_token": TOKEN, "built_in_games": "none"}
    return await deploy_for_module(servers, rooms=2, database_url=await new_database(postgres), **settings)


@pytest.fixture
def players(clients, studio):
    return clients.on(studio)


@pytest.fixture
def backend(http, studio):
    return Backend(http, studio)


@pytest.fixture
def project(tmp_path):
    shutil.copy(GAME, tmp_path)
    (tmp_path / "pytest.ini").touch()
    return tmp_path
