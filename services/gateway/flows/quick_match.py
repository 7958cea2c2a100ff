"""Quick match: hold a ticket until the matchmaker pairs it, and then join the room that it names.

The wait runs beside the connection's operations, so that the client can cancel it or join another room.
"""

import asyncio
import contextlib
import time
from functools import partial

from msgspec.structs import replace

from salas import Refusal
from salas.engine import play
from salas.engine.definition import GameDefinition
from services.gateway import metrics
from services.gateway.bus_client import BusClient
from services.gateway.connection import Connection
from services.gateway.flows import join
from shared.messages import ClientEvent, Pairing, Refused, Ticket

POLL_SECONDS = 0.3
CANCEL_SECONDS = 5
"""A cancellation is repeated for this long. A ticket that is not polled soon lapses anyway."""


async def start(connection: Connection, game: GameDefinition) -> None:
    join.charge_for_new_room(connection, game)
    if connection.cursor:
        # Now, and not when a rival turns up, by which time a match may be under way here.
        await join.leave_room(connection, for_good=False)
    _queue(connection, game)


def queue_again(connection: Connection, game: GameDefinition) -> None:
    """The rival did not arrive, or left before the match began."""
    metrics.MATCHMAKING.labels(game.name, "quick", "no_show").inc()
    _queue(connection, game)


def cancel(connection: Connection) -> None:
    connection.cancel_quick_match()
    connection.stream.send("salas:cancelled")


def _queue(connection: Connection, game: GameDefinition) -> None:
    connection.cancel_quick_match()
    if not connection.closed:
        connection.stream.send("salas:queued", {"game": game.name})
        connection.quick_match = asyncio.create_task(_wait_for_rival(connection, game))


async def _wait_for_rival(connection: Connection, game: GameDefinition) -> None:
    context, client, started = connection.context, connection.client, connection.context.now()
    holder = client.user or connection.player.id
    ticket = Ticket(
        0, game.name, client.test, context.random.randbytes(9).hex(), holder, client.user, time.time()
    )
    bot_to_offer = game.bot if game.offers("bots", context.config.disabled) else None
    try:
        while isinstance(pairing := await context.bus.ask(ticket), Pairing) and pairing.status == "waiting":
            if bot_to_offer and context.now() - started >= context.settings.bot_offer_seconds:
                connection.stream.send("salas:bot-offer", {"game": game.name, "levels": bot_to_offer.levels})
                bot_to_offer = None
            await asyncio.sleep(POLL_SECONDS)
    except asyncio.CancelledError:
        metrics.MATCHMAKING.labels(game.name, "quick", "cancelled").inc()
        context.in_background(_withdraw(context.bus, ticket))
        raise

    if isinstance(pairing, Pairing) and pairing.status == "paired":
        wait = connection.quick_match
        connection.schedule(partial(_take_seat, game=game, code=pairing.code, wait=wait, started=started))
    else:
        metrics.MATCHMAKING.labels(game.name, "quick", "replaced").inc()
        connection.quick_match = None
        connection.stream.send("salas:cancelled")


async def _take_seat(
    connection: Connection, game: GameDefinition, code: str, wait: asyncio.Task[None] | None, started: float
) -> None:
    if connection.quick_match is not wait:
        return  # It was cancelled while this operation waited for its turn.
    connection.quick_match = None
    event = ClientEvent(play.MATCHED, b"null", None)
    answer = await join.request_seat(connection, game, code, event, "any")
    metrics.MATCHMAKING.labels(game.name, "quick", "none" if isinstance(answer, Refused) else "seated").inc()
    metrics.MATCHMAKING_WAIT.labels(game.name, "quick").observe(connection.context.now() - started)
    if isinstance(answer, Refused):
        connection.stream.refuse(Refusal(answer.message, answer.code), event, game)
        connection.stream.send("salas:cancelled")


async def _withdraw(bus: BusClient, ticket: Ticket) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(CANCEL_SECONDS):
            await bus.ask(replace(ticket, cancel=True))
