"""What a gateway says of itself: its games, and the API in OpenAPI."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, get_args

import msgspec

from salas.engine.config import Feature
from services.gateway.api.parameters import DEFAULT_LIMIT, MAX_LIMIT
from shared.api import STATUSES, Failure, GameOffer, Games, Route
from shared.catalogue import Catalogue


def games(catalogue: Catalogue, off: Sequence[Feature]) -> Games:
    offers = [
        GameOffer(
            name=game.name,
            namespace=game.namespace,
            quick_match=game.offers("quick_match", off),
            bots=list(game.bot.levels) if game.bot and game.offers("bots", off) else [],
            spectators=game.offers("spectators", off),
            rematch=game.offers("rematch", off),
            resign=game.offers("resign", off),
        )
        for game in catalogue.games.values()
    ]
    return Games(offers, None, [feature for feature in get_args(Feature) if feature not in off])


def openapi(catalogue: Catalogue, routes: Sequence[Route]) -> dict[str, Any]:
    (failure, *documents), schemas = msgspec.json.schema_components(
        [Failure, *(route.document for route in routes)], ref_template="#/components/schemas/{name}"
    )
    errors = ", ".join(f"{code} ({status})" for code, status in STATUSES.items())
    paths = {
        route.path: {
            "get": {
                "operationId": route.name,
                "summary": route.summary,
                "parameters": _parameters(route, list(catalogue.games)),
                "responses": {
                    "200": _response(route.summary, document),
                    "default": _response(f"An error: {errors}", failure),
                },
            }
        }
        for route, document in zip(routes, documents, strict=True)
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Salas", "version": version("salas")},
        "paths": paths,
        "components": {"schemas": schemas},
    }


def _parameters(route: Route, game_names: list[str]) -> list[dict[str, Any]]:
    meanings = {
        "id": ("A match's id", {"type": "string"}),
        "user": ("A player's id, as in salas:hello", {"type": "string"}),
        "game": ("A game's name", {"type": "string", "enum": game_names}),
        "cursor": ("The `next` of the previous page", {"type": "string"}),
        "limit": (
            f"The most items in a page, which never has more than {MAX_LIMIT}",
            {"type": "integer", "minimum": 1, "default": DEFAULT_LIMIT},
        ),
    }
    in_path = re.findall(r"{(\w+)}", route.path)
    return [
        {
            "name": name,
            "in": "path" if name in in_path else "query",
            "required": name in in_path or name in route.required,
            "description": meanings[name][0],
            "schema": meanings[name][1],
        }
        for name in (*in_path, *route.query)
    ]


def _response(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
