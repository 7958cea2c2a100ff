"""What keeps a command from starting is said in one line, with no password in it."""

import socket

import pytest

from salas_cli.launcher import free_port, start_redis

PASSWORD = "hunter2-s3cret"
SERVERS = {"redis_url": f"redis://127.0.0.1:{free_port()}", "amqp_url": f"amqp://127.0.0.1:{free_port()}"}


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["up"], {"port": "ninety"}, "PORT"),
        (["up", "--recovery", "sometimes"], {}, "--recovery"),
        (["up", "--static-dir", "nowhere"], {}, "--static-dir"),
        (["up", "--game-settings", "pica.nothing=1"], {}, "pica.nothing"),
        (["rooms"], {"redis_url": f"http://:{PASSWORD}@127.0.0.1"}, "SALAS_REDIS_URL"),
        (["gateway"], {"amqp_url": f"amqp://me:{PASSWORD}/x@127.0.0.1:5672"}, "SALAS_AMQP_URL"),
        (["gateway"], {}, "SALAS_AMQP_URL"),
        (["up"], {"redis_url": f"redis://:{PASSWORD}@127.0.0.1:{free_port()}"}, "SALAS_AMQP_URL"),
        (["up", "--data-dir", "data"], SERVERS, "--data-dir"),
        (["matchmaker", "--data-dir", "data"], SERVERS, "--data-dir"),
        (["up", "--wait-replicas", "1"], {}, "--wait-replicas"),
        (["up", "--cluster", "--wait-replicas", "1"], {}, "--wait-replicas"),
        (
            ["dev", "pica", "--database-url", f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/x"],
            {},
            "--database-url",
        ),
        (["export", "--data-dir", "."], SERVERS, "no history"),
        (["matchmaker"], SERVERS, "SALAS_DATABASE_URL"),
        (["up"], SERVERS, "SALAS_DISABLE=history"),
    ],
)
async def test_a_bad_setting_is_named(one_line, arguments, settings, named):
    line = await one_line(*arguments, **settings)
    assert named in line and PASSWORD not in line


@pytest.mark.usefixtures("server_programs")
@pytest.mark.parametrize("command", ["up", "up --cluster"])
@pytest.mark.parametrize("setting", ["port", "admin_port"])
async def test_a_taken_port_is_named(one_line, taken_port, command, setting):
    line = await one_line(*command.split(), **{setting: taken_port})
    assert str(taken_port) in line and "in use" in line


async def test_a_missing_program_is_named(one_line, tmp_path):
    line = await one_line("up", "--cluster", env={"PATH": str(tmp_path)})
    assert "redis-server" in line and "install" in line


async def test_a_cluster_does_not_silently_ignore_the_urls(one_line):
    assert "SALAS_REDIS_URL" in await one_line(
        "up", "--cluster", redis_url=f"redis://127.0.0.1:{free_port()}"
    )


async def test_an_unreachable_server_is_named(salas, servers):
    """A service waits for its servers, since they may start after it."""
    port = free_port()
    waiting = [
        salas("rooms", ready_text=str(port), **servers.urls | {setting: url})
        for setting, url in [
            ("redis_url", f"redis://:{PASSWORD}@127.0.0.1:{port}"),
            ("amqp_url", f"amqp://me:{PASSWORD}@127.0.0.1:{port}/"),
        ]
    ]
    for process in waiting:
        await process.wait_ready()
        assert await process.stop() == 0
        assert sum(f"127.0.0.1:{port}" in line for line in process.log().splitlines()) == 1
        assert PASSWORD not in process.log() and "Traceback" not in process.log()


async def test_a_wrong_password_is_not_printed(salas, launcher, servers):
    redis = await start_redis(launcher, ["requirepass another"])
    for server, setting, url in [
        (redis, "redis_url", f"redis://:{PASSWORD}@127.0.0.1:{redis.port}"),
        (servers.rabbitmq, "amqp_url", f"amqp://guest:{PASSWORD}@127.0.0.1:{servers.rabbitmq.port}/"),
    ]:
        process = salas(
            "rooms", ready_text=f":{server.port}", log_level="debug", **servers.urls | {setting: url}
        )
        await process.wait_ready()
        await process.stop()
        assert PASSWORD not in process.log() and "Traceback" not in process.log()
    await redis.kill()
