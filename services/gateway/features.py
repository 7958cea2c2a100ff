"""The `salas:*` events that lead into a room of the game they name: quick match, a bot, spectating."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import msgspec
from msgspec.structs import replace

from salas import Game, Refusal
from salas.engine import play
from salas.engine.definition import PAYLOAD_ERRORS
from salas.engine.state import Feature
from salas.refusal import ENGLISH
from services.gateway import entering, metrics
from services.gateway.connection import Connection
from shared.messages import ClientEvent, Pairing, Seated, Ticket

POLL_SECONDS = 0.3
CANCEL_SECONDS = 5
"""A cancellation is repeated for this long. A ticket that is not polled soon lapses anyway."""

NULL = msgspec.Raw(b"null")

Handler = Callable[[Connection, ClientEvent], Coroutine[Any, Any, None]]


class Choice(msgspec.Struct):
    game: str
    code: msgspec.Raw = NULL


def _feature(
    name: Feature, offered: Callable[[Game[Any]], object]
) -> Callable[[Callable[[Connection, Game[Any], Choice, ClientEvent], Awaitable[None]]], Handler]:
    """Read the game out of the payload, and refuse unless both it and the operator allow the feature."""

    def wrap(operation: Callable[[Connection, Game[Any], Choice, ClientEvent], Awaitable[None]]) -> Handler:
        async def handle(connection: Connection, action: ClientEvent) -> None:
            games, game = connection.registry.catalogue.games, None
            try:
                try:
                    choice = msgspec.json.decode(action.payload, type=Choice)
                    game = games[choice.game.strip().lower()]
                except (*PAYLOAD_ERRORS, KeyError):
                    why = f"{ENGLISH['bad_payload']}: `game` is one of {', '.join(games)}"
                    raise Refusal(why, "bad_payload") from None
                if name in connection.registry.settings.disable or not offered(game):
                    raise game.refusal("unavailable")
                await operation(connection, game, choice, action)
            except Refusal as refusal:
                connection.stream.refuse(refusal, action, game)

        return handle

    return wrap


@_feature("spectators", lambda game: game._hooks.spectators)
async def watch(connection: Connection, game: Game[Any], choice: Choice, action: ClientEvent) -> None:
    code = entering.read_code(connection, game, game._read_code, bytes(choice.code))
    await entering.join(connection, game, code, action, may_create=False)


@_feature("bots", lambda game: game._hooks.bot)
async def play_bot(connection: Connection, game: Game[Any], _choice: Choice, action: ClientEvent) -> None:
    await entering.create(connection, game, action)


@_feature("quick_match", lambda game: game._hooks.quick_match)
async def quick_match(connection: Connection, game: Game[Any], _choice: Choice, action: ClientEvent) -> None:
    if obstacle := entering.obstacle_to_new_room(connection):
        raise entering.counted(game, obstacle)
    connection.registry.limits.creations.charge(connection.visitor.address)
    if connection.cursor:
        # Now, and not when a rival turns up, by which time a match may be under way here.
        await entering.leave(connection, action)
    join_queue(connection, game)


async def cancel(connection: Connection, _action: ClientEvent) -> None:
    connection.cancel_ticket()
    connection.stream.tell("salas:cancelled")


def join_queue(connection: Connection, game: Game[Any]) -> None:
    connection.cancel_ticket()
    if not connection.closed:
        connection.stream.tell("salas:queued", {"game": game.name})
        connection.ticket = asyncio.create_task(_wait_for_rival(connection, game))


async def _wait_for_rival(connection: Connection, game: Game[Any]) -> None:
    registry, visitor, started = connection.registry, connection.visitor, connection.registry.now()
    holder = visitor.user or connection.player.id
    ticket = Ticket(
        0, game.name, visitor.test, registry.random.randbytes(9).hex(), holder, visitor.user, time.time()
    )
    bot = None if "bots" in registry.settings.disable else game._hooks.bot
    try:
        while isinstance(pairing := await registry.ask(ticket), Pairing) and pairing.status == "waiting":
            if bot and registry.now() - started >= registry.settings.bot_offer_seconds:
                connection.stream.tell("salas:bot-offer", {"game": game.name, "levels": bot.levels})
                bot = None
            await asyncio.sleep(POLL_SECONDS)
    except asyncio.CancelledError:
        metrics.MATCHMAKING.labels(game.name, "quick", "cancelled").inc()
        registry.in_background(_withdraw(connection, ticket))
        raise
    if not isinstance(pairing, Pairing) or pairing.status != "paired":
        metrics.MATCHMAKING.labels(game.name, "quick", "replaced").inc()
        connection.ticket = None
        connection.stream.tell("salas:cancelled")
        return

    this_wait, code = connection.ticket, pairing.code

    async def take_seat(connection: Connection) -> None:
        if connection.ticket is not this_wait:
            return
        connection.ticket = None
        action = ClientEvent(play.MATCHED, b"null", None)
        answer = await entering.enter(connection, game, code, action, "any")
        metrics.MATCHMAKING.labels(
            game.name, "quick", "seated" if isinstance(answer, Seated) else "none"
        ).inc()
        metrics.MATCHMAKING_WAIT.labels(game.name, "quick").observe(registry.now() - started)
        try:
            entering.raise_refusal(answer)
        except Refusal as refusal:
            connection.stream.refuse(refusal, action, game)
            connection.stream.tell("salas:cancelled")

    connection.schedule(take_seat)


async def _withdraw(connection: Connection, ticket: Ticket) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(CANCEL_SECONDS):
            await connection.registry.ask(replace(ticket, cancel=True))


HANDLERS: dict[str, Handler] = {
    "salas:quick-match": quick_match,
    "salas:cancel": cancel,
    "salas:leave": entering.leave,
    play.PLAY_BOT: play_bot,
    play.WATCH: watch,
}
