"""The gateway as a process: its public ports, its routes, and its drain."""

import asyncio
import contextlib
from datetime import UTC, datetime
from random import Random

import structlog
from aiohttp import web

from services.gateway import api, console, pages
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.transport import plain
from services.gateway.transport.http_server import ANY_ORIGIN, HttpServer, unavailable
from services.gateway.transport.socketio import SocketIOServer
from services.gateway.transport.websocket import FRAME_BYTES
from shared import files
from shared.bus import Bus
from shared.catalogue import Catalogue
from shared.lifecycle import listen
from shared.metrics import count_refusal
from shared.settings import Settings
from shared.status import Reporter
from shared.ticks import tick
from shared.timing import GATEWAY_WAIT_MS, HEARTBEAT_MS, HEARTBEAT_SECONDS

DRAIN_STEP_SECONDS = 0.05
LAST_COMMANDS_SECONDS = 2
GOODBYE_SECONDS = 4

SPARE_FILES = 64
"""For the broker, the admin port, and the files that are being served."""
SPARE_SOCKETS = 32
"""For pages, the HTTP API, upgrades and refusals, when transports have taken all the rest."""

log = structlog.get_logger()


class Gateway:
    _http: HttpServer

    def __init__(self, settings: Settings, catalogue: Catalogue, bus: Bus, random: Random) -> None:
        self._settings = settings
        self._registry = ConnectionRegistry(settings, catalogue, bus, random)
        self._registry.bus_client.ends_outages = False
        self._socket_io = SocketIOServer(self._registry, self._admit)
        self._max_sockets = files.raise_limit() - SPARE_FILES
        self._plain_sockets = 0
        self._listening = False
        self._draining = False

    async def run(self) -> None:
        app = web.Application(client_max_size=FRAME_BYTES)
        self._socket_io.attach(app)
        app.router.add_get("/ws", self._plain)
        app.router.add_get("/ping", _ping)
        api.add_routes(app, self._registry)
        pages.add_routes(app, self._settings.static_dir)
        routes = web.AppRunner(app)
        await routes.setup()
        assert routes.server
        self._http = HttpServer(
            routes.server, self._max_sockets, self._registry.buffers, self._registry.auth.address
        )
        runner = web.ServerRunner(self._http, shutdown_timeout=0.5)
        await runner.setup()
        try:
            for port in dict.fromkeys(self._settings.port):
                await listen(runner, self._settings.host, port, "PORT")
            self._listening = True
            if (capacity := self._max_sockets - SPARE_SOCKETS) < self._settings.max_connections:
                log.info("the limit on open files caps connections", connections=capacity)
            await asyncio.gather(self._registry.run(), self._wait_until_reached())
        finally:
            await runner.cleanup()
            await routes.cleanup()

    def console_routes(self, reporter: Reporter) -> list[web.RouteDef]:
        """For the admin port."""
        return console.routes(self._registry, reporter)

    async def not_ready_reason(self) -> str | None:
        if not self._listening:
            return "not listening yet"
        registry, tokens = self._registry, self._registry.auth.tokens
        if tokens and tokens.key_set and not tokens.key_set.keys:
            return tokens.key_set.problem
        if reason := registry.bus.not_ready_reason() or registry.bus_client.clock_problem():
            return reason
        return None if registry.feed.loaded.is_set() else "has yet to load the bans from a matchmaker"

    async def drain(self) -> None:
        """Let clients go a few at a time, each between two commands, so that they reconnect elsewhere."""
        self._draining = True
        registry, spread = self._registry, self._settings.drain_seconds
        staying = [each for each in registry.dispatchers.values() if not each.connection.closed]
        total, started = len(staying), registry.now()
        while staying:
            await asyncio.sleep(DRAIN_STEP_SECONDS)
            elapsed = registry.now() - started
            due = len(staying) - int(total * max(0, 1 - elapsed / spread) if spread else 0)
            overdue = elapsed > spread + LAST_COMMANDS_SECONDS
            going = {each for each in staying[:due] if overdue or not each.busy}
            for each in going:
                each.connection.send_away()
            staying = [each for each in staying if each not in going]
        for socket in list(self._socket_io.eio.sockets.values()):
            socket.start_closing()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(GOODBYE_SECONDS):
                while registry.dispatchers:
                    await asyncio.sleep(DRAIN_STEP_SECONDS)

    async def _wait_until_reached(self) -> None:
        """An outage is not over while the edge, whose DNS may lag, has yet to send this gateway a player.

        Once it is ready the wait is bounded, since a gateway that nobody wants looks just the same.
        """
        client, ready_ms = self._registry.bus_client, 0
        while not client.ends_outages and ready_ms < GATEWAY_WAIT_MS:
            await tick(HEARTBEAT_SECONDS)
            ready_ms += 0 if await self.not_ready_reason() else HEARTBEAT_MS
        client.ends_outages = True

    def _admit(self, request: web.Request) -> None:
        self._check(request, is_new=request.method == "GET" and not request.query.get("sid"))

    async def _plain(self, request: web.Request) -> web.StreamResponse:
        self._check(request, is_new=True)
        slots, address = self._registry.slots, self._registry.auth.address(request)
        slots.count_transport(address, 1)
        self._plain_sockets += 1
        try:
            return await plain.serve(self._registry, request)
        finally:
            slots.count_transport(address, -1)
            self._plain_sockets -= 1

    def _check(self, request: web.Request, *, is_new: bool) -> None:
        """Refuse in HTTP: a client tries again after that, as it never does after a CONNECT_ERROR."""
        if not self._registry.auth.origin_allowed(request):
            raise web.HTTPForbidden(text="This origin may not connect")
        if not is_new:
            return
        if self._draining:
            raise unavailable("This gateway is stopping")
        engine = self._socket_io.eio
        transports = len(engine.sockets) + self._plain_sockets
        if (free := self._settings.max_connections - transports) <= 0:
            count_refusal("connections")
            raise unavailable("This gateway has too many connections")
        # A transport that polls needs a second socket, for its POSTs.
        if (free_files := self._max_sockets - SPARE_SOCKETS - transports - len(engine.polling)) <= 0:
            raise self._http.out_of_files()
        if not self._registry.slots.allows_address(
            self._registry.auth.address(request), min(free, free_files)
        ):
            count_refusal("fair_share")
            raise unavailable("Your address has its share of this gateway's connections")
        self._registry.bus_client.ends_outages = True


async def _ping(request: web.Request) -> web.Response:
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    headers = {**ANY_ORIGIN, "Cache-Control": "no-store"}
    return web.json_response({"ok": True, "time": now, "host": request.host}, headers=headers)
