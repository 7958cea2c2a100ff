"""What each person may know of a room. Until the turn is over, only insiders see the word."""

from msgspec import Struct

from salas import Player
from salas.games.sketchrace import turns, words
from salas.games.sketchrace.seating import users
from salas.games.sketchrace.state import Room, Settings, game


class View(Struct, rename="camel", omit_defaults=True):
    users: list[dict[str, str]]
    owner_id: str
    settings: Settings
    round: int
    scores: dict[str, int]
    drawer_id: str | None
    choices: list[str]
    word: str | None
    mask: str | None
    hint: str | None
    solved: list[str]
    """The names that have guessed the word."""
    seconds_left: float | None
    podium: dict[str, int] | None = None
    """Once the game is over, the points of all whom it ranked, whoever leaves or joins afterwards."""


@game.view
def view(room: Room, player: Player | None) -> View:
    state, turn = room.state, room.state.turn
    viewer = player.id if player else None
    return View(
        users=users(room),
        owner_id=state.owner,
        settings=state.settings,
        round=state.round,
        scores=state.scores,
        drawer_id=turn.drawer or None,
        choices=turn.choices if viewer == turn.drawer else [],
        word=turn.word if turn.word and (viewer in state.insiders or room.phase == "pause") else None,
        mask=words.mask(turn.word) or None,
        hint=turn.hint or None,
        solved=list(turn.solved),
        seconds_left=room.time_left("deadline"),
        podium=turns.podium(room) if room.phase == "over" else None,
    )
