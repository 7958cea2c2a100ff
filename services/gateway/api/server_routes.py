"""Answers every request under /server: what a studio's backend may do, with the server key."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import msgspec
import structlog
from aiohttp import web

from salas import Refusal, whole_number
from salas.engine import binary, funds
from salas.engine.definition import GameDefinition
from salas.engine.encoding import PAYLOAD_ERRORS, RESERVED_EVENTS
from salas.engine.identity import public_id
from salas.engine.routing import LONGEST_CODE, unfolded_code
from services.gateway.api import calls, export, parameters
from services.gateway.api.room_creation import RoomCreation
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.limits import Sender, nested_beyond
from shared.accounts import MAX_EVENT_BYTES, UserNotice, user_named
from shared.api import ApiError
from shared.codes import code_time_limit
from shared.messages import CloseRoom, HandleServerEvent, ReadRoom, Report
from shared.server_api import (
    SERVER_ROUTES,
    BalanceRequest,
    EventRequest,
    RoomRequest,
    SeasonRequest,
    ServerRoute,
    UserEventRequest,
)
from shared.time_limit import OutOfTime

T = TypeVar("T")

ERASE_SECONDS = 30

log = structlog.get_logger()


def add_routes(app: web.Application, registry: ConnectionRegistry) -> None:
    api, key = _ServerApi(registry), registry.settings.server_key
    for route in SERVER_ROUTES:
        # By default, aiohttp matches no part of a path that has a brace, as a code or a subject may.
        pattern = route.path.replace("}", ":[^/]+}")
        for path in (pattern, f"{pattern}/"):
            app.router.add_route(route.method, path, partial(api.handle, route))
    # With no key, a GET here may be for a file of the operator's.
    for method in ("*",) if key else ("POST", "PUT", "DELETE"):
        app.router.add_route(method, "/server{rest:(/.*)?}", partial(api.handle, None))


class _ServerApi:
    def __init__(self, registry: ConnectionRegistry) -> None:
        self._registry = registry
        self._settings = registry.settings
        self._handlers: dict[str, Callable[[web.Request], Awaitable[bytes | None]]] = {
            "create_room": self._create_room,
            "read_room": self._read_room,
            "list_rooms": partial(self._list, "list_rooms"),
            "ledger": partial(self._list, "ledger"),
            "balances": lambda request: calls.fetch(registry, "balances", {"user": _user(request)}),
            "change_balance": self._change_balance,
            "send_to_user": self._send_to_user,
            "export": lambda request: export.of_user(registry, _user(request)),
            "begin_season": self._begin_season,
            "close_room": self._close_room,
            "send_event": self._send_event,
            "ban": partial(self._ban, banned=True),
            "unban": partial(self._ban, banned=False),
            "erase": self._erase,
        }

    async def handle(self, route: ServerRoute | None, request: web.Request) -> web.Response:
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        try:
            self._admit(request)
            if route is None:
                routes = ", ".join(f"{each.method} {each.path}" for each in SERVER_ROUTES)
                raise ApiError("not_found", f"The routes are {routes}")
            status, body = route.status, await self._handlers[route.name](request)
        except ApiError as error:
            status, body = error.status, error.body
            headers |= {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status, {})
        return web.Response(
            status=status, body=body, content_type="application/json" if body else None, headers=headers
        )

    def _admit(self, request: web.Request) -> None:
        auth = self._registry.auth
        if not self._settings.server_key:
            raise ApiError("disabled", "The server API is off until SALAS_SERVER_KEY is set")
        if not auth.is_backend(request):
            # All who try a wrong key at one address count as one client.
            address = auth.address(request)
            calls.charge(self._registry, Sender(address, address))
            raise calls.unauthorized()

    async def _list(self, name: str, request: web.Request) -> bytes:
        route = next(each for each in SERVER_ROUTES if each.name == name)
        given = parameters.of_query(route, request, self._registry.catalogue.games)
        user = {"user": _user(request)} if "account" in request.match_info else {}
        return await calls.fetch(self._registry, name, given | user)

    async def _begin_season(self, request: web.Request) -> bytes:
        body = await self._body(request, SeasonRequest)
        game = parameters.game_named(body.game, self._registry.catalogue.games)
        if "history" in self._settings.disable:
            raise ApiError("disabled", "The feature `history` is switched off on this server")
        season = {"game": game.name, "season": parameters.season_named(str(body.name))}
        return await calls.fetch(self._registry, "begin_season", season)

    # Rooms

    async def _create_room(self, request: web.Request) -> bytes:
        body = await self._body(request, RoomRequest)
        game, key = (
            parameters.game_named(body.game, self._registry.catalogue.games),
            _idempotency_key(request),
        )
        creation = RoomCreation(
            self._registry, game, body, self._request_id("create", key), has_key=bool(key)
        )
        return msgspec.json.encode(await creation.run())

    async def _read_room(self, request: web.Request) -> bytes:
        game, code = await self._room(request)
        answer = await calls.ask_room(self._registry, ReadRoom(game.name, code, self._request_id(), 1))
        calls.raise_if_refused(answer)
        assert isinstance(answer, Report)
        return answer.body

    async def _close_room(self, request: web.Request) -> None:
        game, code = await self._room(request)
        calls.raise_if_refused(
            await calls.ask_room(self._registry, CloseRoom(game.name, code, self._request_id(), 1))
        )

    async def _send_event(self, request: web.Request) -> None:
        (game, code), body = await self._room(request), await self._body(request, EventRequest)
        if (event := body.event.strip()) not in game.server_events:
            known = ", ".join(game.server_events) or "none"
            raise ApiError("bad_request", f"`event` must be one of {game.name}'s server events: {known}")
        request_id = self._request_id(f"{game.name}:{code}", _idempotency_key(request))
        command = HandleServerEvent(game.name, code, request_id, 1, event, msgspec.json.encode(body.payload))
        calls.raise_if_refused(await calls.ask_room(self._registry, command))

    # Users

    async def _ban(self, request: web.Request, *, banned: bool) -> None:
        change = {"user": _user(request), "banned": str(int(banned)), "issued": repr(time.time())}
        await calls.query(self._registry, "ban", change, calls.ROOM_SECONDS)
        log.info("banned a user" if banned else "lifted a ban", user=change["user"])
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(calls.QUERY_SECONDS):
                await self._registry.feed.update()

    async def _change_balance(self, request: web.Request) -> bytes:
        user, body = _user(request), await self._body(request, BalanceRequest)
        if not (amount := whole_number(body.amount)) or abs(amount) > funds.MAX_AMOUNT:
            raise ApiError(
                "bad_request", f"`amount` is a whole number other than 0, up to {funds.MAX_AMOUNT} either way"
            )
        try:
            asset = funds.asset_named(body.asset)
        except ValueError as error:
            raise ApiError("bad_request", f"`asset` is not valid: {error}") from None
        change = {"user": user, "asset": asset, "amount": str(amount), "note": body.note or ""}
        ids = {
            "id": self._request_id(f"balance:{user}", _idempotency_key(request)),
            "attempt": self._request_id(),
        }
        return await calls.fetch(self._registry, "change_balance", change | ids)

    async def _send_to_user(self, request: web.Request) -> None:
        user, body = _user(request), await self._body(request, UserEventRequest)
        event, payload = body.event.strip(), msgspec.json.encode(body.payload)
        if not event or event in RESERVED_EVENTS or event.startswith("salas:"):
            raise ApiError("bad_request", "`event` is empty, or is a name that Socket.IO or Salas reserves")
        if len(event) + len(payload) > MAX_EVENT_BYTES or not binary.fits_attachments(payload):
            raise ApiError("too_large", f"An event for a user holds at most {MAX_EVENT_BYTES} bytes")
        notice = UserNotice(
            self._request_id(user, _idempotency_key(request)), user, event, msgspec.Raw(payload)
        )
        await calls.fetch(self._registry, "notify", {"notice": msgspec.json.encode(notice).decode()})

    async def _erase(self, request: web.Request) -> None:
        await calls.query(self._registry, "erase", {"user": _user(request)}, ERASE_SECONDS)
        log.info("erased a user")

    # The parts of a request

    async def _body(self, request: web.Request, shape: type[T]) -> T:
        limit = self._settings.max_message_bytes
        with contextlib.suppress(web.HTTPRequestEntityTooLarge):
            body = await request.clone(client_max_size=limit + 1).read()
            if nested_beyond(body, self._settings.max_nesting):
                raise ApiError("bad_request", "The body is nested too deeply")
            try:
                return msgspec.json.decode(body, type=shape, strict=False)
            except PAYLOAD_ERRORS as error:
                raise ApiError("bad_request", f"The body is not valid: {error}") from None
        raise ApiError("too_large", f"The body is over {limit} bytes")

    async def _room(self, request: web.Request) -> tuple[GameDefinition, str]:
        game = parameters.game_named(request.match_info["game"], self._registry.catalogue.games)
        typed = request.match_info["code"]
        payload, code = msgspec.json.encode(typed), ""
        with contextlib.suppress(Refusal, OutOfTime, *PAYLOAD_ERRORS), code_time_limit(self._settings):
            code = game.read_code(payload) if len(typed.strip()) <= LONGEST_CODE else ""
        if not code:
            raise ApiError("not_found", "No such room is open")
        if unfolded := unfolded_code(game, code, payload):
            answer = await calls.ask_room(
                self._registry, ReadRoom(game.name, unfolded, self._request_id(), 1)
            )
            code = unfolded if isinstance(answer, Report) else code
        return game, code

    def _request_id(self, scope: str = "", key: str = "") -> str:
        """The same for each request in a scope that has this idempotency key."""
        return public_id(scope, key) if key else self._registry.context.random.randbytes(12).hex()


def _idempotency_key(request: web.Request) -> str:
    return ascii(key) if (key := request.headers.get("Idempotency-Key", "").strip()) else ""


def _user(request: web.Request) -> str:
    return user_named(request.match_info["account"])
