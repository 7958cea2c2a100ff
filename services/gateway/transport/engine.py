"""python-engineio's server. It checks and routes requests and does CORS; each override says what it mends."""

import json
from collections.abc import Callable
from typing import Any

import engineio
from aiohttp import web
from engineio import packet

from services.gateway.budget import Buffers
from services.gateway.transport.engine_socket import Socket
from services.gateway.transport.polling import ERROR_STATUS

PING_INTERVAL_SECONDS = 25.0
PING_TIMEOUT_SECONDS = 20.0

_ERRORS = {
    "Invalid transport": (0, "Transport unknown"),
    "Invalid method": (2, "Bad handshake method"),
    "Invalid session None": (2, "Bad handshake method"),
    "Invalid session": (1, "Session ID unknown"),
    "The client is using an unsupported version": (5, "Unsupported protocol version"),
    "": (3, "Bad request"),
}
"""How the library's messages begin, and Node.js's code and message for each. The first fit wins."""


class EngineServer(engineio.AsyncServer):  # type: ignore[misc]
    sockets: dict[str, Socket]

    def __init__(self, admit: Callable[[web.Request], None], buffers: Buffers, **options: Any) -> None:
        """`admit` raises an HTTP error for a request that the gateway will not serve."""
        super().__init__(
            async_mode="aiohttp",
            cors_allowed_origins="*",  # `admit` checks the origin.
            http_compression=False,
            ping_interval=PING_INTERVAL_SECONDS,
            ping_timeout=PING_TIMEOUT_SECONDS,
            **options,
        )
        self.polling: set[str] = set()
        """The ids of the transports that have no WebSocket yet."""
        self._admit = admit
        self._buffers = buffers

    def attach(self, app: web.Application, engineio_path: str) -> None:
        """Take every method, and as Node.js can, the path without its slash or with more after it."""
        super().attach(app, engineio_path)
        for ending in ("/", "", "/{more:[^.]+}"):
            app.router.add_route("*", f"/{engineio_path}{ending}", self.handle_request)

    async def handle_request(self, request: web.Request) -> web.StreamResponse:
        self._admit(request)
        query = request.query
        if not query.get("transport") and request.method != "OPTIONS":
            # The library would assume polling.
            request = request.clone(rel_url=request.rel_url.update_query(transport="none"))
        if "Upgrade" in request.headers and query.get("transport") == "websocket":
            # The library would answer a second WebSocket with 400. The protocol opens it and closes it.
            socket = self.sockets.get(query.get("sid", ""))
            if socket:
                return await socket.upgrade(request)
        response: web.StreamResponse = await super().handle_request(request)
        return response

    async def _handle_connect(self, environ: dict[str, Any], transport: str, jsonp_index: None = None) -> Any:
        """The library's own handshake cannot be given another class of socket."""
        sid = self.generate_id()
        socket = self.sockets[sid] = Socket(self, sid, self._buffers)
        greeting = {
            "sid": sid,
            "upgrades": self._upgrades(sid, transport),
            "pingInterval": round(self.ping_interval * 1000),
            "pingTimeout": round(self.ping_timeout * 1000),
            "maxPayload": self.max_http_buffer_size,
        }
        await socket.send(packet.Packet(packet.OPEN, greeting))
        await self._trigger_event("connect", sid, environ)
        if transport == "polling":
            return self._ok(await socket.serve_polling(), jsonp_index=jsonp_index)
        request = environ["aiohttp.request"]
        environ.clear()  # Our caller would hold this copy of the headers for as long as the WebSocket lasts.
        return await socket.serve_websocket(request)

    async def _make_response(self, response_dict: dict[str, Any], environ: dict[str, Any]) -> Any:
        """Not every client makes each URL unique, and a CDN must not answer a poll from its cache."""
        response_dict["headers"].append(("Cache-Control", "no-store"))
        response_dict["status"] = environ.get(ERROR_STATUS, response_dict["status"])
        return await super()._make_response(response_dict, environ)

    def _method_not_found(self) -> Any:
        """The protocol answers a wrong method with 400, and the library with 405."""
        return self._bad_request("Invalid method")

    def _bad_request(self, message: str = "") -> Any:
        """Answer as Node.js does, whose errors are the ones that clients show and guides explain."""
        code, text = next(error for start, error in _ERRORS.items() if message.startswith(start))
        body = json.dumps({"code": code, "message": text}, separators=(",", ":")).encode()
        return super()._bad_request() | {"headers": [("Content-Type", "application/json")], "response": body}

    def _ok(self, packets: list[packet.Packet] | None = None, **options: Any) -> Any:
        """The protocol answers a POST with `ok`, and the library with `OK`."""
        response = super()._ok(packets, **options)
        return response | {"response": b"ok"} if packets is None else response
