"""Bots: seats with no connection, which a timer asks for their move."""

from typing import Any

import msgspec

from salas.engine import views
from salas.engine.definition import PAYLOAD_ERRORS
from salas.engine.runner import RuleRunner, bad_payload
from salas.engine.state import Seat
from salas.room import Room
from salas.values import Player

TIMER = "salas:bot"
THINK_MS = 700


class Request(msgspec.Struct):
    level: str | None = None


def add(room: Room[Any], asker: Player, payload: bytes) -> None:
    """Seat a bot of the level asked for, or of the middle one. Only whoever has been here longest may ask."""
    game, table = room._runner.game, room._table
    bot, seat_hook = game._hooks.bot, game._hooks.seat
    if bot is None or seat_hook is None or "bots" in room._runner.config.disabled:
        raise game.refusal("unavailable")
    if table.paired or asker.id != next(iter(room.players)):
        raise game.refusal("unavailable")
    try:
        request = msgspec.json.decode(payload, type=Request | None) or Request()
    except PAYLOAD_ERRORS as error:
        raise bad_payload(game, error) from None
    level = (request.level or "").strip().lower() or bot.levels[len(bot.levels) // 2]
    if level not in bot.levels:
        raise bad_payload(game, ValueError(f"`level` is one of {', '.join(bot.levels)}"))
    player = Player(f"bot-{table.next_seat}", name="Bot", bot=level)
    table.seats += (Seat(table.next_seat, player),)
    table.next_seat += 1
    seat_hook(room, player)


def play(runner: RuleRunner) -> None:
    """Give each bot its view, and nothing else, and apply the move that it returns."""
    bot = runner.game._hooks.bot
    for seat in runner.table.seats:
        if bot is None or not seat.player.bot:
            continue
        try:
            move = bot.play(views.of_game(Room(runner), seat.player), seat.player.bot, runner.config.random)
            if move is None:
                continue
            rule, payload = runner.game._events[move.event], msgspec.json.encode(move.payload)
        except Exception as fault:
            runner.faults.append(fault)
        else:
            runner.notify(runner.call, rule, seat.player, payload)
