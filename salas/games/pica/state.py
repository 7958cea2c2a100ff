"""What a room of Pica y Fija remembers. Sides are numbered as on the wire: the host is 0, the guest 1."""

from msgspec import Struct

import salas


class State(Struct, omit_defaults=True):
    players: list[str] = []
    """Player ids by side. They stay as they are once the game has started, whoever leaves."""
    secrets: list[str] = []
    """By side; empty until chosen."""
    seconds: int = 60
    public: bool = False
    approval: bool = False
    applicants: list[str] = []
    first: int = 0
    turn: int = 0
    moves: str = ""
    """Each guess as its side and four digits, then a space. As one string, a long game is cheap to load."""
    guesses: tuple[int, int] = (0, 0)
    timeouts: int = 0
    winner: int | None = None
    reason: str = ""


Room = salas.Room[State]


def read_code(code: str | int | None) -> str:
    return "" if code is None else salas.fold(str(code)).replace(" ", "").upper()


game = salas.Game(
    "pica",
    State,
    phases=("waiting", "choosing", "playing", "over"),
    error_event="error",
    texts=salas.SPANISH,
    read_code=read_code,
)
game.finds("buscarSala", none_event="info")
game.allow_quick_match(first_move_seconds=120)
game.allow_spectators(host=lambda room: room.state.players[0], when=lambda room: not room.state.approval)
game.keep_seats(900)

APPROVAL_FOR_ALL = game.setting("approval", False)
