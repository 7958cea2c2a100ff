"""The servers under test. Each run gets new processes, so that memory starts from nothing."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from bench import tls, topologies
from bench.revision import Revision
from bench.topologies import Topology
from salas_cli.launcher import (
    Deployment,
    Launcher,
    Process,
    RabbitMQ,
    Redis,
    Service,
    find_program,
    free_port,
    start_postgres,
    start_redis,
)
from salas_cli.launcher.deployment import Program
from shared.errors import StartupError
from shared.settings import Settings, variable

FOLDER = Path(__file__).parent
SALAS, NODE_REDIS, NODE_MEMORY, FLOOR = "salas", "node-redis", "node-memory", "floor"
BASELINES = (NODE_REDIS, NODE_MEMORY, FLOOR)
TOKEN = secrets.token_hex(16)
"""It lifts only the limits for an address: those for a connection stay on, and their cost is counted."""
OUR_SETTINGS = {
    "host",
    "port",
    "admin_host",
    "admin_port",
    "redis_url",
    "amqp_url",
    "prefix",
    "loadtest_token",
}
DELAYED_HOST = "127.0.0.2"
"""A worker is reached at its own port, so the proxy before it needs another loopback address."""


@dataclass(frozen=True)
class Shape:
    """How Salas is deployed."""

    gateways: int = 2
    workers: int = 1
    deployments: int = 1
    """Each has that many gateways and workers. They share Redis and RabbitMQ."""
    redis: Callable[[Launcher], Awaitable[Topology]] = topologies.single
    settings: Mapping[str, object] = field(default_factory=dict)
    delay_ms: int = 0
    """In each direction, on the links to Redis, to RabbitMQ, and from gateways to the one worker."""
    tls: bool = False
    postgresql: bool = False
    """Whether history is kept there, by Salas or by the baseline with Redis."""


@dataclass
class Stack:
    launcher: Launcher
    urls: list[str]
    processes: list[Process]
    """All whose CPU and memory are counted."""
    socket_servers: list[Process]
    """Those that hold the sockets."""
    redis: list[Redis] = field(default_factory=list)
    deployments: int = 1

    @property
    def services(self) -> list[Service]:
        return [process for process in self.processes if isinstance(process, Service)]


@cache
def node() -> Path:
    """The program itself: what is on PATH may be a wrapper, whose memory is not the server's."""
    command: list[str | Path] = [find_program("node", package="nodejs"), "--print", "process.execPath"]
    return Path(subprocess.check_output(command, text=True).strip())


def install_node_packages() -> None:
    installed = FOLDER / "node_modules" / ".package-lock.json"
    if installed.exists() and installed.stat().st_mtime >= (FOLDER / "package-lock.json").stat().st_mtime:
        return
    command: list[str | Path] = [find_program("npm", package="npm"), "ci", "--no-audit", "--no-fund"]
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True)
    if done.returncode:
        raise StartupError(f"npm ci failed in {FOLDER}: {done.stderr.strip()}")


def operator_settings() -> dict[str, str]:
    """SALAS_… variables go through to every service, but for those that say where things are."""
    names = Settings.model_fields.keys() - OUR_SETTINGS
    return {name: os.environ[variable(name)] for name in sorted(names) if variable(name) in os.environ}


