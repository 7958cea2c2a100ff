"""The canvas. Strokes are pinned, not kept in the state, so the thousandth costs no more than the first."""

from typing import Annotated

from msgspec import Meta, Struct

from salas import Player
from salas.games.sketchrace.state import Room, game

FAR = 1_000_000
"""A drag can leave the canvas, but not by this much."""
Number = Annotated[int, Meta(ge=-FAR, le=FAR)] | Annotated[float, Meta(ge=-FAR, le=FAR)]


class Stroke(Struct, rename="camel"):
    prev_x: Number
    prev_y: Number
    x: Number
    y: Number
    brush_color: Annotated[str, Meta(max_length=64)]
    brush_size: Number | Annotated[str, Meta(pattern=r"^\s*[0-9]*\.?[0-9]+\s*$", max_length=32)]


# Others' strokes are dropped without a word: when a turn ends, the last drawer still has many on the way.


@game.on("drawing", relay=True)
def draw(room: Room, player: Player, stroke: Stroke) -> None:
    if player.id == room.state.turn.drawer:
        room.broadcast("drawing", stroke, skip=[player.id, *room.state.arriving], pin=True)


@game.on("clear-canvas")
def clear(room: Room, player: Player) -> None:
    if player.id == room.state.turn.drawer:
        room.unpin()
        room.broadcast("clear-canvas", skip=player.id)
