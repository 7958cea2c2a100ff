"""From a request's path and query, as people type them, to clean parameters."""

import re
from collections.abc import Collection, Mapping

from aiohttp import web

from salas import fold, whole_number
from salas.engine.definition import GameDefinition
from shared.api import MAX_SEASON_LENGTH, ApiError, Route
from shared.server_api import ServerRoute

DEFAULT_LIMIT = 20
MAX_LIMIT = 100
MAX_CODE_LENGTH = 500


def read(route: Route, request: web.Request, games: Mapping[str, GameDefinition]) -> dict[str, str]:
    in_path = {name: _identifier(name, value) for name, value in request.match_info.items()}
    return in_path | of_query(route, request, games, route.required)


def of_query(
    route: Route | ServerRoute,
    request: web.Request,
    games: Mapping[str, GameDefinition],
    required: Collection[str] = (),
) -> dict[str, str]:
    given, parameters = _query(route, request), {}
    if "game" in given or "game" in required:
        parameters["game"] = game_named(given.get("game", ""), games).name
    if "season" in given:
        parameters["season"] = season_named(given["season"])
    if "mode" in given:
        parameters["mode"] = _identifier("mode", given["mode"]).lower()
    if "code" in route.query:
        if not 0 < len(code := given.get("code", "")) <= MAX_CODE_LENGTH:
            raise ApiError(
                "bad_request",
                f"`code` must be a room's code, or a message with one, of up to {MAX_CODE_LENGTH} characters",
            )
        parameters["code"] = code
    if "cursor" in given:
        parameters["cursor"] = given["cursor"]
    if "limit" in route.query:
        limit = whole_number(given.get("limit", DEFAULT_LIMIT))
        if limit is None or limit < 1:
            raise ApiError("bad_request", f"`limit` must be a whole number from 1 to {MAX_LIMIT}")
        parameters["limit"] = str(min(limit, MAX_LIMIT))
    return parameters


def game_named(name: str, games: Mapping[str, GameDefinition]) -> GameDefinition:
    if (game := games.get(name.strip().lower())) is None:
        raise ApiError("bad_request", f"`game` must be one of {', '.join(games)}")
    return game


def season_named(typed: str) -> str:
    name = " ".join(typed.split())
    if not (len(name) <= MAX_SEASON_LENGTH and name.isprintable() and fold(name)):
        raise ApiError("bad_request", f"A season's name has 1 to {MAX_SEASON_LENGTH} printable characters")
    return name


def _query(route: Route | ServerRoute, request: web.Request) -> dict[str, str]:
    """An empty parameter is as good as none. A misspelt one is refused, or a filter would silently fail."""
    given: dict[str, str] = {}
    for typed, text in request.query.items():
        name, value = typed.strip().lower(), text.strip()
        if not value:
            continue
        if name not in route.query:
            known = ", ".join(route.query) or "no parameters"
            raise ApiError("bad_request", f"unknown parameter {name!a}: {route.path} takes {known}")
        if given.setdefault(name, value) != value:
            raise ApiError("bad_request", f"`{name}` is given twice")
    return given


def _identifier(name: str, text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", text.strip(), re.ASCII):
        raise ApiError("bad_request", f"`{name}` must be up to 64 letters, digits, - and _")
    # A match's id is hexadecimal. In a user's, case matters.
    return text.strip().lower() if name == "id" else text.strip()
