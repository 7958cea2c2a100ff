"""Bots: seats with no connection, and people's seats that are handed over. A timer asks for their moves."""

from typing import Any

import msgspec

from salas.engine import binary, seating, views
from salas.engine.encoding import PAYLOAD_ERRORS
from salas.engine.runner import RuleRunner, call_rule
from salas.room import Room, draft_of
from salas.values import Player, fold

TIMER = "salas:bot"
THINK_MS = 700


class Request(msgspec.Struct):
    level: str | None = None


def add(room: Room[Any], asker: Player, payload: bytes) -> None:
    """Seat a bot of the level asked for, or of the middle one. Only whoever has been here longest may ask."""
    draft = draft_of(room)
    game, bot = draft.game, draft.game.bot
    if bot is None or "bots" in draft.config.disabled:
        raise game.refusal("unavailable")
    if draft.room.paired or asker.id != draft.room.first_person:
        raise game.refusal("unavailable")
    try:
        request = msgspec.json.decode(payload, type=Request | None) or Request()
    except PAYLOAD_ERRORS as error:
        raise game.bad_payload(error) from None
    levels = {fold(level): level for level in bot.levels} | {"": bot.usual_level}
    if (level := levels.get(fold(request.level or ""))) is None:
        raise game.bad_payload(f"`level` is one of {', '.join(bot.levels)}")
    seat(room, level)
    seating.start_if(room, full=True)


def fill(room: Room[Any], asker: Player, payload: bytes) -> None:
    """Seat one bot, or as many as the table needs to start."""
    table = seating.table_of(room)
    for _ in range(max(1, table.least - 1) if table else 1):
        add(room, asker, payload)
    seating.start_if(room, full=False)


def seat(room: Room[Any], level: str = "", team: int | None = None) -> None:
    draft = draft_of(room)
    assert draft.game.bot
    level = level or draft.game.bot.usual_level
    seating.welcome(room, Player(f"bot-{draft.room.next_seat}", name="Bot", bot=level, team=team))


def play(runner: RuleRunner) -> None:
    for each in runner.room.seats:
        # It does not make a matched player's first move: without that, the match is to be called off.
        stands_in = each.player.id in runner.room.handed_over and not runner.room.is_unmoved(each.player.id)
        if not runner.closes and (each.player.bot or stands_in):
            play_for(runner, each.player)


def play_for(runner: RuleRunner, player: Player) -> None:
    """Give the bot this player's view, and nothing else, and apply the move that it returns."""
    if (bot := runner.game.bot) is None:
        return
    try:
        runner.before_rule(TIMER)
        view = views.of_game(runner.new_draft(), player)
        move = bot.play(view, player.bot or bot.usual_level, runner.config.random)
        if move is None:
            return
        rule, payload = runner.game.events[move.event], binary.encode(move.payload)
    except Exception as fault:
        runner.note_fault(TIMER, fault)
    else:
        runner.run_hook(move.event, call_rule, rule, player, payload)
