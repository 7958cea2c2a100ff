"""The match: secrets, guesses, the clock, and the ways to end."""

from msgspec import Struct

from salas import Player, Refusal
from salas.games.pica import numbers
from salas.games.pica.state import Room, State, game

OPENING_SECONDS = 0.2
TIMEOUTS_TO_ABANDON = 10
RETURN_SECONDS = 60
BRIEF_SECONDS = 5
"""A player who resumes may be away for a whole turn and this much more. Others just lose their seat."""
MAX_GUESSES = 5040
"""For each player. There are only that many numbers."""


class Guess(Struct):
    side: int
    digits: str
    fijas: int
    picas: int


def guesses(state: State) -> list[Guess]:
    moves = [(int(move[0]), move[1:]) for move in state.moves.split()]
    return [Guess(side, digits, *numbers.score(state.secrets[1 - side], digits)) for side, digits in moves]


def side_of(room: Room, player: Player) -> int:
    if player.id not in room.state.players:
        raise Refusal("El anfitrión aún no ha aceptado tu solicitud")
    return room.state.players.index(player.id)


@game.on("secret")
def secret(room: Room, player: Player, value: object) -> None:
    state = room.state
    side = side_of(room, player)
    if room.phase in ("playing", "over"):
        raise Refusal("No puedes cambiar tu número después de empezar")
    digits = numbers.read(value)
    if digits is None:
        raise Refusal("El número debe tener 4 cifras diferentes")
    state.secrets[side] = digits
    room.send(player.id, "info", "Número secreto guardado")
    if room.phase == "choosing" and all(state.secrets):
        room.phase = "playing"
        room.start_match()
        room.send(state.players, "start")
        room.stop_timer("secret")
        room.start_timer("opening", OPENING_SECONDS)
        for each in room.players.values():
            wait_for_return(room, each)


@game.timer("opening", pacing=True)
def open_play(room: Room) -> None:
    give_turn(room, room.state.first)


def give_turn(room: Room, side: int) -> None:
    state = room.state
    state.turn = side
    room.stop_timer("opening")
    room.start_timer("turn", state.seconds)
    room.send(state.players[0], "turn", {"yourTurn": side == 0})
    room.send(state.players[1], "turn", {"yourTurn": side == 1})


@game.on("guess")
def guess(room: Room, player: Player, value: object) -> None:
    state = room.state
    side = side_of(room, player)
    digits = numbers.read(value)
    if side != state.turn:
        raise Refusal("No es tu turno")
    if room.phase == "over":
        raise Refusal("El juego ya terminó")
    if digits is None:
        raise Refusal("El intento debe tener 4 cifras distintas")
    if len(state.secrets) < 2 or not state.secrets[1 - side]:
        raise Refusal("El oponente aún no ha elegido su número")
    if not state.secrets[side]:
        raise Refusal("Primero elige tu número secreto")

    fijas, picas = numbers.score(state.secrets[1 - side], digits)
    state.moves += f"{side}{digits} "
    state.guesses = (state.guesses[0] + 1 - side, state.guesses[1] + side)
    state.timeouts = 0
    for recipient in state.players:
        result = {
            "jugadorId": side,
            "jugador": "yo" if recipient == player.id else "oponente",
            "turno": state.guesses[side],
            "intento": digits,
            "fijas": fijas,
            "picas": picas,
        }
        room.send(recipient, "result", result)
    if fijas == 4:
        end(room, side, "guessed")
    elif sum(state.guesses) >= 2 * MAX_GUESSES:
        room.send(state.players, "info", "Partida abandonada: demasiados intentos")
        end(room, None, "abandoned")
    else:
        give_turn(room, 1 - side)


@game.on("pasarTurnoPorTiempo")
def pass_turn(room: Room, player: Player) -> None:
    if room.phase == "playing" and player.id == room.state.players[room.state.turn]:
        time_up(room)


@game.timer("turn")
def time_up(room: Room) -> None:
    state = room.state
    state.timeouts += 1
    if state.timeouts < TIMEOUTS_TO_ABANDON:
        give_turn(room, 1 - state.turn)
    else:
        room.send(state.players, "info", "Partida abandonada por inactividad")
        end(room, None, "abandoned")


@game.on_away
def wait_for_return(room: Room, player: Player) -> None:
    if room.phase == "playing" and player.away and player.resumes:
        room.start_timer("absence", room.state.seconds + RETURN_SECONDS, key=player.id)


@game.on_back
def stop_waiting(room: Room, player: Player) -> None:
    room.stop_timer("absence", key=player.id)


def absence_left(room: Room, side: int) -> float | None:
    """How long this side's opponent may still stay away. None unless they are being waited for."""
    return room.time_left("absence", key=room.state.players[1 - side]) if room.phase == "playing" else None


def has_waited(room: Room, side: int) -> bool:
    """A brief drop of the opponent's is no way out of a lost game."""
    left = absence_left(room, side)
    return left is not None and left <= room.state.seconds + RETURN_SECONDS - BRIEF_SECONDS


@game.timer("absence")
def stayed_away(room: Room, player_id: str) -> None:
    """The match is lost, but the seat stays, so that its player can come back and see why."""
    player = room.players[player_id]
    other = 1 - side_of(room, player)
    if room.players[room.state.players[other]].away:
        wait_for_return(room, player)
    else:
        room.send(room.state.players[other], "info", "Tu oponente se ha desconectado")
        end(room, other, "absent")


@game.on_resign
def resign(room: Room, player: Player) -> None:
    other = 1 - side_of(room, player)
    if room.phase != "playing":
        raise Refusal("No hay ninguna partida en curso")
    room.send(room.state.players[other], "info", "Tu oponente se ha rendido")
    end(room, other, "resigned")


def end(room: Room, winner: int | None, reason: str) -> None:
    state = room.state
    state.winner, state.reason = winner, reason
    room.phase = "over"
    room.stop_timer("opening")
    room.stop_timer("turn")
    for player_id in state.players:
        room.stop_timer("absence", key=player_id)
    room.broadcast("salas:result", {"winner": winner, "reason": reason, "secrets": state.secrets})
    ranks = {player_id: 1 if winner in (side, None) else 2 for side, player_id in enumerate(state.players)}
    replay = {"secrets": state.secrets, "first": state.first, "moves": guesses(state)}
    room.finish_match(ranks, reason, replay=replay, rated=winner is not None)
