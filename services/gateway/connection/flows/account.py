"""The flows that concern a connection's user rather than its room."""

import asyncio
import contextlib

import msgspec

from salas.engine import routing
from salas.engine.encoding import PAYLOAD_ERRORS
from services.gateway.connection.connection import Connection
from shared.messages import ClientEvent

LIST_SECONDS = 5
RENAME_SECONDS = 5
PROFILE_FLAG = "profile"
"""A user who connects with this flag has their nickname shown by history at once, not after a match."""


class _Paging(msgspec.Struct):
    cursor: str | None = None


async def list_rooms(connection: Connection, event: ClientEvent) -> None:
    """A callback gets the list too."""
    context, client, body = connection.context, connection.client, b'{"items":[]}'
    if client.user:
        if not context.limits.room_lists.allows(connection.sender):
            return connection.stream.refuse_with("event_rate", event)
        context.limits.room_lists.charge(connection.sender)
        cursor = ""
        with contextlib.suppress(*PAYLOAD_ERRORS):
            cursor = msgspec.json.decode(event.payload, type=_Paging).cursor or ""
        try:
            async with asyncio.timeout(LIST_SECONDS):
                document = await context.bus.query("seats", user=client.user, cursor=cursor)
            if document.status != 200:
                return connection.stream.refuse_with("bad_payload", event)
            body = document.body
        except TimeoutError:
            return connection.stream.refuse_with("overloaded", event)
    connection.stream.send(routing.ROOMS, msgspec.Raw(body))
    return connection.stream.acknowledge(event, b"[%b]" % body)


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
            async with asyncio.timeout(RENAME_SECONDS):
                await context.bus.query("rename", user=client.user, name=client.name)


async def expel(connection: Connection) -> None:
    """The user is banned. They give up the seat that they are in, and their next connection is refused."""
    connection.cancel_quick_match()
    connection.stream.refuse_with("banned")
    await connection.leave(connection.cursor, for_good=True)
    connection.stream.send("salas:left", {"reason": "banned"})
    connection.disconnect(discard_input=True)
