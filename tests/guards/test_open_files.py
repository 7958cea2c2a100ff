"""Many shells and containers start a process with room for only about 1,000 sockets."""

from salas_cli.launcher import Service


async def test_a_gateway_raises_its_limit_on_open_files(launcher, clients):
    service = Service(launcher, "up", {})
    service.command = ["sh", "-c", 'ulimit -Sn 100 && exec "$@"', "sh", *service.command]
    await launcher.start(service)
    try:
        players = [await clients.raw(service.url) for _ in range(150)]
        assert len({player.id for player in players}) == 150
    finally:
        await service.kill()
