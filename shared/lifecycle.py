"""A process from start to exit: its admin port, its services, and the drain on SIGTERM."""

import asyncio
import contextlib
import gc
import os
import signal
import socket
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Protocol

import structlog
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from shared.errors import StartupError
from shared.metrics import BUILD_INFO, LOOP_LAG
from shared.settings import Settings

ADMIN_PORTS = {"up": 9100, "gateway": 9101, "rooms": 9102, "matchmaker": 9103, "timer": 9104}
DRAIN_LIMIT_SECONDS = 16

log = structlog.get_logger()


class Service(Protocol):
    async def run(self) -> None:
        """Serve until cancelled."""

    async def drain(self) -> None:
        """Finish what is in hand. `run` goes on meanwhile."""

    async def missing(self) -> str | None:
        """What keeps the service from being ready, if anything."""


async def listen(runner: web.BaseRunner, host: str, port: int, setting: str) -> None:
    try:
        await web.TCPSite(runner, host, port, backlog=4096).start()
    except OSError as error:
        why = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise StartupError(f"cannot listen on {host}:{port}: {why} (see {setting} and SALAS_HOST)") from None


async def serve(
    name: str, settings: Settings, services: Sequence[Service], on_ready: Callable[[], None] | None = None
) -> None:
    """Run the services until a signal comes, then drain them in order."""
    stopping = asyncio.Event()
    for signum in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signum, stopping.set)

    async def missing() -> str | None:
        for service in services:
            if what := "draining" if stopping.is_set() else await service.missing():
                return what
        return None

    async def readyz(_request: web.Request) -> web.Response:
        what = await missing()
        return web.Response(status=503, text=f"{what}\n") if what else web.Response(text="ready\n")

    async def healthz(_request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def announce() -> None:
        while await missing():
            await asyncio.sleep(0.1)
        log.info("ready")
        if on_ready:
            on_ready()

    BUILD_INFO.labels(name, version("salas")).set(1)
    app = web.Application()
    app.add_routes(
        [
            web.get("/metrics", make_aiohttp_handler()),
            web.get("/healthz", healthz),
            web.get("/readyz", readyz),
        ]
    )
    admin = web.AppRunner(app, shutdown_timeout=0.5)
    await admin.setup()
    try:
        port = settings.admin_port or ADMIN_PORTS[name]
        await listen(admin, settings.admin_host or settings.host, port, "SALAS_ADMIN_PORT")
        _calm_the_collector()
        async with asyncio.TaskGroup() as group:
            jobs = [*(service.run() for service in services), announce(), _watch_loop_lag()]
            tasks = [group.create_task(job) for job in jobs]
            await stopping.wait()
            log.info("draining")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_LIMIT_SECONDS):
                    for service in services:
                        await service.drain()
            for task in tasks:
                task.cancel()
    except* StartupError as failures:
        failure: BaseException = failures
        while isinstance(failure, BaseExceptionGroup):
            failure = failure.exceptions[0]
        raise failure from None
    finally:
        await admin.cleanup()


def _calm_the_collector() -> None:
    """By default the cycle collector would walk every connection many times a second."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 10, 50)


async def _watch_loop_lag() -> None:
    loop = asyncio.get_running_loop()
    while True:
        due = loop.time() + 0.25
        await asyncio.sleep(0.25)
        LOOP_LAG.observe(max(0, loop.time() - due))
