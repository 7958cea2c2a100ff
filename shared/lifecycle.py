"""A process from start to exit: its admin port, its services, and the drain on SIGTERM."""

import asyncio
import contextlib
import gc
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from importlib.metadata import version
from typing import Any, Protocol

import structlog
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from shared.errors import StartupError
from shared.metrics import BUILD_INFO, EDGE_SILENCE, LOOP_LAG, TASKS
from shared.settings import Settings
from shared.ticks import tick

ADMIN_PORTS = {"up": 9100, "gateway": 9101, "rooms": 9102, "matchmaker": 9103, "timer": 9104, "tasks": 9106}
DRAIN_LIMIT_SECONDS = 14
PROBE_SECONDS = 1

log = structlog.get_logger()


class Service(Protocol):
    async def run(self) -> None:
        """Serve until cancelled."""

    async def drain(self) -> None:
        """Finish what is in hand. `run` goes on meanwhile."""

    async def not_ready_reason(self) -> str | None:
        """What keeps the service from being ready, if anything. Raises `StartupError` if it never will be."""


async def listen(runner: web.BaseRunner, host: str, port: int, setting: str) -> None:
    with explain_listen_error(host, port, setting):
        await web.TCPSite(runner, host, port, backlog=4096).start()


@contextlib.contextmanager
def explain_listen_error(host: str, port: int, setting: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        why = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise StartupError(f"cannot listen on {host}:{port}: {why} (see {setting} and SALAS_HOST)") from None


async def _listen_on_admin_port(runner: web.BaseRunner, name: str, settings: Settings) -> None:
    """A second `salas up` on one machine takes any free port, unless it was given one."""
    host = settings.admin_host or settings.host
    try:
        await listen(runner, host, settings.admin_port or ADMIN_PORTS[name], "SALAS_ADMIN_PORT")
    except StartupError:
        if settings.admin_port or name != "up":
            raise
        await listen(runner, host, 0, "SALAS_ADMIN_PORT")
        log.info("the usual admin port is taken, so another is used", admin_port=runner.addresses[0][1])


async def serve(
    name: str,
    settings: Settings,
    services: Sequence[Service],
    on_ready: Callable[[], None] | None = None,
    admin_routes: Sequence[web.RouteDef] = (),
) -> None:
    """Run the services until a signal comes, then drain them in order."""
    stopping = asyncio.Event()
    for signum in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signum, stopping.set)

    async def not_ready_reason() -> str | None:
        for service in services:
            if what := "draining" if stopping.is_set() else await service.not_ready_reason():
                return what
        return None

    async def readyz(request: web.Request) -> web.Response:
        if "edge" in request.query:
            checked = time.monotonic()
            EDGE_SILENCE.set_function(lambda: time.monotonic() - checked)
        try:
            what = await not_ready_reason()
        except StartupError as error:
            what = str(error)
        return web.Response(status=503, text=f"{what}\n") if what else web.Response(text="ready\n")

    async def healthz(_request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def probe() -> None:
        """The log and the metrics follow the servers' state even if nobody asks /readyz."""
        while True:
            await tick(PROBE_SECONDS)
            for service in services:
                await service.not_ready_reason()

    async def watch() -> None:
        while await not_ready_reason():
            await asyncio.sleep(0.1)
        log.info("ready")
        if on_ready:
            on_ready()
        await _watch_loop()

    async def stop() -> None:
        await stopping.wait()
        log.info("draining")
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_LIMIT_SECONDS):
                for service in services:
                    await service.drain()

    BUILD_INFO.labels(name, version("salas")).set(1)
    app = web.Application()
    app.add_routes(
        [
            web.get("/metrics", make_aiohttp_handler()),
            web.get("/healthz", healthz),
            web.get("/readyz", readyz),
            *admin_routes,
        ]
    )
    admin = web.AppRunner(app, shutdown_timeout=0.5)
    await admin.setup()
    try:
        await _listen_on_admin_port(admin, name, settings)
        _tune_garbage_collector()
        jobs = {asyncio.create_task(job) for job in (stop(), watch(), probe(), *(s.run() for s in services))}
        ended, _ = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        await _cancel(jobs)
        for task in ended:
            task.result()
    finally:
        await admin.cleanup()
        # On Python 3.11 `wait_for`, which redis-py uses, can swallow a cancellation.
        while stragglers := asyncio.all_tasks() - {asyncio.current_task()}:
            await _cancel(stragglers)
        # SQLite's thread fails if it answers a cancelled call after the loop has closed, which is harmless.
        threading.excepthook = lambda _uncaught: None


async def _cancel(tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks, timeout=1.5)


def _tune_garbage_collector() -> None:
    """By default the cycle collector would walk every connection many times a second.

    Now a full pass waits for about 250,000 more objects. That bounds the garbage too: a connection
    on /ws, for one, ends as a cycle inside aiohttp.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 4, 1)


async def _watch_loop() -> None:
    loop = asyncio.get_running_loop()
    TASKS.set_function(lambda: len(asyncio.all_tasks(loop)))
    while True:
        due = loop.time() + 0.25
        await asyncio.sleep(0.25)
        LOOP_LAG.observe(max(0, loop.time() - due))