class Stacks:
    """Given a revision, there is one more server, which goes by the revision's hash."""

    def __init__(self, launcher: Launcher, revision: Revision | None = None) -> None:
        self.revision = revision
        self._launcher = launcher
        self._certificate = tls.new_certificate(launcher)
        self._rabbitmq: tuple[RabbitMQ, str] | None = None

    @asynccontextmanager
    async def start(self, server: str, shape: Shape | None = None) -> AsyncIterator[Stack]:
        """Any server that is not a baseline is Salas."""
        shape = shape or Shape()
        async with Launcher() as launcher:
            databases = [await start_postgres(launcher)] if shape.postgresql else []
            url = databases[0].url if databases else None
            if server == FLOOR:
                stack = await _floor(launcher, (await self._broker())[0])
            elif server in BASELINES:
                stack = await baseline(launcher, server, url)
            else:
                program = self.revision.program if self.revision and server == self.revision.commit else None
                stack = await self._salas(launcher, shape, program, url)
            stack.processes += databases
            yield stack

    async def _broker(self) -> tuple[RabbitMQ, str]:
        """RabbitMQ alone is kept between runs: it takes longer to start than most of them last."""
        self._rabbitmq = self._rabbitmq or await tls.start_secure_rabbitmq(self._launcher, self._certificate)
        return self._rabbitmq

    async def _salas(
        self, launcher: Launcher, shape: Shape, program: Program | None, database_url: str | None
    ) -> Stack:
        (rabbitmq, rabbitmq_tls), certificate = await self._broker(), self._certificate
        if shape.tls:
            server, address = await tls.start_secure_redis(launcher, certificate)
            redis = Topology({"redis_url": f"rediss://{address}?ssl_ca_certs={certificate}"}, [server])
            amqp_url = f"amqps://guest:guest@{rabbitmq_tls}/?cafile={certificate}"
        else:
            redis, amqp_url = await shape.redis(launcher), rabbitmq.url
        settings = {**shape.settings, **operator_settings(), **redis.settings, "amqp_url": amqp_url}
        if database_url:
            settings["database_url"] = database_url
        if shape.delay_ms:
            settings |= await _delay_links(launcher, shape.delay_ms, redis.nodes[0], rabbitmq)

        services: list[Service] = []
        for _ in range(shape.deployments):
            deployment = Deployment(
                launcher, **settings, prefix=f"bench-{secrets.token_hex(4)}", loadtest_token=TOKEN
            )
            await deployment.start(gateway=shape.gateways, rooms=shape.workers, program=program)
            services += deployment.services
        gateways = [service for service in services if service.kind == "gateway"]
        processes = [*services, *redis.nodes, rabbitmq]
        return Stack(
            launcher, [each.url for each in gateways], processes, [*gateways], redis.nodes, shape.deployments
        )


async def _delay_links(launcher: Launcher, ms: int, redis: Redis, rabbitmq: RabbitMQ) -> dict[str, object]:
    """Returns the settings that lead through the proxy."""
    to_redis, to_rabbitmq, to_worker = free_port(), free_port(), free_port()
    links = [
        {"host": "127.0.0.1", "port": to_redis, "target": redis.port},
        {"host": "127.0.0.1", "port": to_rabbitmq, "target": rabbitmq.port},
        {"host": DELAYED_HOST, "port": to_worker, "target": to_worker},
    ]
    await _start_node(
        launcher, "delay", [FOLDER / "driver" / "delay.js", json.dumps({"ms": ms, "links": links})]
    )
    return {
        "redis_url": f"redis://127.0.0.1:{to_redis}",
        "amqp_url": f"amqp://guest:guest@127.0.0.1:{to_rabbitmq}/",
        "stream_address": DELAYED_HOST,
        "stream_port": to_worker,
    }


async def _floor(launcher: Launcher, rabbitmq: RabbitMQ) -> Stack:
    redis, ports = await start_redis(launcher), [free_port(), free_port()]
    env = os.environ | {"REDIS_URL": redis.url, "AMQP_URL": rabbitmq.url, "STREAM_PORT": str(free_port())}

    async def start(kind: str, module: str, port: int = 0) -> Process:
        folder, command = launcher.new_folder(kind), [sys.executable, "-m", f"bench.baselines.floor.{module}"]
        variables = env | {"PORT": str(port)}
        return await launcher.start(
            Process(folder.name, command, folder, env=variables, cwd=FOLDER.parent, ready_text="listening")
        )

    worker = await start("rooms", "worker")
    gateways = [await start("gateway", "gateway", port) for port in ports]
    urls = [f"http://127.0.0.1:{port}" for port in ports]
    return Stack(launcher, urls, [*gateways, worker, redis, rabbitmq], gateways, [redis])


async def baseline(launcher: Launcher, server: str, database_url: str | None = None) -> Stack:
    redis = [await start_redis(launcher)] if server == NODE_REDIS else []
    ports = [free_port() for _ in range(2 if redis else 1)]
    script = FOLDER / "baselines" / ("redis.js" if redis else "memory.js")
    urls = {"REDIS_URL": redis[0].url if redis else "", "DATABASE_URL": database_url or ""}
    nodes = await asyncio.gather(
        *(_start_node(launcher, "node", [script], PORT=str(port), **urls) for port in ports)
    )
    return Stack(launcher, [f"http://127.0.0.1:{port}" for port in ports], [*nodes, *redis], nodes, redis)


async def _start_node(
    launcher: Launcher, name: str, arguments: Sequence[str | Path], **variables: str
) -> Process:
    folder, env = launcher.new_folder(name), os.environ | variables | {"NODE_ENV": "production"}
    return await launcher.start(
        Process(folder.name, [node(), *arguments], folder, env=env, ready_text="listening")
    )
