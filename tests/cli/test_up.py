"""`salas up`, in its three forms."""

import re
import signal

import psutil
from redis.asyncio import Redis

from salas_cli.launcher import free_port
from tests.support import pica
from tests.support.observe import alive, eventually, status


async def test_up_needs_nothing_else_and_says_where_to_connect(salas, clients, tmp_path):
    port = free_port()
    up = salas("up", "--port", port, env={"PATH": str(tmp_path)}, ready_text=f"http://127.0.0.1:{port}")
    await up.wait_ready()
    await pica.play(*await clients.many(2, url=f"http://127.0.0.1:{port}"))
    assert "in memory" in up.log()
    up.signal(signal.SIGINT)
    assert await up.wait() == 0
    assert "Traceback" not in up.log()


async def test_a_second_up_needs_only_another_port(salas):
    first, second = [salas("up", admin_port=None, ready_text="Salas is up") for _ in range(2)]
    await first.wait_ready()
    await second.wait_ready()
    port = re.search(r'"admin_port": (\d+)', first.log() + second.log())[1]
    assert await status(f"http://127.0.0.1:{port}/readyz") == 200


async def test_up_uses_the_real_servers_when_given_their_urls(deploy, servers, clients):
    deployment = await deploy(**servers.urls)
    await deployment.add("gateway")
    await pica.play(*await clients.on(deployment).many(2))
    assert "in memory" not in deployment.services[0].log()


async def test_a_cluster_serves_replaces_a_dead_process_and_stops_everything(
    salas, server_programs, clients, tmp_path
):
    port = free_port()
    up = salas(
        *("up", "--cluster", "--port", port, "--game-settings", "pica.approval=true", "--drain-seconds", 0),
        admin_port=None,
        env={"TMPDIR": str(tmp_path)},
        ready_text=f"connect to http://127.0.0.1:{port}",
    )
    await up.wait_ready()
    host, guest, approver = await clients.many(3, url=f"http://127.0.0.1:{port}")
    guest.emit("unirseSala", await pica.create(approver, requiereAprobacion=True))
    await approver.expect("solicitudUnion")
    await guest.expect("info")

    await pica.start(host, guest)
    psutil.Process(int(re.search(r"rooms-1 +pid (\d+)", up.log())[1])).kill()
    await pica.finish(host, guest)

    children = psutil.Process(up.pid).children(recursive=True)
    assert {"epmd", "beam.smp"} <= {child.name() for child in children}
    listening = [c.laddr.ip for child in children for c in child.net_connections() if c.status == "LISTEN"]
    assert {"127.0.0.1"} <= set(listening) <= {"127.0.0.1", "::1"}

    up.signal(signal.SIGINT)
    assert await up.wait() == 0
    await eventually(lambda: alive(children), [])
    assert not list(tmp_path.iterdir())


async def test_a_cluster_that_is_killed_while_it_starts_leaves_no_orphan(salas, server_programs, tmp_path):
    up = salas("up", "--cluster", admin_port=None, env={"TMPDIR": str(tmp_path)})
    parent = psutil.Process(up.pid)
    await eventually(lambda: "beam.smp" in {child.name() for child in alive(parent.children())})
    children = parent.children(recursive=True)
    await up.kill()
    await eventually(lambda: alive(children), [])
    await eventually(lambda: list(tmp_path.iterdir()), [])


async def test_with_a_data_dir_a_match_and_its_history_outlast_kill_9(salas, clients, http, tmp_path):
    url, folder = f"http://127.0.0.1:{(port := free_port())}", tmp_path / "data"
    up = salas("up", "--port", port, "--data-dir", folder, "--drain-seconds", 0, ready_text="are kept in")
    await up.wait_ready()
    second = salas("up", "--data-dir", folder)
    assert await second.wait() == 1 and "another Salas" in second.log()
    host, guest = await clients.many(2, url=url, auth={"recovery": True})
    await pica.start(*(others := await clients.many(2, url=url)), publica=True)
    await pica.finish(*others)
    await pica.start(host, guest, publica=True)
    await up.kill()

    await up.start()
    for player in (host, guest):
        await player.disconnected()
        assert (await player.reconnect()).recovered
    await pica.finish(host, guest)

    async def recorded():
        async with http.get(f"{url}/api/matches") as response:
            return len((await response.json()).get("items", []))

    await eventually(recorded, 2)
    assert "Traceback" not in up.log()


async def test_a_cluster_keeps_its_redis_in_the_data_dir(salas, server_programs, clients, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    flags = "--cluster", "--port", port, "--data-dir", tmp_path, "--drain-seconds", 0
    up = salas("up", *flags, admin_port=None, ready_text="Salas is ready")
    await up.wait_ready()
    host, guest = await clients.many(2, url=url, auth={"recovery": True})
    await pica.start(host, guest)
    async with Redis.from_url(re.search(r"redis://\S+", up.log())[0]) as redis:
        assert await redis.config_get("appendfsync") == {"appendfsync": "always"}
    await up.restart()
    for player in (host, guest):
        await player.disconnected()
        assert (await player.reconnect()).recovered
    await pica.finish(host, guest)
    assert {"redis", "history.sqlite"} <= {path.name for path in tmp_path.iterdir()}
    await up.stop()
