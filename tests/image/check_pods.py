"""Runs what the manifests and the Compose file say, on the roots that `tests.image.build` has made.

`make test` does not collect this file. `make image` runs it, as root, in a network namespace of its own.
"""

import json
import re
import shutil
import signal
import ssl
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
import yaml

from salas_cli.launcher import SERVICES
from tests.backend.steps import (
    JWT_KEY,
    SERVER_KEY,
    WEBHOOK_SECRET,
    Backend,
    Receiver,
    auth_of,
    play_noughts,
    resume,
    sign_in,
    subjects,
)
from tests.chaos.brokers import control
from tests.deploy.tools import (
    ROOT,
    SITE,
    Failed,
    compose_services,
    container,
    environment_of,
    expand,
    instructions,
    kustomize,
    of_kind,
    pods,
    run,
)
from tests.image.build import Image, build
from tests.image.pods import Node
from tests.support import pica, sql
from tests.support.observe import eventually, metric, status
from tests.support.stock import POLLING, UPGRADE

pytestmark = pytest.mark.timeout(900)

START_SECONDS = 180
SECRET = {
    "SALAS_REDIS_URL": "redis://redis:6379",
    "SALAS_AMQP_URL": "amqp://salas:salas@rabbitmq:5672/",
    "SALAS_DATABASE_URL": "postgresql://salas:salas@postgres:5432/salas",
    "SALAS_LOADTEST_TOKEN": "the-load-testers",
    "SALAS_CONSOLE_TOKEN": "the-token-of-the-console",
    "SALAS_JWT_KEY": JWT_KEY,
    "SALAS_SERVER_KEY": SERVER_KEY,
    "SALAS_WEBHOOK_URL": "http://backend/hooks",
    "SALAS_WEBHOOK_SECRET": WEBHOOK_SECRET,
}


@pytest.fixture(scope="session", autouse=True)
async def bare_node(launcher):
    """It comes first, since the servers need its loopback interface."""
    node = Node(launcher)
    await node.start()
    return node


@pytest.fixture(scope="module")
async def receiver(bare_node):
    async with Receiver() as receiver:
        await bare_node.publish("backend", 80, receiver.port)
        yield receiver


@pytest.fixture(scope="module")
async def node(bare_node, servers, postgres, receiver):
    """With a private Redis, RabbitMQ and PostgreSQL, under the names that Compose gives them."""
    await control(servers.rabbitmq, "add_user", "salas", "salas")
    await control(servers.rabbitmq, "set_permissions", "salas", ".*", ".*", ".*")
    await sql.execute(postgres.url, "CREATE DATABASE salas")
    await bare_node.publish("redis", 6379, servers.redis.port)
    await bare_node.publish("rabbitmq", 5672, servers.rabbitmq.port)
    await bare_node.publish("postgres", 5432, postgres.port)
    return bare_node


@pytest.fixture
async def new_pod(node):
    async with AsyncExitStack() as stack:

        async def new_pod(name):
            pod = await node.new_pod(name)
            stack.push_async_callback(pod.kill)
            return pod

        yield new_pod


def image_for(name):
    return Image.load("haproxy" if name.startswith("haproxy") else "salas")


def start_from_manifest(pod, objects, name, secrets, **overrides):
    spec, main = pods(objects)[name]["spec"], container(objects, name)
    assert main["securityContext"]["readOnlyRootFilesystem"] and "command" not in main
    volumes = {volume["name"]: volume for volume in spec.get("volumes", [])}
    for mount in main.get("volumeMounts", []):
        match volumes[mount["name"]]:
            case {"configMap": {"name": source}}:
                pod.mount_folder(mount["mountPath"], of_kind(objects, "ConfigMap")[source]["data"])
            case {"secret": {"secretName": source}}:
                pod.mount_folder(mount["mountPath"], secrets[source])
    env = environment_of(objects, name, secrets["salas"], pod.address) | overrides
    context = spec["securityContext"]
    user = "{runAsUser}:{runAsGroup}".format(**context) if "runAsUser" in context else None
    arguments = [expand(word, env) for word in main.get("args", [])]
    pod.start(image_for(main["image"]), arguments=arguments, env=env, user=user)


