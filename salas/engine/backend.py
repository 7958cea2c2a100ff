"""What a studio's backend does to a room: it opens one with reserved seats, or sends it an event."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from salas.engine import seating
from salas.engine.definition import ServerRule
from salas.engine.runner import RuleRunner, decode_payload
from salas.room import Room, draft_of
from salas.values import Player

OPEN = "salas:open"


def open_room(runner: RuleRunner, players: Sequence[Player], options: bytes) -> None:
    """Seat players who have yet to connect, all or none. Raises a Refusal."""
    runner.run(OPEN, _seat_all, players, options)
    for player in players:
        if seated := runner.room.player(player.id):
            runner.note_presence(seated)


def _seat_all(room: Room[Any], players: Sequence[Player], options: bytes) -> None:
    draft = draft_of(room)
    game = draft.game
    if not game.seats_anyone:
        raise game.bad_payload(f"{game.name} has no `on_seat` and no `starts`, so it cannot reserve seats")
    if game.on_create:
        _call(room, game.on_create, options)
    elif options != b"{}":
        raise game.bad_payload(f"{game.name} takes no options")
    draft.room.unarrived = tuple(player.id for player in players)
    for player in players:
        seating.welcome(room, replace(player, away=True))
    seating.start_if(room, full=False)


def handle_event(runner: RuleRunner, event: str, payload: bytes) -> None:
    """Raises a Refusal."""
    runner.run(event, _call, runner.game.server_events[event], payload)


def _call(room: Room[Any], rule: ServerRule, payload: bytes) -> None:
    rule.function(room, *([decode_payload(room, rule.decode, payload)] if rule.decode else []))
