"""A game on its own namespace, whose rules take and give bytes. SketchRace has its entry event too."""

from msgspec import Struct

import salas


class State(Struct):
    pass


class Picture(Struct):
    title: str
    pixels: bytes


game = salas.Game("mirror", State, namespace="/mirror")


@game.joins("join", create=True)
def join(room: salas.Room[State], player: salas.Player) -> None:
    room.send(player.id, "joined", len(room.players))


@game.on("show")
def show(room: salas.Room[State], player: salas.Player, picture: Picture) -> None:
    room.broadcast("shown", Picture(picture.title, picture.pixels[::-1]))


@game.on("flip")
def flip(room: salas.Room[State], player: salas.Player, pixels: bytes) -> None:
    room.ack(pixels[::-1])
