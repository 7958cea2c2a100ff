"""Serves the console's files to anyone, since they hold no data, and its API to whoever has the token.

The token travels only in a header that the page's own script sets, and never in a cookie. So no other site
can make a browser send it.
"""

import hmac
from functools import partial
from pathlib import Path

import msgspec
import structlog
from aiohttp import web

from services.gateway import pages
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.console.api import Call, ConsoleApi, Endpoint
from services.gateway.console.roster import Roster
from shared.api import ApiError
from shared.status import Reporter

STATIC = Path(__file__).with_name("static")
FROM_WEB_CLIENT = ("css/base.css", "css/controls.css", "css/parts.css", "js/dom.js", "img/salas.svg")
HEADERS = {
    "Content-Security-Policy": pages.POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = structlog.get_logger()


def routes(registry: ConnectionRegistry, reporter: Reporter) -> list[web.RouteDef]:
    token = registry.settings.console_token
    assert token
    roster = Roster(reporter.bus)
    reporter.listeners.append(roster.add_own)
    api = ConsoleApi(registry, roster)
    files = {f"/{file.relative_to(STATIC).as_posix()}": file for file in STATIC.rglob("*.*")}
    files |= {f"/{name}": pages.WEB_CLIENT / name for name in FROM_WEB_CLIENT}
    files |= dict.fromkeys(("", "/"), STATIC / "index.html")
    return [
        *(web.get(f"/console{path}", partial(_file, file)) for path, file in files.items()),
        *(web.get(f"/console/api/{name}", partial(_call, token, run)) for name, run in api.reads.items()),
        *(web.post(f"/console/api/{name}", partial(_call, token, run)) for name, run in api.actions.items()),
    ]


async def _file(file: Path, _request: web.Request) -> web.FileResponse:
    return web.FileResponse(file, headers=HEADERS)


async def _call(token: str, endpoint: Endpoint, request: web.Request) -> web.Response:
    try:
        _admit(token, request)
        call = Call(request.remote or "", await _parameters(request))
        status, body = 200, msgspec.json.encode(await endpoint(call))
    except ApiError as error:
        status, body = error.status, error.body
    return web.Response(status=status, body=body, content_type="application/json", headers=HEADERS)


def _admit(token: str, request: web.Request) -> None:
    headers = request.headers
    # A proxy may change `Host`, so the browser's own word on the site counts if it gives one.
    if site := headers.get("Sec-Fetch-Site"):
        is_ours = site == "same-origin"
    else:
        is_ours = "Origin" not in headers or headers["Origin"].partition("://")[2] == request.host
    if not is_ours:
        raise ApiError("origin", "only the console's own page may use this")
    given = headers.get("Authorization", "").encode(errors="replace")
    if not hmac.compare_digest(given, f"Bearer {token}".encode()):
        log.warning("refused a wrong token for the console", address=request.remote)
        raise ApiError("unauthorized", "that is not this deployment's SALAS_CONSOLE_TOKEN")


async def _parameters(request: web.Request) -> dict[str, str]:
    try:
        body = await request.read() if request.method == "POST" else msgspec.json.encode(dict(request.query))
        return msgspec.json.decode(body, type=dict[str, str])
    except (msgspec.DecodeError, UnicodeError):
        raise ApiError("bad_request", "send a JSON object whose values are text") from None
