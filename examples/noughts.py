"""Noughts and crosses by correspondence: a backend opens the room, and a turn may take days."""

import math
from typing import Annotated

from msgspec import Meta, Struct

import salas
from salas import Player, Refusal

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
DAY = 86_400


class Options(Struct):
    days: Annotated[float, Meta(gt=0, le=30)] = 3


class State(Struct):
    days: float = 0
    players: list[str] = []
    marks: dict[int, str] = {}
    """Who has each square."""


Room = salas.Room[State]
game = salas.Game("noughts", State, away_seconds=math.inf)


@game.on_create
def create(room: Room, options: Options) -> None:
    room.state.days = options.days


@game.on_seat
def seat(room: Room, player: Player) -> None:
    if room.phase != "waiting":
        raise game.refusal("room_full")
    room.state.players.append(player.id)
    if len(room.state.players) == 2:
        room.phase = "playing"
        room.start_match()
        begin_turn(room)


def on_turn(room: Room) -> str:
    return room.state.players[len(room.state.marks) % 2]


def begin_turn(room: Room) -> None:
    room.start_timer("turn", room.state.days * DAY)
    room.notify(on_turn(room), "your-turn")


@game.on("mark")
def mark(room: Room, player: Player, square: Annotated[int, Meta(ge=0, le=8)]) -> None:
    marks = room.state.marks
    if room.phase != "playing" or player.id != on_turn(room) or square in marks:
        raise Refusal("You cannot mark that now")
    marks[square] = player.id
    room.broadcast("marked", {"by": player.id, "square": square})
    if any(all(marks.get(each) == player.id for each in line) for line in LINES):
        finish(room, "line", loser=on_turn(room))
    elif len(marks) == 9:
        finish(room, "full")
    else:
        begin_turn(room)


@game.timer("turn")
def time_up(room: Room) -> None:
    finish(room, "timeout", loser=on_turn(room))


@game.on_leave
def leave(room: Room, player: Player) -> None:
    if room.phase == "playing":
        finish(room, "forfeit", loser=player.id)


@game.on_server("extend")
def extend(room: Room, days: Annotated[float, Meta(gt=0, le=30)]) -> None:
    if (left := room.time_left("turn")) is None:
        raise Refusal("No clock is running", "no_clock")
    room.start_timer("turn", left + days * DAY)


def finish(room: Room, reason: str, loser: str = "") -> None:
    room.phase = "over"
    room.stop_timer("turn")
    room.finish_match(
        {each: 1 + (each == loser) for each in room.state.players}, reason, replay=room.state.marks
    )


@game.view
def view(room: Room, _player: Player | None) -> dict[str, object]:
    turn = on_turn(room) if room.phase == "playing" else None
    return {
        "board": [room.state.marks.get(n) for n in range(9)],
        "turn": turn,
        "secondsLeft": room.time_left("turn"),
    }
