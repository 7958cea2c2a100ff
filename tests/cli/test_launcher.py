"""The launcher's own promises, on which the failure tests rest."""

import os
import signal

import psutil
import pytest
from redis.asyncio import Redis

from salas_cli.launcher import MissingProgram, find_program, start_redis
from shared.errors import StartupError
from tests.support.observe import alive, eventually


async def test_a_killed_redis_comes_back_with_its_port_and_data(launcher):
    server = await start_redis(launcher)
    async with Redis.from_url(server.url) as redis:
        await redis.set("room", "kept")
        assert await redis.config_get("maxmemory-policy") == {"maxmemory-policy": "noeviction"}
    assert await server.kill() == -signal.SIGKILL
    await server.start()
    async with Redis.from_url(server.url) as redis:
        assert await redis.get("room") == b"kept"
    await server.kill()


async def test_a_frozen_process_can_be_stopped_and_its_children_end_with_it(launcher):
    process = await launcher.run("sh", "-c", "sleep 100 & echo started; wait", ready_text="started")
    shell = psutil.Process(process.pid)
    (child,) = shell.children()
    process.freeze()
    await eventually(shell.status, psutil.STATUS_STOPPED)
    assert await process.stop() == -signal.SIGTERM
    await eventually(lambda: alive([child]), [])


async def test_a_program_that_fails_is_quoted_without_its_password(launcher):
    with pytest.raises(StartupError, match=r"did not start: no way to amqp://broker/$"):
        await launcher.run("sh", "-c", "echo no way to amqp://me:secret@broker/", ready_text="never")


def test_the_earliest_folder_of_the_path_wins(tmp_path):
    for folder, name in [("first", "valkey-server"), ("second", "redis-server")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).touch(mode=0o755)
    path = os.pathsep.join(str(tmp_path / folder) for folder in ("first", "second"))
    assert find_program("redis-server", "valkey-server", package="", path=path).name == "valkey-server"
    with pytest.raises(MissingProgram, match="install the package pigeons"):
        find_program("pigeon-server", package="pigeons", path=path)
