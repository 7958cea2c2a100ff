"""What a gateway says of itself: its games, and the API in OpenAPI."""

import re
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, get_args

import msgspec

from salas.engine.config import Feature
from services.gateway.api.parameters import DEFAULT_LIMIT, MAX_LIMIT
from shared.api import ALL_TIME, STATUSES, Failure, GameOffer, Games, Route
from shared.catalogue import Catalogue
from shared.server_api import SERVER_ROUTES, WEBHOOKS
from shared.settings import Settings

_BEARER = {"type": "http", "scheme": "bearer"}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": False,
    "description": "A request that is repeated with the same key takes effect once",
    "schema": {"type": "string"},
}


def games(catalogue: Catalogue, off: Sequence[Feature], *, needs_token: bool) -> Games:
    offers = [
        GameOffer(
            name=game.name,
            namespace=game.namespace,
            quick_match=game.offers("quick_match", off),
            bots=list(game.bot.levels) if game.bot and game.offers("bots", off) else [],
            spectators=game.offers("spectators", off),
            rematch=game.offers("rematch", off),
            resign=game.offers("resign", off),
            invitations=game.offers("invitations", off) and "identity" not in off,
            modes=[mode for mode in game.modes if mode],
        )
        for game in catalogue.games.values()
    ]
    return Games(offers, None, [feature for feature in get_args(Feature) if feature not in off], needs_token)


def openapi(catalogue: Catalogue, settings: Settings, routes: Sequence[Route]) -> dict[str, Any]:
    """The server API and webhooks are described where they are switched on."""
    server_routes = SERVER_ROUTES if settings.server_key else ()
    webhooks = WEBHOOKS if settings.server_key or settings.webhook_url else {}
    shapes = [Failure, *(route.document for route in routes), *webhooks.values()]
    shapes += [shape for route in server_routes for shape in (route.request, route.response) if shape]
    references, schemas = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    contents = {
        shape: {"content": {"application/json": {"schema": reference}}}
        for shape, reference in zip(shapes, references, strict=True)
    }
    errors = ", ".join(f"{code} ({status})" for code, status in STATUSES.items())
    failure = {"default": {"description": f"An error: {errors}", **contents[Failure]}}
    needs_key, names = {"security": [{"serverKey": list[str]()}]}, list(catalogue.games)

    paths: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for route in routes:
        paths[route.path]["get"] = {
            "operationId": route.name,
            "summary": route.summary,
            "parameters": _parameters(route.path, names, route.query, route.required),
            "responses": {"200": {"description": route.summary, **contents[route.document]}, **failure},
            **_security(route, settings),
        }
    for each in server_routes:
        success = {"description": each.summary, **contents.get(each.response, {})}
        paths[each.path][each.method.lower()] = {
            "operationId": each.name,
            "summary": each.summary,
            "parameters": _parameters(each.path, names, each.query)
            + [_IDEMPOTENCY_KEY] * each.takes_idempotency_key,
            "responses": {str(each.status): success, **failure},
            **({"requestBody": {"required": True, **contents[each.request]}} if each.request else {}),
            **needs_key,
        }
    taken = {"2XX": {"description": "Any other answer makes Salas send it again"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Salas", "version": version("salas")},
        "paths": paths,
        "webhooks": {
            name: {"post": {"requestBody": contents[shape], "responses": taken}}
            for name, shape in webhooks.items()
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "serverKey": _BEARER | {"description": "SALAS_SERVER_KEY"},
                "player": _BEARER
                | {"description": f"A player's {'token' if settings.requires_tokens else 'key'}"},
            },
        },
    }


def _security(route: Route, settings: Settings) -> dict[str, list[dict[str, list[str]]]]:
    """Any one of the entries is enough, and an empty one stands for no credentials."""
    if settings.api_access == "private" and route.needs:
        return {"security": [{"serverKey": []}]}
    if route.access == "personal":
        return {"security": [{}, {"player": []}, {"serverKey": []}]}
    if route.access == "players" and settings.requires_tokens:
        return {"security": [{"player": []}, {"serverKey": []}]}
    return {}


def _parameters(
    path: str, game_names: list[str], query: Sequence[str] = (), required: Sequence[str] = ()
) -> list[dict[str, Any]]:
    text: dict[str, Any] = {"type": "string"}
    meanings = {
        "id": ("A match's id", text),
        "user": ("A player's id, as in salas:hello", text),
        "rival": ("Another player's id", text),
        "account": ("A player's id, or `sub:` and the subject of their tokens", text),
        "game": ("A game's name", text | {"enum": game_names}),
        "mode": ("One of the game's named modes of quick match", text),
        "season": (f"A season's name, or `{ALL_TIME}` for all time. By default, the current season", text),
        "code": ("A room's code", text),
        "cursor": ("The `next` of the previous page", text),
        "limit": (
            f"The most items in a page, which never has more than {MAX_LIMIT}",
            {"type": "integer", "minimum": 1, "default": DEFAULT_LIMIT},
        ),
    }
    in_path = re.findall(r"{(\w+)}", path)
    return [
        {
            "name": name,
            "in": "path" if name in in_path else "query",
            "required": name in in_path or name in required,
            "description": meanings[name][0],
            "schema": meanings[name][1],
        }
        for name in (*in_path, *query)
    ]
