"""The HTTP APIs. A gateway checks each request, and relays what a matchmaker or a room answers.

routes         the read API, under /api, with `parameters`, `shared_queries`, and the `lookup` of `codes`
server_routes  the server API, under /server; `room_creation` and `export` are its longest flows
description    both, in OpenAPI
"""

from aiohttp import web

from services.gateway.api import routes, server_routes
from services.gateway.connection.registry import ConnectionRegistry


def add_routes(app: web.Application, registry: ConnectionRegistry) -> None:
    routes.add_routes(app, registry)
    server_routes.add_routes(app, registry)
