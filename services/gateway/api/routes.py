"""Answers every request under /api, in JSON."""

import math
from functools import partial

import msgspec
from aiohttp import web

from services.gateway.api import calls, description, lookup, parameters
from services.gateway.api.shared_queries import SharedQueries
from services.gateway.auth.authenticator import Denied
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.limits import Sender
from shared.api import ROUTES, ApiError, Route

METHODS = "GET, HEAD, OPTIONS"


def add_routes(app: web.Application, registry: ConnectionRegistry) -> None:
    api = _Api(registry)
    for route in ROUTES:
        for path in (route.path, f"{route.path}/"):
            app.router.add_route("*", path, partial(api.handle, route))
    app.router.add_route("*", "/api{rest:(/.*)?}", partial(api.handle, None))


class _Api:
    def __init__(self, registry: ConnectionRegistry) -> None:
        self._registry = registry
        self._queries = SharedQueries(registry)
        self._off = off = registry.settings.disable
        self._served = [route for route in ROUTES if set(route.needs).isdisjoint(off)]
        self._is_private = registry.settings.api_access == "private"
        games = description.games(
            registry.catalogue,
            [*off, "api"] if self._is_private else off,
            needs_token=registry.settings.requires_tokens,
        )
        self._own = {
            "games": msgspec.json.encode(games),
            "openapi": msgspec.json.encode(
                description.openapi(registry.catalogue, registry.settings, self._served)
            ),
        }
        self._retry_after = {429: math.ceil(60 / registry.settings.api_requests_per_minute), 503: 1}

    async def handle(self, route: Route | None, request: web.Request) -> web.Response:
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Vary": "Origin"}
        try:
            headers |= self._cors(request)
            if request.method == "OPTIONS":
                return web.Response(status=204, headers=headers | _preflight(request))
            is_backend = self._registry.auth.is_backend(request)
            sender = Sender(None, "") if is_backend else calls.sender_of(self._registry, request)
            calls.charge(self._registry, sender)
            status, body = await self._answer(route, request, sender)
        except ApiError as error:
            status, body = error.status, error.body
        if status in self._retry_after:
            headers["Retry-After"] = str(self._retry_after[status])
        elif status == 405:
            headers["Allow"] = METHODS
        elif status == 401:
            headers["WWW-Authenticate"] = "Bearer"
        return web.Response(status=status, body=body, content_type="application/json", headers=headers)

    def _cors(self, request: web.Request) -> dict[str, str]:
        if not self._registry.auth.origin_allowed(request):
            raise ApiError("origin", "This origin may not use the API")
        origin = "*" if "*" in self._registry.settings.origins else request.headers.get("Origin")
        if not origin:
            return {}
        return {"Access-Control-Allow-Origin": origin, "Access-Control-Expose-Headers": "Retry-After"}

    async def _answer(self, route: Route | None, request: web.Request, sender: Sender) -> tuple[int, bytes]:
        is_backend = sender.address is None
        if route is None:
            raise ApiError("not_found", f"The routes are {', '.join(each.path for each in self._served)}")
        if route not in self._served:
            off = next(feature for feature in route.needs if feature in self._off)
            raise ApiError("disabled", f"The feature `{off}` is switched off on this server")
        if request.method not in ("GET", "HEAD"):
            raise ApiError("read_only", "The API is read-only: use GET")
        if self._is_private and route.needs and not is_backend:
            raise calls.unauthorized()
        user = "" if is_backend else await self._user(route, request)
        given = parameters.read(route, request, self._registry.catalogue.games)
        if route.name in self._own:
            return 200, self._own[route.name]
        if route.name == "lookup":
            return await lookup.search(self._registry, given["code"], sender)
        if route.access == "personal" and not (is_backend or self._registry.settings.api_private_matches):
            given |= {"public_only": "1", "viewer": user}
        document = await self._queries.ask(sender.address, route.name, given)
        return document.status, document.body

    async def _user(self, route: Route, request: web.Request) -> str:
        """Credentials are read only where they matter, so that an expired token does not close a replay."""
        if route.access == "anyone" or (
            route.access == "personal" and "Authorization" not in request.headers
        ):
            return ""
        try:
            user = await self._registry.auth.user_of_request(request)
        except Denied as denied:
            raise ApiError("unauthorized", str(denied)) from None
        if route.access == "players" and user in self._registry.feed.banned:
            raise ApiError("unauthorized", "This user is banned")
        return user


def _preflight(request: web.Request) -> dict[str, str]:
    return {
        "Access-Control-Allow-Methods": METHODS,
        "Access-Control-Allow-Headers": request.headers.get(
            "Access-Control-Request-Headers", "Authorization"
        ),
        "Access-Control-Max-Age": "3600",
    }