async def pass_probes(pod, main):
    ports = {port["name"]: port["containerPort"] for port in main["ports"]}
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        url = f"http://{pod.address}:{ports[main[probe]['httpGet']['port']]}{main[probe]['httpGet']['path']}"
        await eventually(lambda url=url: status(url) if pod.running else 200, 200, START_SECONDS)
        assert pod.running


async def assert_confined(pod):
    facts = dict(
        line.split(":\t", 1) for line in Path(f"/proc/{pod.main.pid}/status").read_text().splitlines()
    )
    assert "0" not in facts["Uid"].split() and int(facts["CapEff"], 16) == 0 and facts["NoNewPrivs"] == "1"
    assert facts["NSpid"].split()[-1] == "1"
    assert "Read-only file system" in await pod.execute("sh", "-c", "touch /tmp/file 2>&1; true")


async def play(clients, url, **options):
    """A match of Pica y Fija between a client that upgrades and one that polls. Returns its code."""
    players = [
        await clients.stock(url, transports=transports, auth=auth_of(subject), **options)
        for transports, subject in zip((UPGRADE, POLLING), subjects(2), strict=True)
    ]
    for player in players:
        await player.expect("salas:hello")
    code = await pica.start(*players, publica=True)
    await pica.finish(*players)
    for player in players:
        await player.close()
    return code


async def read(url, **options):
    async with aiohttp.request("GET", url, raise_for_status=True, **options) as response:
        return await response.json()


async def test_the_production_overlay(node, new_pod, receiver, clients, tmp_path):
    names = ["edge", "gateway", *SERVICES]
    running = [await new_pod(name) for name in names]
    edge, *gateways, rooms, matchmaker, _ = running
    node.dns.addresses[:] = [gateway.address for gateway in gateways]
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=edge -keyout tls.key -out tls.crt -addext"
    await run("openssl", *request.split(), f"subjectAltName=IP:{edge.address}", cwd=tmp_path)
    tls = {name: (tmp_path / name).read_text() for name in ("tls.crt", "tls.key")}
    secrets = {"salas": SECRET, SITE["TLS_SECRET"]: tls}
    objects = list(yaml.safe_load_all(await kustomize(tmp_path, "production", SITE | {"HOST": edge.address})))
    for name, pod in zip(names, running, strict=True):
        start_from_manifest(pod, objects, name, secrets)
    for name, pod in zip(names, running, strict=True):
        await pass_probes(pod, container(objects, name))
        await assert_confined(pod)

    url, trust = f"https://{edge.address}:8443", ssl.create_default_context(cadata=tls["tls.crt"])
    for path in ("/", "/salas.js", "/socket.io/socket.io.js"):
        await eventually(lambda path=path: status(f"{url}{path}", ssl=trust), 200)
    code = await play(clients, url, ca=tls["tls.crt"])
    await receiver.wait_for({"code": code}, "match.finished")

    async def matches():
        return len((await read(f"{url}/api/matches", ssl=trust))["items"])

    await eventually(matches, 1)
    for gateway in gateways:
        await eventually(lambda gateway=gateway: metric(gateway, "salas_streams"), 1)
    console = f"{gateways[0].admin_url}/console"
    assert await status(console) == await status(f"{console}/css/base.css") == 200
    assert await status(f"{url}/console", ssl=trust) == 404

    async def hosts_in_console():
        login = {"Authorization": f"Bearer {SECRET['SALAS_CONSOLE_TOKEN']}"}
        return {each["host"] for each in (await read(f"{console}/api/overview", headers=login))["processes"]}

    await eventually(hosts_in_console, {pod.name for pod in running if pod is not edge})
    assert json.loads(await matchmaker.execute("salas", "export"))["game"] == "pica"
    assert await rooms.execute("salas", "admin", "maintenance") == "Maintenance is off.\n"
    assert " 0 failed" in await matchmaker.execute("salas", "doctor")

    job = await new_pod("loadtest")
    start_from_manifest(job, objects, "loadtest", secrets, ROOMS="6", DURATION="10")
    await job.process.wait()
    # Its exit status would also judge this machine's speed.
    assert re.search(r"moves confirmed: ([1-9]\d*) of \1; .* errors: 0$", job.process.log(), re.MULTILINE)

    for name, pod in zip(names, running, strict=True):
        spec, limit = pods(objects)[name]["spec"], container(objects, name)["resources"]["limits"]["memory"]
        assert pod.main.memory_info().rss < int(limit[:-2]) << {"Mi": 20, "Gi": 30}[limit[-2:]]
        # This is the STOPSIGNAL of HAProxy's image.
        number = signal.SIGUSR1 if name == "edge" else signal.SIGTERM
        assert await pod.stop(spec["terminationGracePeriodSeconds"], number) == 0
        assert '"level": "error"' not in pod.process.log()


