"""A game on the main namespace that gives back whatever it is sent."""

from typing import Any

from msgspec import Struct

import salas


class State(Struct):
    pass


game = salas.Game("echo", State)


@game.creates("open")
def open_room(room: salas.Room[State], player: salas.Player) -> None:
    room.send(player.id, "opened")


@game.on("say")
def say(room: salas.Room[State], player: salas.Player, value: Any) -> None:
    room.send(player.id, "said", value)


@game.on("ask")
def ask(room: salas.Room[State], player: salas.Player, value: Any) -> None:
    room.ack(value)
