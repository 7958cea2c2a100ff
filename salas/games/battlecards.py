"""Elemental Battlecards: the two clients play the cards, and the server relays them and keeps the turn."""

from random import Random
from typing import Annotated

from msgspec import Meta, Struct

import salas
from salas import Json, Player, Refusal

ROLES = ("host", "guest")
MAX_TURN_SECONDS = 86_400


class State(Struct):
    players: list[str] = []
    """Player ids, in the order of ROLES."""
    turn_number: int = 0
    turn_seconds: int = 0
    """0 if the server keeps no clock."""

    @property
    def side(self) -> int:
        return self.turn_number % 2


class Options(Struct, rename="camel"):
    turn_seconds: object = None


class Invitation(Struct):
    code: object = None


class View(Struct, rename="camel"):
    role: str | None
    current_turn: str
    turn_number: int
    seconds_left: float | None


def six_digits(random: Random) -> str:
    return str(random.randint(100_000, 999_999))


def read_code(code: object) -> str:
    digits = "".join(str(code).split())
    return digits if isinstance(code, str) else str(salas.whole_number(code))


def destination(invitation: Invitation | None) -> object:
    return invitation and invitation.code


Room = salas.Room[State]

game = salas.Game(
    "battlecards",
    State,
    texts={**salas.SPANISH, "no_room": "Sala no encontrada.", "room_full": "Sala llena."},
    new_code=six_digits,
    read_code=read_code,
)

TURN_SECONDS = game.setting("turn_seconds", 0, Annotated[int, Meta(ge=0, le=MAX_TURN_SECONDS)])


@game.creates("create_room")
def create(room: Room, host: Player, options: Options | None) -> None:
    room.state.players = [host.id]
    room.state.turn_seconds = turn_seconds(options.turn_seconds if options else None)
    confirm_seat(room, host)
    room.send(host.id, "room_created", {"code": room.code})


def turn_seconds(value: object) -> int:
    blank = value is None or (isinstance(value, str) and not value.strip())
    seconds = 0 if blank else salas.whole_number(value)
    if seconds is None or not 0 <= seconds <= MAX_TURN_SECONDS:
        raise Refusal(f"turnSeconds debe ser un número entero de segundos, de 1 a {MAX_TURN_SECONDS}.")
    return seconds


@game.joins("join_room", code=destination)
def join(room: Room, guest: Player) -> None:
    state = room.state
    if room.phase != "waiting":
        raise game.refusal("room_full")
    state.players.append(guest.id)
    room.phase = "playing"
    confirm_seat(room, guest)
    room.broadcast("player_joined", {"players": 2, "canStart": True})
    room.broadcast("game_start", {"currentTurn": "host", "hostId": state.players[0], "guestId": guest.id})
    if state.turn_seconds:
        room.start_timer("turn", state.turn_seconds)


@game.on_rejoin
def confirm_seat(room: Room, player: Player) -> None:
    """After `game_start` each client joins its own room again, and opens the board in this ack."""
    room.ack({"success": True, "code": room.code, "role": role_of(room, player)})


def role_of(room: Room, player: Player) -> str:
    return ROLES[room.state.players.index(player.id)]


@game.on("game_event", relay=True)
def relay(room: Room, player: Player, event: Json) -> None:
    room.broadcast("game_event", event, skip=player.id)


@game.on("end_turn")
def end_turn(room: Room, player: Player) -> None:
    if room.phase == "playing" and player.id == room.state.players[room.state.side]:
        change_turn(room)


@game.timer("turn")
def change_turn(room: Room) -> None:
    state = room.state
    state.turn_number += 1
    room.broadcast("turn_changed", {"currentTurn": ROLES[state.side], "turnNumber": state.turn_number})
    # The operator's clock starts only here, because in the first turn a board may not be open yet.
    if seconds := state.turn_seconds or room.setting(TURN_SECONDS):
        room.start_timer("turn", seconds)


@game.on_leave
def leave(room: Room, _player: Player) -> None:
    room.phase = "over"
    room.stop_timer("turn")
    room.broadcast("player_left")


@game.view
def view(room: Room, player: Player | None) -> View:
    state = room.state
    role = role_of(room, player) if player else None
    return View(role, ROLES[state.side], state.turn_number, room.time_left("turn"))
