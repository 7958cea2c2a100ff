"""The chat, where every line may be a guess."""

from msgspec import Struct

from salas import Player
from salas.games.sketchrace import guesses, points, turns
from salas.games.sketchrace.state import Room, announce, game, whisper


class Line(Struct):
    message: str | int | float


@game.on("message")
def say(room: Room, player: Player, line: Line) -> None:
    state, turn = room.state, room.state.turn
    text = room.text(str(line.message))
    if not text:
        return
    if room.now < state.behind.get(player.id, 0):
        # It was meant for the last word, which the room has been told by now, so it cannot score late.
        whisper(room, player.id, "Not sent, because the turn ended while you were offline")
        return
    name = state.names[player.id]
    message = {"message": text, "name": name}
    may_score = player.id not in state.insiders and name not in turn.solved and name not in turn.sitting_out
    tells_the_word = guesses.is_close if may_score else guesses.gives_away
    if room.phase != "guessing" or not tells_the_word(text, turn.word):
        room.broadcast("message", message)
    elif player.id in state.insiders:
        room.send(state.insiders, "message", message)
    elif name in turn.solved:
        whisper(room, player.id, "You have already scored in this turn")
    elif name in turn.sitting_out:
        whisper(room, player.id, "You can score from the next turn on")
    elif guesses.is_right(text, turn.word):
        reward(room, player)
    else:
        room.send([*state.insiders, player.id], "message", message)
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
