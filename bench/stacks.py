"""The servers under test. Each run gets new processes, so that memory starts from nothing."""

import asyncio
import os
import secrets
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.revision import Revision
from salas_cli.launcher import (
    Deployment,
    Launcher,
    Process,
    RabbitMQ,
    Redis,
    find_program,
    free_port,
    start_rabbitmq,
    start_redis,
)
from salas_cli.launcher.deployment import Program
from shared.errors import StartupError
from shared.settings import Settings, variable

FOLDER = Path(__file__).parent
SALAS, NODE_REDIS, NODE_MEMORY = SERVERS = ("salas", "node-redis", "node-memory")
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


@dataclass
class Stack:
    launcher: Launcher
    urls: list[str]
    processes: list[Process]
    """All whose CPU and memory are counted."""
    socket_servers: list[Process]
    """Those that hold the sockets."""
    redis: Redis | None = None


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
        self._rabbitmq: RabbitMQ | None = None

    @asynccontextmanager
    async def start(self, server: str, **settings: object) -> AsyncIterator[Stack]:
        async with Launcher() as launcher:
            if server == SALAS:
                yield await self._salas(launcher, settings)
            elif self.revision and server == self.revision.commit:
                yield await self._salas(launcher, settings, self.revision.program)
            else:
                yield await baseline(launcher, server)

    async def _salas(
        self, launcher: Launcher, settings: dict[str, object], program: Program | None = None
    ) -> Stack:
        # RabbitMQ alone is kept between runs: it takes longer to start than most of them last.
        self._rabbitmq = self._rabbitmq or await start_rabbitmq(self._launcher)
        redis = await start_redis(launcher)
        deployment = Deployment(
            launcher,
            **(settings | operator_settings()),
            redis_url=redis.url,
            amqp_url=self._rabbitmq.url,
            prefix=f"bench-{secrets.token_hex(4)}",
            loadtest_token=TOKEN,
        )
        await deployment.start(gateway=2, program=program)
        processes = [*deployment.services, redis, self._rabbitmq]
        return Stack(launcher, deployment.urls, processes, [*deployment.gateways], redis)


async def baseline(launcher: Launcher, server: str) -> Stack:
    redis = await start_redis(launcher) if server == NODE_REDIS else None
    ports = [free_port() for _ in range(2 if redis else 1)]
    script = FOLDER / "baselines" / ("redis.js" if redis else "memory.js")

    async def start(port: int) -> Process:
        folder = launcher.new_folder("node")
        env = os.environ | {
            "PORT": str(port),
            "REDIS_URL": redis.url if redis else "",
            "NODE_ENV": "production",
        }
        return await launcher.start(
            Process(folder.name, [node(), script], folder, env=env, ready_text="listening")
        )

    nodes = await asyncio.gather(*map(start, ports))
    urls = [f"http://127.0.0.1:{port}" for port in ports]
    return Stack(launcher, urls, [*nodes, redis] if redis else nodes, nodes, redis)
