"""`salas:view`: the room as one of its members may know it."""

from typing import Any

from salas.engine.encoding import event_text
from salas.engine.runner import RuleRunner
from salas.engine.state import Seat, ServerEvent
from salas.room import Room, draft_of
from salas.values import Player

EVENT = "salas:view"
FLAG = "views"
"""A client that connects with this flag is sent its view after every change."""
_TEXT_START = event_text(EVENT)[:-1]


def of_game(room: Room[Any], player: Player | None) -> object:
    view = draft_of(room).game.hooks.view
    return view(room, player) if view else None


def of_room(room: Room[Any], seat: Seat | None) -> dict[str, object]:
    """The view for a seat. With no seat, it holds only what is public."""
    draft = draft_of(room)
    playing = seat.player if seat and not seat.spectator else None
    return {
        "game": draft.game.name,
        "code": room.code,
        "phase": room.phase,
        "you": playing.id if playing else None,
        "players": [
            {"id": p.id, "name": p.name, "user": p.user or None, "away": p.away, "bot": p.bot or None}
            for p in room.players.values()
        ],
        "spectators": sum(other.spectator for other in draft.room.seats),
        "rematch": [player_id for player_id, agreed in draft.room.rematch.items() if agreed],
        "state": of_game(room, playing),
    }


def push(runner: RuleRunner, seats: list[Seat]) -> None:
    """Send one view to seats that all see the same, unless they have just been sent it."""
    try:
        runner.before_rule(EVENT)
        text = event_text(EVENT, of_room(runner.new_draft(), seats[0]))
    except Exception as fault:
        runner.note_fault(EVENT, fault)
        return
    latest = {
        event.to[0]: event.text for event in runner.events if event.to and event.text.startswith(_TEXT_START)
    }
    if audience := [seat.number for seat in seats if latest.get(seat.number) != text]:
        runner.events.append(ServerEvent(audience, text))


def on_request(room: Room[Any], player: Player, _payload: bytes) -> None:
    """A client that has lost its memory, as on a reload, gets its view and then the pinned events."""
    seat = next(seat for seat in draft_of(room).room.seats if seat.player.id == player.id)
    room.send(player.id, EVENT, of_room(room, seat))
    room.send_pinned(player.id)
