"""A player invites another. The invitation itself is a reserved seat in a room that gathers.

A matchmaker allows it first, and tells every gateway that the user may have one. So if this gateway dies
once the room is open, the user still finds it with their next connection.
"""

import asyncio
import contextlib

import msgspec

from salas.engine import absence, routing
from salas.engine.identity import public_id
from services.gateway.connection.connection import Connection
from services.gateway.connection.flows import account, join
from shared.accounts import Invited
from shared.api import Page
from shared.messages import ClientEvent, Decline, Send
from shared.metrics import count_refusal

LONGEST_MS = 31 * 86_400_000
"""A room in which nobody acts is closed by then."""


async def invite(
    connection: Connection, route: routing.Invite, event: ClientEvent, send: Send | None
) -> None:
    client, game, context = connection.client, route.game, connection.context
    if not client.user:
        raise game.refusal("unavailable")
    if client.user == route.user:
        raise game.bad_payload("`user` must be another player")
    lasts = min(max(game.away_ms or 0, absence.RESERVATION_MS), LONGEST_MS)
    # A repeat of a numbered request is free, so it must be one that tells the user nothing new.
    repeated = send and [client.user, send.client, send.number, game.name, route.mode, client.name]
    request = public_id(route.user, repr(repeated)) if repeated else context.config.new_id()
    address = (client.address or "") if context.settings.rate_limits else ""
    asked = {
        "sender": client.user,
        "address": address,
        "user": route.user,
        "lasts": str(lasts),
        "id": request,
    }
    if await account.ask(connection, game, "invite", asked) != b"true":
        count_refusal("invitation_rate")
        raise game.refusal("invitation_rate")
    await join.create_room(connection, game, ClientEvent(event.name, route.payload, event.ack), send)
    if cursor := connection.cursor:
        invited = Invited(game.name, cursor.room.code, route.mode or None, client.user, client.name)
        context.in_background(
            _announce(connection, asked | {"invited": msgspec.json.encode(invited).decode()})
        )


async def decline(connection: Connection, route: routing.Decline, event: ClientEvent) -> None:
    """The answer is the same whether or not there was such a room."""
    context, user = connection.context, connection.client.user
    account.charge_for_lookup(connection, route.game)
    if user:
        async with account.answered_in_time(route.game):
            await context.bus.query("declined", user=user, game=route.game.name, code=route.code)
            await context.bus.request(Decline(route.game.name, route.code, context.config.new_id(), 1, user))
    connection.stream.acknowledge(event)


async def tell_of_waiting(connection: Connection) -> None:
    """For a new connection. Those of its games are sent, the oldest first."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(account.QUERY_SECONDS):
            document = await connection.context.bus.query("invitations", user=connection.client.user)
        for invited in reversed(msgspec.json.decode(document.body, type=Page[Invited]).items):
            if invited.game in connection.namespace.games:
                connection.stream.send(routing.INVITED, invited)


async def _announce(connection: Connection, parameters: dict[str, str]) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(absence.RESERVATION_MS / 1000):
            await connection.context.bus.query("invited", **parameters)
