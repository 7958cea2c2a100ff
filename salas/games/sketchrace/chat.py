"""The chat, where every line may be a guess."""

from msgspec import Struct

from salas import Player
from salas.games.sketchrace import points, turns, words
from salas.games.sketchrace.state import Room, announce, game, whisper


class Line(Struct):
    message: str | int | float


@game.on("message")
def say(room: Room, player: Player, line: Line) -> None:
    state, turn = room.state, room.state.turn
    text = room.text(str(line.message))
    if not text:
        return
    message = {"message": text, "name": state.names[player.id]}
    if room.phase != "guessing" or not words.gives_away(text, turn.word):
        room.broadcast("message", message)
    elif player.id in state.insiders:
        room.send(state.insiders, "message", message)
    elif state.names[player.id] in turn.solved:
        whisper(room, player.id, "You have already scored in this turn")
    elif words.fold(text) == words.fold(turn.word):
        reward(room, player)
    else:
        room.send(state.insiders, "message", message)
        whisper(room, player.id, "So close that the others cannot see it! Send just the answer")


def reward(room: Room, guesser: Player) -> None:
    state, turn = room.state, room.state.turn
    name = state.names[guesser.id]
    left = room.time_left("deadline") or 0
    earned = points.for_guess(left, state.settings.guess_seconds, hinted=bool(turn.hint))
    turn.solved[name] = guesser.id
    state.award(guesser.id, earned)
    state.award(turn.drawer, points.FOR_DRAWER)
    whisper(room, guesser.id, f"Correct! You get {earned} points")
    announce(room, f"{name} guessed the word!")
    room.broadcast("scores-update", state.scores)
    turns.end_if_all_solved(room)


@game.on("correct-guess", relay=True)
def claim(room: Room, player: Player) -> None:
    """The client's own verdict, which counts for nothing."""
