"""What each person may know of a room: their own secret, and the other only once the game is over."""

from msgspec import Struct

from salas import Player
from salas.games.pica.match import Guess, absence_left, guesses
from salas.games.pica.state import Room, game


class View(Struct, rename="camel"):
    side: int | None
    """None for a spectator, and for someone who awaits the host's approval."""
    players: list[str]
    ready: list[bool]
    secrets: list[str | None]
    moves: list[Guess]
    turn: int | None
    turn_seconds: int
    seconds_left: float | None
    applicants: list[str]
    winner: int | None
    reason: str | None
    wins_in: float | None
    """The seconds until this player wins, if their opponent stays away."""


@game.view
def view(room: Room, player: Player | None) -> View:
    state = room.state
    side = state.players.index(player.id) if player and player.id in state.players else None
    over = room.phase == "over"
    return View(
        side=side,
        players=state.players,
        ready=[bool(secret) for secret in state.secrets],
        secrets=[
            secret if secret and (over or n == side) else None for n, secret in enumerate(state.secrets)
        ],
        moves=guesses(state),
        turn=state.turn if room.phase == "playing" else None,
        turn_seconds=state.seconds,
        seconds_left=room.time_left("secret" if room.phase == "choosing" else "turn"),
        applicants=state.applicants if side == 0 else [],
        winner=state.winner,
        reason=state.reason or None,
        wins_in=None if side is None else absence_left(room, side),
    )
