"""A studio's own game. Each player is a client of the library, whose moves the game's bot chooses."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cache, partial
from time import monotonic
from typing import Any, get_type_hints

import msgspec

from salas import Move
from salas.engine import binary
from salas.engine.definition import GameDefinition, parameter_schema
from salas.game import definition_of
from salas_cli.loadtest.context import LoadContext
from salas_cli.loadtest.fault import Fault, Kind
from salas_client import Client, Interrupted, Refusal, Room, Status
from shared import catalogue

ENDINGS_BY_RULES = ("room_closed", "removed")

_random = random.Random()


@cache
def load(source: str) -> GameDefinition:
    return definition_of(catalogue.load_one(source))


def name_games(typed: dict[str, int]) -> tuple[dict[str, int], dict[str, str]]:
    """The weights with each file or module under its game's name, and those sources by name."""
    names = {source: load(source).name for source in typed if "." in source}
    for source, name in names.items():
        if load(source).bot is None:
            raise ValueError(f"{name} has no bot to play it: add one with @game.bot")
    weights = {names.get(game, game): weight for game, weight in typed.items()}
    return weights, {name: source for source, name in names.items()}


async def probe(context: LoadContext, url: str, source: str) -> None:
    """Raises a Fault unless the server has the game."""
    game = load(source)
    async with context.new_library_client(game.namespace, url) as client, _answered(context, "the server"):
        try:
            await client.resume(game.name, "")
        except Refusal as refusal:
            # Any other refusal of this request means that the name is known, and it opens no room.
            if "`game` is one of" in refusal.message or client.refusal:
                raise Fault("refused", f"it does not serve {game.name}") from None


async def play(context: LoadContext, source: str) -> None:
    """One match: at a private table, by quick match, or else against the server's own bot."""
    game = load(source)
    table = game.table or next((mode.table for mode in game.modes.values()), None)
    async with AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(_player(context, game))
            for _ in range(table.least if table else 1)
        ]
        await context.proceed()
        if game.table and not (game.modes and random.random() < context.plan.matchmade):
            with context.timed("seating"):
                async with _answered(context, "seating"):
                    await _fill_table(game, clients)
        players = [asyncio.create_task(_play_seat(context, game, each, bool(table))) for each in clients]
        try:
            await asyncio.gather(*players)
        finally:
            for player in players:
                player.cancel()


@asynccontextmanager
async def _answered(context: LoadContext, what: str) -> AsyncIterator[None]:
    """Turns a refusal, or a wait that is too long, into the tester's fault."""
    try:
        async with asyncio.timeout(context.plan.patience):
            yield
    except TimeoutError:
        raise Fault("no_answer", f"no answer to {what} in {context.plan.patience:g} s") from None
    except (Refusal, Interrupted) as error:
        raise Fault("refused", f"{what}: {error}") from None


@asynccontextmanager
async def _player(context: LoadContext, game: GameDefinition) -> AsyncIterator[Client]:
    async with context.new_library_client(game.namespace) as client:
        with context.timed("connect"):
            async with _answered(context, "connecting"):
                await client.ready()
        context.players += 1
        client.on_status(partial(_time_recovery, context, []))
        try:
            yield client
        finally:
            context.players -= 1
            with suppress(Fault):
                async with _answered(context, "leaving"):
                    if client.room:
                        await client.room.leave()


def _time_recovery(context: LoadContext, drops: list[float], status: Status) -> None:
    if status in ("connecting", "reconnecting", "stalled"):
        drops.append(monotonic())
    elif status == "online" and drops:
        context.record("recovery", monotonic() - drops[0])
        drops.clear()


async def _fill_table(game: GameDefinition, clients: list[Client]) -> None:
    host, *guests = clients
    room = await host.create(game.name)
    for guest in guests:
        await guest.join(game.name, room.code)
    if game.table and len(clients) < game.table.most:
        await room.send("salas:start")


async def _find_room(context: LoadContext, game: GameDefinition, client: Client, has_table: bool) -> Room:
    """There is no limit, since only the game knows how long its players may have to wait."""
    start = monotonic()
    try:
        room = await (client.quick_match(game.name) if has_table else client.play_bot(game.name))
    except (Refusal, Interrupted) as error:
        raise Fault("refused", f"matchmaking: {error}") from None
    if has_table:
        context.record("matchmaking", monotonic() - start)
    return room


async def _play_seat(context: LoadContext, game: GameDefinition, client: Client, has_table: bool) -> None:
    room = client.room or await _find_room(context, game, client, has_table)
    async for view in room.views():
        if view["phase"] == game.phases[-1]:
            return
        if _choose(game, view):
            await context.think()
            if context.draws_reconnect():
                with context.awaiting("recovery"):
                    async with _answered(context, "a recovery"):
                        client.reconnect()
                        await client.ready()
            await _move(context, game, room)
    if room.ended not in ENDINGS_BY_RULES:
        kind: Kind = "not_recovered" if room.ended in ("seat_lost", "no_room") else "refused"
        raise Fault(kind, f"a seat ended: {room.ended}")


async def _move(context: LoadContext, game: GameDefinition, room: Room) -> None:
    view = room.view
    if room.ended or view["phase"] == game.phases[-1] or (move := _choose(game, view)) is None:
        return
    context.count_sent(game.name, move.event)
    with context.timed("move"):
        async with _answered(context, f"the bot's {move.event}"):
            try:
                await room.send(move.event, binary.decode(binary.encode(move.payload)))
            except (Refusal, Interrupted):
                # Otherwise a timer or another player came first.
                if room.view == view and not room.ended:
                    raise
            else:
                context.count_confirmed(game.name, move.event)


def _choose(game: GameDefinition, view: Any) -> Move | None:
    assert game.bot
    try:
        state = msgspec.convert(view["state"], _view_type(game), strict=False, str_keys=True)
        return game.bot.play(state, game.bot.usual_level, _random)
    except Exception as error:
        raise Fault("wrong_answer", f"the bot could not play from its view: {error!r}") from None


@cache
def _view_type(game: GameDefinition) -> Any:
    """On the server the bot is handed what the view returned, so the JSON is turned back into that."""
    assert game.bot
    taken = parameter_schema(game.bot.play, 0)
    return (
        get_type_hints(game.hooks.view).get("return", Any) if taken is object and game.hooks.view else taken
    )
