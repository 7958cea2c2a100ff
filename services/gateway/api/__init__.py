"""The read-only HTTP API. A gateway checks each request, and relays what a matchmaker answers."""

from services.gateway.api.routes import add_routes

__all__ = ["add_routes"]
