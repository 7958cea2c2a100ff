"""A studio's game of Pica y Fija's weight. Salas keeps its seats and turns, and its clients draw views."""

from msgspec import Struct

import salas

TURN_SECONDS = 600


class State(Struct):
    secrets: dict[str, str] = {}
    guesses: list[tuple[int, str, int, int]] = []


game = salas.Game("duel", State)
game.allow_quick_match()


@game.starts(2)
def begin(room: salas.Room[State]) -> None:
    room.state.secrets = dict.fromkeys(room.seating, "1234")
    room.next_turn(TURN_SECONDS)


@game.on("guess", turn=True)
def guess(room: salas.Room[State], player: salas.Player, digits: str) -> None:
    side = room.seating.index(player.id)
    secret = room.state.secrets[rival := room.seating[1 - side]]
    fijas = sum(map(str.__eq__, secret, digits))
    picas = len(set(secret) & set(digits)) - fijas
    room.state.guesses = [*room.state.guesses[-9:], (side, digits, fijas, picas)]
    room.ack([fijas, picas])
    if digits == secret:
        room.finish_match({player.id: 1, rival: 2}, "guessed", replay=room.state.guesses)
    else:
        room.next_turn(TURN_SECONDS)


@game.on_timeout
def pass_turn(room: salas.Room[State], player: salas.Player) -> None:
    room.next_turn(TURN_SECONDS)


@game.view
def view(room: salas.Room[State], player: salas.Player | None) -> dict[str, object]:
    secret = room.state.secrets.get(player.id) if player else None
    return {"turn": room.turn, "secret": secret, "guesses": room.state.guesses}
