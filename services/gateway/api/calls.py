"""A request's call to a matchmaker or to a room, with every failure as an `ApiError`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from aiohttp import web

from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.limits import Sender
from shared.api import STATUSES, ApiError, Failure
from shared.messages import Answer, BackendCommand, Document, Refused
from shared.metrics import count_refusal

QUERY_SECONDS = 3
ROOM_SECONDS = 10

_CODES = {
    "no_room": "not_found",
    "bad_payload": "bad_request",
    "rule_error": "rule_error",
    "key_reused": "key_reused",
    "maintenance": "unavailable",
    "overloaded": "unavailable",
}


def charge(registry: ConnectionRegistry, sender: Sender) -> None:
    quota = registry.limits.api_requests
    if not quota.allows(sender):
        count_refusal("api_rate")
        raise ApiError("api_rate", "Too many requests: slow down")
    quota.charge(sender)


def sender_of(registry: ConnectionRegistry, request: web.Request) -> Sender:
    """Its credentials need no check for this: whoever makes them up still meets the address's quota."""
    proof = request.headers.get("Authorization")
    return Sender(registry.auth.address(request), str(hash(proof)) if proof else "")


def unauthorized() -> ApiError:
    count_refusal("server_key")
    return ApiError("unauthorized", "Send this server's SALAS_SERVER_KEY as `Authorization: Bearer KEY`")


async def query(
    registry: ConnectionRegistry, name: str, parameters: dict[str, str], seconds: float = QUERY_SECONDS
) -> Document:
    async with answered_within(seconds):
        return await registry.bus_client.query(name, **parameters)


async def fetch(registry: ConnectionRegistry, name: str, parameters: dict[str, str]) -> bytes:
    """For a backend's request: the document, or else its error is raised."""
    document = await query(registry, name, parameters, ROOM_SECONDS)
    if document.status != 200:
        problem = msgspec.json.decode(document.body, type=Failure).error
        raise ApiError(problem.code, problem.message, status=document.status)
    return document.body


@asynccontextmanager
async def answered_within(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise ApiError("unavailable", "No matchmaker answered in time: try again shortly") from None


async def ask_room(registry: ConnectionRegistry, command: BackendCommand) -> Answer:
    try:
        async with asyncio.timeout(ROOM_SECONDS):
            return await registry.bus_client.request(command)
    except TimeoutError:
        raise ApiError(
            "unavailable", "No rooms worker answered in time, so this may yet take effect"
        ) from None


def raise_if_refused(answer: Answer) -> None:
    """A rule's own refusal keeps its code."""
    if isinstance(answer, Refused):
        code = _CODES.get(answer.code)
        message = "No such room is open" if code == "not_found" else answer.message
        raise ApiError(code or answer.code, message, status=STATUSES[code or "refused"])
