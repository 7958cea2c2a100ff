"""What a room of Battlecards remembers. The boards are in the clients, and moves pass through unread."""

from random import Random

from msgspec import Struct, field

import salas

ROLES = ("host", "guest")
MAX_TURN_SECONDS = 86_400


class Turn(Struct, array_like=True, gc=False):
    began_at: float
    revision: int
    """The room's, when the turn began."""
    moved: bool = False
    resumed: bool = False
    """Its player has changed connection, and may have lost something that they sent."""
    flushed: bool = False
    """Whatever the client had held back while it was offline has arrived by now."""


class Side(Struct, array_like=True, gc=False):
    moves: int = 0
    skips: int = 0
    """How many turns in a row it has ended without a move."""
    timed_out: tuple[int, int] | None = None
    """The revisions between which the server's clock took its turns, until it is heard from again."""


class State(Struct):
    players: list[str] = []
    """Player ids, in the order of ROLES."""
    turn_number: int = 0
    turn_seconds: int = 0
    """The room's own clock, or 0."""
    turn: Turn | None = None
    """None before the start, and in a turn that began under the first release, which did not store it."""
    sides: tuple[Side, Side] = field(default_factory=lambda: (Side(), Side()))

    @property
    def side(self) -> int:
        return self.turn_number % 2

    @property
    def on_turn(self) -> str:
        return self.players[self.side]


Room = salas.Room[State]


def six_digits(random: Random) -> str:
    """There is no 0 or 1, which people mistake for letters."""
    return "".join(random.choices("23456789", k=6))


def read_code(code: object) -> str:
    digits = salas.fold(str(code)).replace(" ", "")
    return digits if isinstance(code, str) else str(salas.whole_number(code))


game = salas.Game(
    "battlecards",
    State,
    texts={**salas.SPANISH, "no_room": "Sala no encontrada.", "room_full": "Sala llena."},
    new_code=six_digits,
    read_code=read_code,
)
game.keep_seats(600)
