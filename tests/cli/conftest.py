import asyncio

import pytest

from salas_cli.launcher import Process, environment, free_port, salas_program
from salas_cli.launcher.process import START_SECONDS
from salas_cli.launcher.servers import rabbitmq_program, redis_program


@pytest.fixture
def server_programs():
    """Skips a test that starts servers of its own, where their programs are missing."""
    return redis_program(), rabbitmq_program()


@pytest.fixture
async def salas(launcher):
    """Starts the command in a folder of its own. Keywords are settings, passed in the environment."""
    started = []

    def salas(*arguments, program=None, env=None, ready_text="http://", **settings):
        folder = launcher.new_folder("salas")
        env = environment({"port": free_port(), "admin_port": free_port(), **settings}) | (env or {})
        command = [program or salas_program(), *map(str, arguments)]
        started.append(Process(folder.name, command, folder, env=env, cwd=folder, ready_text=ready_text))
        return launcher.spawn(started[-1])

    yield salas
    for process in started:
        await process.kill()


@pytest.fixture
def one_line(salas):
    """Runs a command that must fail, and returns the one line that it printed."""

    async def one_line(*arguments, **settings):
        process = salas(*arguments, **settings)
        assert await asyncio.wait_for(process.wait(), START_SECONDS) == 1
        (line,) = process.log().splitlines()
        return line

    return one_line
