"""Quick match: hold a ticket until the matchmaker gives it a table, and then join the room that it names.

The wait runs beside the connection's operations, so that the client can cancel it or join another room. The
matchmaker says at once when a table is made. The polls keep the ticket alive, and repair a lost message.
"""

import asyncio
import contextlib
import time
from functools import partial

from msgspec.structs import replace

from salas import Refusal
from salas.engine import play
from salas.engine.definition import GameDefinition
from salas.engine.routing import QuickMatch
from services.gateway import metrics
from services.gateway.bus.client import BusClient
from services.gateway.connection.connection import Connection, Search
from services.gateway.connection.flows import join
from services.gateway.connection.stream import NO_EVENT
from shared.messages import ClientEvent, Pairing, Refused, Ticket

SHORTEST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.3, 5
"""Between these, polls are a quarter of the ticket's age apart, so that a long queue is a quiet one."""
CANCEL_SECONDS = 5
"""A cancellation is repeated for this long. A ticket that is not polled soon lapses anyway."""


async def start(connection: Connection, wanted: QuickMatch) -> None:
    join.charge_for_new_room(connection, wanted.game)
    if connection.cursor:
        # Now, and not when a rival turns up, by which time a match may be under way here.
        await join.leave_room(connection, for_good=False)
    _queue(connection, Search(wanted, connection.context.now()))


def queue_again(connection: Connection, game: GameDefinition) -> None:
    """The match was called off. The player keeps their time of arrival, and so their place."""
    metrics.MATCHMAKING.labels(game.name, "quick", "no_show").inc()
    if connection.search and connection.search.wanted.game is game:
        _queue(connection, connection.search)
    elif len(game.modes) == 1:
        # The client has changed gateway since it asked.
        _queue(
            connection, Search(QuickMatch(game, next(iter(game.modes.values()))), connection.context.now())
        )
    else:
        connection.stream.send("salas:cancelled")


def cancel(connection: Connection) -> None:
    connection.cancel_quick_match()
    connection.stream.send("salas:cancelled")


def _queue(connection: Connection, search: Search) -> None:
    connection.cancel_quick_match()
    if not connection.closed:
        connection.stream.send("salas:queued", search.wanted.description)
        connection.search = search
        connection.quick_match = asyncio.create_task(_wait_for_table(connection, search))


async def _wait_for_table(connection: Connection, search: Search) -> None:
    context, client, wanted, game = connection.context, connection.client, search.wanted, search.wanted.game
    name, holder = context.random.randbytes(9).hex(), client.user or connection.player.id
    ticket = Ticket(0, game.name, client.test, name, holder, client.user, time.time(), mode=wanted.mode.name)
    ticket.party, ticket.party_size = wanted.party, wanted.party_size
    ticket.waited_ms = round((context.now() - search.since) * 1000)
    offer = asyncio.get_running_loop().call_later(
        context.settings.bot_offer_seconds, _offer_bot, connection, game
    )
    started = context.now()
    try:
        pairing = await _poll(context.bus, ticket)
    except asyncio.CancelledError:
        metrics.MATCHMAKING.labels(game.name, "quick", "cancelled").inc()
        context.in_background(_withdraw(context.bus, ticket))
        raise
    finally:
        offer.cancel()

    if pairing.status == "paired":
        wait = connection.quick_match
        connection.schedule(partial(_take_seat, game=game, pairing=pairing, wait=wait, started=started))
        return
    metrics.MATCHMAKING.labels(game.name, "quick", "none" if pairing.refusal else "replaced").inc()
    connection.quick_match = None
    if pairing.refusal:
        connection.stream.refuse(game.refusal(pairing.refusal), NO_EVENT, game)
    connection.stream.send("salas:cancelled")


async def _poll(bus: BusClient, ticket: Ticket) -> Pairing:
    """Until the ticket is no longer waiting."""
    now = asyncio.get_running_loop().time
    started = now()
    with bus.expecting(ticket.ticket) as news:
        while not news.done():
            pause = min(max((now() - started) / 4, SHORTEST_POLL_SECONDS), LONGEST_POLL_SECONDS)
            ticket.interval_ms = round(pause * 1000)
            pairing = await bus.ask(ticket)
            assert isinstance(pairing, Pairing)
            if pairing.status != "waiting":
                return pairing
            ticket.rating = pairing.rating
            await asyncio.wait([news], timeout=min(pause, (pairing.retry_ms or ticket.interval_ms) / 1000))
        return news.result()


def _offer_bot(connection: Connection, game: GameDefinition) -> None:
    if game.bot and game.offers("bots", connection.context.config.disabled):
        connection.stream.send("salas:bot-offer", {"game": game.name, "levels": game.bot.levels})


async def _take_seat(
    connection: Connection,
    game: GameDefinition,
    pairing: Pairing,
    wait: asyncio.Task[None] | None,
    started: float,
) -> None:
    if connection.quick_match is not wait:
        return  # It was cancelled while this operation waited for its turn.
    connection.quick_match = None
    event = ClientEvent(play.MATCHED, pairing.placement, None)
    answer = await join.request_seat(connection, game, pairing.code, event, "any")
    metrics.MATCHMAKING.labels(game.name, "quick", "none" if isinstance(answer, Refused) else "seated").inc()
    metrics.MATCHMAKING_WAIT.labels(game.name, "quick").observe(connection.context.now() - started)
    if isinstance(answer, Refused):
        connection.stream.refuse(Refusal(answer.message, answer.code), event, game)
        connection.stream.send("salas:cancelled")


async def _withdraw(bus: BusClient, ticket: Ticket) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(CANCEL_SECONDS):
            await bus.ask(replace(ticket, cancel=True))
