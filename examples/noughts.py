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
    days: float = 3
    marks: dict[int, str] = {}
    """Who has each square."""


Room = salas.Room[State]
game = salas.Game("noughts", State, away_seconds=math.inf)


@game.on_create
def create(room: Room, options: Options) -> None:
    room.state.days = options.days


@game.starts(2)
def begin_turn(room: Room) -> None:
    room.next_turn(room.state.days * DAY)
    room.notify(room.turn, "your-turn")


@game.on("mark", turn=True)
def mark(room: Room, player: Player, square: Annotated[int, Meta(ge=0, le=8)]) -> None:
    marks = room.state.marks
    if square in marks:
        raise Refusal("That square is taken")
    marks[square] = player.id
    room.broadcast("marked", {"by": player.id, "square": square})
    if any(all(marks.get(each) == player.id for each in line) for line in LINES):
        room.finish_match({each: 1 + (each != player.id) for each in room.seating}, "line", replay=marks)
    elif len(marks) == 9:
        room.finish_match(dict.fromkeys(room.seating, 1), "full", replay=marks)
    else:
        begin_turn(room)


@game.on_timeout
def time_up(room: Room, player: Player, reason: str = "timeout") -> None:
    room.finish_match(
        {each: 1 + (each == player.id) for each in room.seating}, reason, replay=room.state.marks
    )


@game.on_leave
def leave(room: Room, player: Player) -> None:
    if room.phase == "playing":
        time_up(room, player, "forfeit")


@game.on_server("extend")
def extend(room: Room, days: Annotated[float, Meta(gt=0, le=30)]) -> None:
    if not room.turn:
        raise Refusal("No clock is running", "no_clock")
    room.give_turn(room.turn, (room.clock(room.turn[0]) or 0) + days * DAY)


@game.view
def view(room: Room, _player: Player | None) -> dict[str, object]:
    turn = room.turn[0] if room.turn else ""
    board = [room.state.marks.get(square) for square in range(9)]
    return {"board": board, "turn": turn or None, "secondsLeft": room.clock(turn)}
