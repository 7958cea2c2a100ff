"""The four services as an operator meets them: start order, admin routes and logs."""

import json
import re
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

from salas_cli.launcher import SERVICES, Deployment, free_port, start_rabbitmq, start_redis
from tests.support import pica
from tests.support.observe import eventually, samples, status

ADMIN_ROUTES = ("/metrics", "/healthz", "/readyz")


async def test_services_may_start_before_their_servers_and_each_other(launcher, server_programs, clients):
    redis_port, amqp_port = free_port(), free_port()
    deployment = Deployment(
        launcher, redis_url=f"redis://127.0.0.1:{redis_port}", amqp_url=f"amqp://127.0.0.1:{amqp_port}/"
    )
    for service in [deployment.spawn(kind) for kind in SERVICES if kind != "rooms"]:
        await eventually(lambda service=service: status(f"{service.admin_url}/healthz"), 200, timeout=60)
        assert await status(f"{service.admin_url}/readyz") == 503

    rabbitmq = await start_rabbitmq(launcher, port=amqp_port)
    redis = await start_redis(launcher, port=redis_port)
    for service in deployment.services:
        await service.wait_ready()
    early, host, guest = await clients.on(deployment).many(3)
    early.emit("crearSala")
    await deployment.add("rooms")
    await early.expect("salaCreada")
    await pica.play(host, guest)

    await deployment.kill()
    await rabbitmq.kill()
    await redis.kill()


async def test_admin_routes_are_on_the_admin_port_alone(topology):
    for route in ADMIN_ROUTES:
        for service in topology.services:
            assert await status(service.admin_url + route) == 200
        for url in topology.urls:
            assert await status(url + route) == 404
    assert await status(f"{topology.gateways[0].admin_url}/socket.io/?EIO=4&transport=polling") == 404


async def test_every_service_has_metrics_of_ours(topology):
    for service in topology.services:
        assert any(sample.name.startswith("salas_") for sample in await samples(service))


async def test_logs_are_json_and_hold_no_secret_word_key_or_pid(deploy, servers, clients):
    deployment = await deploy(servers, log_level="debug", drain_seconds=0)
    players = clients.on(deployment)
    key, word = "a-key-that-proves-who-i-am", "xylophone"
    host, guest = await players.many(2, auth={"recovery": True})
    await pica.seat(host, guest)
    await pica.begin(host, guest, secrets=("9753", "8642"))
    await guest.drop()
    await guest.reconnect()
    host.burst([("secret", "9753"), ("responderUnion", "9753"), ("guess", "8642")])
    await guest.until("salas:result")

    drawer, guesser = await players.stock(auth={"key": key}), await players.ws(auth={"key": key[::-1]})
    for name, player in [("Ada", drawer), ("Bo", guesser)]:
        player.emit("join", {"roomId": "logs", "name": name})
        await player.until("user-list")
    drawer.burst([("start-game", "logs"), ("word-selected", {"word": word})])
    await drawer.until("word-to-guess", word)

    await deployment.stop()
    logs = "".join(service.log() for service in deployment.services)
    assert all("event" in json.loads(line) for line in logs.splitlines())
    assert host.id in logs, "the logs must have seen these players, or this test proves nothing"
    for secret in (host.pid, guest.pid, key, key[::-1], word):
        assert secret not in logs
    assert not re.search(r"(?<![\w.:-])(9753|8642)(?![\w.])", logs)


def log_of(script):
    start = "import asyncio, threading; from shared import lifecycle, logs, settings\n"
    start += f"chosen = settings.load(log_format='json', admin_port={free_port()})\n"
    start += "logs.configure(chosen, 'timer')\n"
    done = subprocess.run([sys.executable, "-c", start + dedent(script)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stderr.splitlines()]


@pytest.mark.parametrize(
    "script",
    [
        "threading.Thread(target=int, args=['hidden']).start()",
        "type('T', (), {'__del__': lambda _: int('hidden')})()",
    ],
)
def test_a_failure_that_nothing_catches_is_one_line_of_json_without_its_message(script):
    (line,) = log_of(script)
    assert (line["level"], line["error"]) == ("error", "ValueError") and "hidden" not in str(line)


def test_a_query_that_outlasts_the_event_loop_logs_no_error():
    lines = log_of("""
        import aiosqlite

        began, closed = threading.Event(), threading.Event()

        class Service:
            async def run(self):
                connection = await aiosqlite.connect(":memory:")
                await connection.create_function("wait", 0, lambda: began.set() or closed.wait())
                self.query = asyncio.ensure_future(connection.execute("SELECT wait()"))
                await asyncio.to_thread(began.wait)

            async def not_ready_reason(self):
                return None

        asyncio.run(lifecycle.serve("timer", chosen, [Service()]))
        closed.set()
    """)
    assert [line["event"] for line in lines] == ["ready"]


def test_a_containers_first_process_has_a_handler_for_sigterm_while_it_starts():
    script = "import os, signal, salas_cli.main as salas; os.getpid = lambda: 1\n"
    script += "salas.build = lambda _: signal.raise_signal(signal.SIGTERM); salas.main()"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 128 + signal.SIGTERM
