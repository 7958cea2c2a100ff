"""The flows that concern a connection's user rather than its room."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import msgspec

from salas import Refusal
from salas.engine.definition import GameDefinition
from salas.engine.encoding import PAYLOAD_ERRORS
from salas.refusal import ENGLISH
from services.gateway.connection.connection import Connection
from shared.accounts import UserNotice
from shared.messages import ClientEvent
from shared.metrics import count_refusal

QUERY_SECONDS = 5
NOTICE = "salas:notice"
"""Wraps a backend's event for a client with the flag `notices`, which could not tell it from its room's."""
_REFUSALS = {400: "bad_payload", 503: "overloaded"}
PROFILE_FLAG = "profile"
"""A user who connects with this flag has their nickname shown by history at once, not after a match."""


class _Paging(msgspec.Struct):
    cursor: str | None = None


async def list_rooms(connection: Connection, event: ClientEvent) -> None:
    """A callback gets the list too."""
    cursor = ""
    with contextlib.suppress(*PAYLOAD_ERRORS):
        cursor = msgspec.json.decode(event.payload, type=_Paging).cursor or ""
    await _answer(connection, event, "seats", {"cursor": cursor}, for_guest=b'{"items":[]}')


async def list_balances(connection: Connection, event: ClientEvent) -> None:
    await _answer(connection, event, "balances", {}, for_guest=b'{"items":{}}')


async def _answer(
    connection: Connection, event: ClientEvent, query: str, parameters: dict[str, str], for_guest: bytes
) -> None:
    body, game = for_guest, connection.cursor.game if connection.cursor else None
    try:
        if user := connection.client.user:
            charge_for_lookup(connection, game)
            body = await ask(connection, game, query, parameters | {"user": user})
    except Refusal as refusal:
        return connection.stream.refuse(refusal, event, game)
    connection.stream.send(event.name, msgspec.Raw(body))
    return connection.stream.acknowledge(event, b"[%b]" % body)


def charge_for_lookup(connection: Connection, game: GameDefinition | None) -> None:
    quota = connection.context.limits.room_lists
    if not quota.allows(connection.sender):
        raise _refusal(game, "event_rate")
    quota.charge(connection.sender)


async def ask(
    connection: Connection, game: GameDefinition | None, query: str, parameters: dict[str, str]
) -> bytes:
    """A matchmaker's answer. Raises a Refusal."""
    async with answered_in_time(game):
        document = await connection.context.bus.query(query, **parameters)
    if document.status != 200:
        raise _refusal(game, _REFUSALS.get(document.status, "unavailable"))
    return document.body


@contextlib.asynccontextmanager
async def answered_in_time(game: GameDefinition | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(QUERY_SECONDS):
            yield
    except TimeoutError:
        raise _refusal(game, "overloaded") from None


def _refusal(game: GameDefinition | None, code: str) -> Refusal:
    count_refusal(code)
    return game.refusal(code) if game else Refusal(ENGLISH[code], code)


def deliver(connection: Connection, notice: UserNotice) -> None:
    if notice.game:
        if notice.game in connection.namespace.games:
            connection.stream.send(notice.event, notice.payload)
    elif connection.client.wants_notices:
        connection.stream.send(NOTICE, {"event": notice.event, "payload": notice.payload})
    else:
        connection.stream.send(notice.event, notice.payload)


async def update_profile(connection: Connection) -> None:
    """If this fails, the user's next connection or next match brings the name up to date."""
    context, client = connection.context, connection.client
    if (
        client.name
        and "history" not in context.settings.disable
        and context.limits.renames.allows(connection.sender)
    ):
        context.limits.renames.charge(connection.sender)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(QUERY_SECONDS):
                await context.bus.query("rename", user=client.user, name=client.name)


async def expel(connection: Connection) -> None:
    """The user is banned. They give up the seat that they are in, and their next connection is refused."""
    connection.cancel_quick_match()
    connection.stream.refuse_with("banned")
    await connection.leave(connection.cursor, for_good=True)
    connection.stream.send("salas:left", {"reason": "banned"})
    connection.disconnect(discard_input=True)
