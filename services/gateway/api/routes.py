"""Answers every request under /api, in JSON."""

import asyncio
import contextlib
import math
from functools import partial

import msgspec
from aiohttp import web

from services.gateway.api import description, parameters
from services.gateway.registry import ConnectionRegistry
from shared.api import ROUTES, ApiError, Route
from shared.messages import Document, Query
from shared.metrics import count_refusal

TIMEOUT_SECONDS = 3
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
        self._off = off = registry.settings.disable
        self._served = [route for route in ROUTES if set(route.needs).isdisjoint(off)]
        self._own = {
            "games": msgspec.json.encode(description.games(registry.catalogue, off)),
            "openapi": msgspec.json.encode(description.openapi(registry.catalogue, self._served)),
        }
        self._retry_after = {429: math.ceil(60 / registry.settings.api_requests_per_minute), 503: 1}

    async def handle(self, route: Route | None, request: web.Request) -> web.Response:
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Vary": "Origin"}
        try:
            headers |= self._cors(request)
            if request.method == "OPTIONS":
                return web.Response(status=204, headers=headers | _preflight(request))
            self._charge(request)
            status, body = await self._answer(route, request)
        except ApiError as error:
            status, body = error.status, error.body
        if status in self._retry_after:
            headers["Retry-After"] = str(self._retry_after[status])
        elif status == 405:
            headers["Allow"] = METHODS
        return web.Response(status=status, body=body, content_type="application/json", headers=headers)

    def _cors(self, request: web.Request) -> dict[str, str]:
        if not self._registry.auth.origin_allowed(request):
            raise ApiError("origin", "This origin may not use the API")
        origin = "*" if "*" in self._registry.settings.origins else request.headers.get("Origin")
        if not origin:
            return {}
        return {"Access-Control-Allow-Origin": origin, "Access-Control-Expose-Headers": "Retry-After"}

    def _charge(self, request: web.Request) -> None:
        quota, address = self._registry.limits.api_requests, self._registry.auth.address(request)
        if not quota.allows(address):
            count_refusal("api_rate")
            raise ApiError("api_rate", "Too many requests: slow down")
        quota.charge(address)

    async def _answer(self, route: Route | None, request: web.Request) -> tuple[int, bytes]:
        if route is None:
            raise ApiError("not_found", f"The routes are {', '.join(each.path for each in self._served)}")
        if route not in self._served:
            off = next(feature for feature in route.needs if feature in self._off)
            raise ApiError("disabled", f"The feature `{off}` is switched off on this server")
        if request.method not in ("GET", "HEAD"):
            raise ApiError("read_only", "The API is read-only: use GET")
        query = Query(0, route.name, parameters.read(route, request, self._registry.catalogue.games))
        if route.name in self._own:
            return 200, self._own[route.name]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                if isinstance(document := await self._registry.bus_client.ask(query), Document):
                    return document.status, document.body
        raise ApiError("unavailable", "No matchmaker answered in time: try again shortly")


def _preflight(request: web.Request) -> dict[str, str]:
    return {
        "Access-Control-Allow-Methods": METHODS,
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", "*"),
        "Access-Control-Max-Age": "3600",
    }
