"""What a room of SketchRace remembers.

The client forgets its id on a reload, so what must outlast one (scores, who has drawn, who has guessed) is
kept by name. Anyone can claim a name, so the right to see the word goes by id.
"""

from random import Random

from msgspec import Struct, field

import salas

SYSTEM = "System"


class Settings(Struct, rename="camel"):
    language: str = "en"
    rounds: int = 3
    pick_seconds: int = 7
    guess_seconds: int = 45


class Turn(Struct):
    drawer: str = ""
    """An id. Empty while no game runs."""
    choices: list[str] = []
    word: str = ""
    hint: str = ""
    solved: dict[str, str] = {}
    """The names that have guessed the word, each with the id that did it."""
    sitting_out: list[str] = []
    """The names of newcomers who may have learnt the word under another name."""
    held: bool = False
    """The turn is over, and the room has been told that the next one waits for players."""


class Played(Struct, array_like=True):
    round: int
    drawer: str
    word: str


class State(Struct):
    names: dict[str, str] = {}
    """By id, in order of arrival. The first is the owner, who goes last after a long drop."""
    arriving: list[str] = []
    """The ids of late joiners who have not had their catch-up yet."""
    settings: Settings = field(default_factory=Settings)
    scores: dict[str, int] = {}
    round: int = 1
    drawn: list[str] = []
    """The names that have had their turn in this round. Once the game is over, all that it has ranked."""
    turn: Turn = field(default_factory=Turn)
    played: list[Played] = []
    guessing_ended: int = 0
    """The room's revision when the last word could no longer be guessed."""
    behind: dict[str, float] = {}
    """The ids that were offline at that moment, each with the time until which its lines count as old."""

    @property
    def owner(self) -> str:
        return next(iter(self.names), "")

    @property
    def insiders(self) -> list[str]:
        """The ids that may see the word."""
        return [self.turn.drawer, *self.turn.solved.values()]

    def award(self, player_id: str, points: int) -> None:
        name = self.names[player_id]
        self.scores[name] = self.scores.get(name, 0) + points


Room = salas.Room[State]


def room_code(room_id: str | int) -> str:
    if code := salas.fold(str(room_id)):
        return code
    raise salas.Refusal("The room needs a name", "bad_payload")


def new_code(random: Random) -> str:
    """There is no 0, o, 1, i or l, which people mistake for each other."""
    return "".join(random.choices("abcdefghjkmnpqrstuvwxyz23456789", k=6))


game = salas.Game(
    "sketchrace",
    State,
    phases=("waiting", "picking", "guessing", "pause", "over"),
    new_code=new_code,
    read_code=room_code,
)
game.allow_spectators(host=lambda room: room.state.owner)
game.keep_seats(600)


def is_running(room: Room) -> bool:
    return room.phase not in ("waiting", "over")


def announce(room: Room, text: str) -> None:
    room.broadcast("message", {"message": text, "name": SYSTEM})


def whisper(room: Room, to: str, text: str) -> None:
    room.send(to, "message", {"message": text, "name": SYSTEM})
