"""A game whose moves are public or hidden, and whose view may have a countdown and a long history."""

from msgspec import Struct

import salas
from salas import Player


class State(Struct):
    history: list[str] = []
    secrets: dict[str, int] = {}
    shows_clock: bool = False


Room = salas.Room[State]
game = salas.Game("table", State)
game.allow_spectators()
RENDERS = []


@game.starts((2, 100))
def start(room: Room) -> None:
    room.start_timer("end", 3000)


@game.timer("end")
def end(room: Room) -> None:
    room.close()


@game.on("fill")
def fill(room: Room, player: Player, kilobytes: int) -> None:
    room.state.history = ["x" * 97] * (10 * kilobytes)


@game.on("clock")
def show_clock(room: Room, player: Player) -> None:
    room.state.shows_clock = True


@game.on("say")
def say(room: Room, player: Player, line: str) -> None:
    room.state.history.append(line)


@game.on("unsay")
def unsay(room: Room, player: Player) -> None:
    room.state.history.pop()


@game.on("shout")
def shout(room: Room, player: Player, line: str) -> None:
    room.broadcast("shouted", line)


@game.on("pin")
def pin(room: Room, player: Player, line: str) -> None:
    room.broadcast("pinned", line, pin=True)


@game.on("hide")
def hide(room: Room, player: Player, secret: int) -> None:
    room.state.secrets[player.id] = secret


@game.on("last")
def say_and_close(room: Room, player: Player, line: str) -> None:
    room.state.history.append(line)
    room.close()


@game.view
def view(room: Room, player: Player | None) -> object:
    RENDERS.append(player)
    state = room.state
    return {
        "history": state.history,
        "secret": state.secrets.get(player.id) if player else None,
        "left": room.time_left("end") if state.shows_clock else None,
    }
