"""Bots: seats with no connection, which a timer asks for their move."""

from typing import Any

import msgspec

from salas.engine import binary, views
from salas.engine.encoding import PAYLOAD_ERRORS
from salas.engine.runner import RuleRunner, call_rule
from salas.room import Room, draft_of
from salas.values import Player

TIMER = "salas:bot"
THINK_MS = 700


class Request(msgspec.Struct):
    level: str | None = None


def add(room: Room[Any], asker: Player, payload: bytes) -> None:
    """Seat a bot of the level asked for, or of the middle one. Only whoever has been here longest may ask."""
    draft = draft_of(room)
    game, bot, seat_hook = draft.game, draft.game.bot, draft.game.hooks.seat
    if bot is None or seat_hook is None or "bots" in draft.config.disabled:
        raise game.refusal("unavailable")
    if draft.room.paired or asker.id != next(iter(room.players)):
        raise game.refusal("unavailable")
    try:
        request = msgspec.json.decode(payload, type=Request | None) or Request()
    except PAYLOAD_ERRORS as error:
        raise game.bad_payload(error) from None
    level = (request.level or "").strip().lower() or bot.levels[len(bot.levels) // 2]
    if level not in bot.levels:
        raise game.bad_payload(f"`level` is one of {', '.join(bot.levels)}")
    player = Player(f"bot-{draft.room.next_seat}", name="Bot", bot=level)
    draft.room.add_seat(player)
    seat_hook(room, player)


def play(runner: RuleRunner) -> None:
    """Give each bot its view, and nothing else, and apply the move that it returns."""
    bot = runner.game.bot
    for seat in runner.room.seats:
        if bot is None or not seat.player.bot:
            continue
        try:
            runner.before_rule(TIMER)
            view = views.of_game(runner.new_draft(), seat.player)
            move = bot.play(view, seat.player.bot, runner.config.random)
            if move is None:
                continue
            rule, payload = runner.game.events[move.event], binary.encode(move.payload)
        except Exception as fault:
            runner.note_fault(TIMER, fault)
        else:
            runner.run_hook(move.event, call_rule, rule, seat.player, payload)
