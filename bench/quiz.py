"""A studio's game for any size of table and of view. Everyone answers at once, and the answers are hidden."""

from typing import Annotated

from msgspec import Meta, Struct

import salas
from salas import Player, Refusal

LINE_BYTES = 50


class State(Struct):
    round: int = 0
    answers: dict[str, int] = {}
    scores: dict[str, int] = {}
    history: list[str] = []


Room = salas.Room[State]
game = salas.Game("quiz", State)
game.allow_spectators()


@game.starts((2, 100))
def start(room: Room) -> None:
    room.state.scores = dict.fromkeys(room.players, 0)


@game.on("fill")
def fill(room: Room, player: Player, kilobytes: Annotated[int, Meta(ge=0, le=1000)]) -> None:
    """As if the match had gone on for long."""
    room.state.history = [f"line {n}".ljust(LINE_BYTES - 3) for n in range(kilobytes * 1000 // LINE_BYTES)]


@game.on("answer")
def answer(room: Room, player: Player, choice: int) -> None:
    state = room.state
    if player.id in state.answers or player.id not in state.scores:
        raise Refusal("It is not the time to answer")
    state.answers[player.id] = choice
    state.history.append(f"{player.id} has answered")
    if state.answers.keys() >= room.players.keys():
        for each, chosen in state.answers.items():
            state.scores[each] += chosen == state.round % 4
        state.round, state.answers = state.round + 1, {}


@game.view
def view(room: Room, player: Player | None) -> object:
    state = room.state
    return {
        "round": state.round,
        "answered": len(state.answers),
        "mine": state.answers.get(player.id) if player else None,
        "scores": state.scores,
        "history": state.history,
    }
