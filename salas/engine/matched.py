"""A room that quick match fills. If someone never comes or moves, it is called off at no cost."""

from typing import Any

import msgspec
from msgspec.structs import replace

from salas.engine import bots, seating
from salas.engine.matching import Placement
from salas.engine.runner import RuleRunner
from salas.engine.state import FIRST_MOVE_TIMER, Matched, RoomState
from salas.room import Room, draft_of
from salas.values import Player

NO_SHOW_TIMER = "salas:no-show"
NO_SHOW_MS = 8000
CALLED_OFF = ("no_show", "no_first_move")
"""Those who are dismissed for these reasons return to the queue."""
EARLY_MS = 60_000
"""For this long, someone who leaves without having moved calls off a match of a game with `starts`."""

_decode_placement = msgspec.json.Decoder(Placement | None).decode


def is_gathering(room: RoomState) -> bool:
    """Such a room keeps its seats for those who were matched."""
    return NO_SHOW_TIMER in room.timers


def seat(room: Room[Any], player: Player, payload: bytes) -> None:
    draft, placement = draft_of(room), _decode_placement(payload) or Placement()
    state, mode = draft.room, draft.game.modes.get(placement.mode)
    if not state.exists:
        state.timers[NO_SHOW_TIMER] = draft.now + NO_SHOW_MS
    state.paired = state.public = True
    state.matched = Matched(placement.mode, placement.people + len(placement.bots))
    seating.welcome(room, replace(player, team=placement.team))
    people = [each.id for each in room.players.values() if not each.bot]
    if len(people) < placement.people:
        return
    state.timers.pop(NO_SHOW_TIMER, None)
    wait = mode.first_move_ms if mode else 0
    early_until = draft.now + (wait or (EARLY_MS if draft.game.table else 0))
    state.matched = Matched(placement.mode, state.matched.size, tuple(people), early_until, wait)
    if wait:
        state.timers[FIRST_MOVE_TIMER] = early_until
    for team in placement.bots:
        bots.seat(room, team=team)
    seating.start_if(room, full=False)


def call_off_if_short(runner: RuleRunner) -> None:
    """Someone has left before the match began."""
    room = runner.room
    size = room.matched.size if room.matched else 2
    if room.paired and not is_gathering(room) and sum(not seat.spectator for seat in room.seats) < size:
        runner.close("no_show", "called_off")


def call_off_if_late(runner: RuleRunner) -> None:
    """In a game with turns, only someone who is on turn can be late."""
    if (room := runner.room).matched:
        call_off_if_unmoved(runner, room.turns.active if room.turns else room.matched.unmoved)


def call_off_if_unmoved(runner: RuleRunner, players: tuple[str, ...]) -> bool:
    """These players' time is up."""
    room = runner.room
    if idle := [s.number for s in room.seats if s.player.id in players and room.is_unmoved(s.player.id)]:
        runner.close("no_first_move", "called_off", idle)
    return bool(idle)
