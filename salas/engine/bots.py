"""Bots: seats with no connection, and people's seats that are handed over. A timer asks for their moves.

A bot that thinks as a task is given a copy of the room, in which to render its view. Its move counts only if
that view has stayed the same, apart from the passing of time.
"""

from hashlib import sha256
from typing import Any

import msgspec
from msgspec.structs import replace

from salas.engine import binary, seating, versions, views
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.encoding import PAYLOAD_ERRORS
from salas.engine.runner import RuleRunner, call_rule
from salas.engine.state import RoomState, Task
from salas.room import Room, draft_of
from salas.values import Player, fold

TIMER = "salas:bot"
THINK_MS = 700
AFTER_FAILURE_MS = 3000
"""A bot whose task has failed is asked again. Load can cause that, so it is not held against the room."""
_LATE = "late-"
"""Begins the id of a task that moves for a person whose time has run out."""


class Request(msgspec.Struct):
    level: str | None = None


class Question(msgspec.Struct):
    """The payload of a bot's task."""

    code: str
    now: int
    room: RoomState
    player: Player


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
    if bot.task:
        runner.run_hook(TIMER, _ask, player)
        return
    try:
        runner.before_rule(TIMER)
        move = _choose(runner, player)
    except Exception as fault:
        runner.note_fault(TIMER, fault)
    else:
        _make(runner, player, move)


def think(game: GameDefinition, config: EngineConfig, payload: bytes) -> tuple[str, bytes] | None:
    """The bot's task."""
    question = msgspec.msgpack.decode(payload, type=Question)
    if not versions.is_current(game, question.room):
        versions.upgrade(game, question.room)
    return _choose(RuleRunner(game, question.code, question.room, question.now, config, []), question.player)


def take_move(runner: RuleRunner, player_id: str, task_id: str, result: bytes) -> None:
    """The result of a bot's task. If its view has changed, the timer will ask it again."""
    room = runner.room
    if (player := room.player(player_id)) is None:
        return
    try:
        runner.before_rule(TIMER)
        is_current = task_id.endswith(_digest(runner.new_draft(), player))
        move = msgspec.msgpack.decode(result, type=tuple[str, bytes] | None)
    except Exception as fault:
        runner.note_fault(TIMER, fault)
        return
    if not is_current:
        room.timers.setdefault(TIMER, runner.now)
    elif player.bot or player_id in room.handed_over or task_id.startswith(_LATE):
        _make(runner, player, move)


def _choose(runner: RuleRunner, player: Player) -> tuple[str, bytes] | None:
    bot = runner.game.bot
    assert bot
    view = views.of_game(runner.new_draft(), player)
    if (move := bot.play(view, player.bot or bot.usual_level, runner.config.random)) is None:
        return None
    if move.event not in runner.game.events:
        raise KeyError(move.event)
    return move.event, binary.encode(move.payload)


def _make(runner: RuleRunner, player: Player, move: tuple[str, bytes] | None) -> None:
    if move and (rule := runner.game.events.get(move[0])):
        runner.run_hook(move[0], call_rule, rule, player, move[1])


def _ask(room: Room[Any], player: Player) -> None:
    draft, entry, digest = draft_of(room), f"{TIMER}/{player.id}", _digest(room, player)
    if not draft.room.tasks.get(entry, "").endswith(digest):
        kind = "" if player.bot or player.id in draft.room.handed_over else _LATE
        question = Question(draft.code, draft.now, draft.room, player)
        draft.start_task(
            entry, Task(kind + draft.config.new_id() + digest, TIMER, msgspec.msgpack.encode(question))
        )


def _digest(room: Room[Any], player: Player) -> str:
    """Of the player's view, with every clock at 0."""
    draft = draft_of(room)
    timeless = replace(
        draft, now=0, revision=0, room=replace(draft.room, timers=dict.fromkeys(draft.room.timers, 0))
    )
    return sha256(binary.encode(views.of_game(Room(timeless), player))).hexdigest()[:16]
