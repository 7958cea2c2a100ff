"""Salas's services, each a process of its own, as an operator would run them."""

import asyncio
import contextlib
import os
import sqlite3
import sysconfig
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import aiohttp

from salas_cli.data_dir import LAUNCHED
from salas_cli.launcher.launcher import Launcher, find_program
from salas_cli.launcher.ports import free_port, reachable
from salas_cli.launcher.process import Process
from services.history.schema import SQLITE_FILE
from shared.settings import Settings, variable

SERVICES = ("gateway", "rooms", "matchmaker", "timer")
PROBE_TIMEOUT = aiohttp.ClientTimeout(total=5)

Program = Sequence[str | Path]
"""A command to run in place of this environment's `salas`, such as another release's."""


def salas_program() -> Path:
    """The console script of this environment, whether or not it is activated."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return find_program("salas", package="salas", path=path)


def environment(settings: Mapping[str, object]) -> dict[str, str]:
    """Our own environment, with exactly these settings in it."""
    ours = {variable(name) for name in Settings.model_fields}
    env = {key: value for key, value in os.environ.items() if key.upper() not in ours}
    for name, value in settings.items():
        if name not in Settings.model_fields:
            raise KeyError(f"no setting is called {name}")
        if value is not None:
            env[variable(name)] = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return env


class Service(Process):
    """`salas KIND`, on free ports unless the settings name some. Ready when /readyz says so."""

    def __init__(
        self, launcher: Launcher, kind: str, settings: Mapping[str, Any], program: Program | None = None
    ) -> None:
        host = launcher.new_host()
        settings = {"host": host.address, "port": free_port(), "admin_port": free_port(), **settings}
        self.kind = kind
        self.port: int = settings["port"] if isinstance(settings["port"], int) else settings["port"][0]
        self.admin_port: int = settings["admin_port"]
        self.url = f"http://{reachable(settings['host'])}:{self.port}"
        self.admin_url = (
            f"http://{reachable(settings.get('admin_host') or settings['host'])}:{self.admin_port}"
        )
        folder = launcher.new_folder(kind)
        command = [*(program or [salas_program()]), kind]
        super().__init__(folder.name, command, folder, env=environment(settings) | {LAUNCHED: "1"}, host=host)

    async def is_ready(self) -> bool:
        try:
            async with aiohttp.request("GET", f"{self.admin_url}/readyz", timeout=PROBE_TIMEOUT) as response:
                return response.status == 200
        except (aiohttp.ClientError, TimeoutError):
            return False


class Deployment:
    """Services with common settings. Deployments that differ in `prefix` can share their servers."""

    def __init__(self, launcher: Launcher, **settings: object) -> None:
        self.launcher = launcher
        self.settings = settings
        self.services: list[Service] = []

    def of(self, *kinds: str) -> list[Service]:
        return [service for service in self.services if service.kind in kinds]

    @property
    def gateways(self) -> list[Service]:
        return self.of("gateway", "up")

    @property
    def urls(self) -> list[str]:
        return [gateway.url for gateway in self.gateways]

    @cached_property
    def history_folder(self) -> Path:
        """Holds history if the settings name no place. Like a private Redis, it goes with the launcher."""
        folder = self.launcher.new_folder("history")
        # Matchmakers that start together would race to make this switch, and SQLite fails the loser.
        with contextlib.closing(sqlite3.connect(folder / SQLITE_FILE)) as database:
            database.execute("PRAGMA journal_mode = WAL")
        return folder

    def spawn(self, kind: str, program: Program | None = None, **settings: object) -> Service:
        """One more process, which may not be ready yet. The kind `up` is all four services in one."""
        settings = self.settings | settings
        needs_history = kind in ("matchmaker", "up") and settings.get("redis_url")
        if needs_history and not (settings.get("database_url") or settings.get("data_dir")):
            settings["data_dir"] = self.history_folder
        service = self.launcher.spawn(Service(self.launcher, kind, settings, program))
        self.services.append(service)
        return service

    async def add(self, kind: str, **settings: object) -> Service:
        service = self.spawn(kind, None, **settings)
        await service.wait_ready()
        return service

    async def start(
        self,
        *,
        gateway: int = 1,
        rooms: int = 1,
        matchmaker: int = 1,
        timer: int = 1,
        program: Program | None = None,
    ) -> None:
        """Add so many of each service, and wait until all are ready."""
        counts = zip(SERVICES, (gateway, rooms, matchmaker, timer), strict=True)
        for service in [self.spawn(kind, program) for kind, count in counts for _ in range(count)]:
            await service.wait_ready()

    async def stop(self) -> None:
        """Gateways go first: they need the workers to finish the commands in hand."""
        await asyncio.gather(*(gateway.stop() for gateway in self.gateways))
        await asyncio.gather(*(service.stop() for service in self.services))

    async def kill(self) -> None:
        await asyncio.gather(*(service.kill() for service in self.services))