@pytest.fixture
def own_image(tmp_path):
    """The manual's Dockerfile for a game of one's own, whose rules run in child processes."""
    manual = (ROOT / "docs" / "production.md").read_text()
    (tmp_path / "Dockerfile").write_text(re.search("```dockerfile\n(.*?)```", manual, re.DOTALL)[1])
    shutil.copy(ROOT / "examples" / "noughts.py", tmp_path / "mygame.py")
    return build("own", instructions(tmp_path / "Dockerfile"), tmp_path, {"salas:dev": Image.load("salas")})


async def test_compose_with_a_game_of_ones_own(node, new_pod, own_image, clients, http, tmp_path):
    (tmp_path / ".env").write_text(
        f"SALAS_PREFIX=compose\nSALAS_LOADTEST_TOKEN=the-load-testers\nSALAS_JWT_KEY={JWT_KEY}\nSALAS_SERVER_KEY={SERVER_KEY}\n"
    )
    compose = await compose_services(tmp_path)
    running = {name: await new_pod(name) for name in ("edge", *SERVICES)}
    node.dns.addresses[:] = [running["gateway"].address]
    for name, pod in running.items():
        service = compose[name]
        for volume in service.get("volumes", []):
            target = Path(volume["target"])
            pod.mount_folder(target.parent, {target.name: Path(volume["source"]).read_text()})
        image = image_for(service["image"]) if "image" in service else own_image
        pod.start(image, arguments=service["command"], env=service["environment"])
    for name, pod in running.items():
        await eventually(lambda name=name, pod=pod: is_healthy(pod, compose[name]), timeout=START_SECONDS)
        await assert_confined(pod)

    url = f"http://{running['edge'].address}:{compose['edge']['ports'][0]['target']}"
    await eventually(lambda: status(url), 200)
    names = subjects(2)
    room = await Backend(http, SimpleNamespace(urls=[url])).create(*names)
    players = [await sign_in(partial(clients.stock, url), name) for name in names]
    for player in players:
        await resume(player, room)
    await play_noughts(*players)
    await eventually(lambda: metric(running["matchmaker"], "salas_matches_recorded_total", game="noughts"), 1)
    assert running["rooms"].main.children()
    assert " 0 failed" in await running["matchmaker"].execute("salas", "doctor", url)

    job, tester = await new_pod("loadtest"), compose["loadtest"]
    arguments = ["--rooms=3", "--duration=5", "--game=mix"]
    job.start(own_image, entrypoint=tester["entrypoint"], arguments=arguments, env=tester["environment"])
    assert await job.process.wait() == 0
    for name in SERVICES:
        assert await running[name].stop(int(compose[name]["stop_grace_period"].removesuffix("s"))) == 0


async def is_healthy(pod, service):
    try:
        await pod.execute(*service["healthcheck"]["test"][1:])
    except Failed:
        return False
    return True


async def test_the_images_own_command(new_pod, clients):
    pod = await new_pod("up")
    pod.start(Image.load("salas"))
    await eventually(lambda: status(f"{pod.admin_url}/readyz"), 200, START_SECONDS)
    await assert_confined(pod)
    await pica.play(*await clients.many(2, url=f"http://{pod.address}:9090"))
    assert await pod.stop(10) == 0
