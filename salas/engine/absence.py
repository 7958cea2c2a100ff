"""How long an absent player keeps a seat. The rooms service and the test kit both go by this."""

from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.state import RoomState, Seat

RESUME_FLAG = "resume"
"""A client that connects with this flag says that it will send `salas:resume` after a drop."""
GUEST_MS = 300_000
"""A guest comes back only by a replay of the room's log, which is not kept for longer than this."""
RESERVATION_MS = 300_000
"""A reserved seat waits at least this long for its user."""


def away_ms(
    game: GameDefinition, config: EngineConfig, room: RoomState, seat: Seat | None, usual_ms: int
) -> int:
    """For a player who is able to come back. `usual_ms` is the operator's choice."""
    if seat is None or seat.spectator:
        return usual_ms
    if game.away_ms is not None:
        usual_ms = game.away_ms if seat.player.user else min(game.away_ms, GUEST_MS)
    if room.is_gathering:
        return max(usual_ms, RESERVATION_MS)
    if game.resume_seconds and seat.player.resumes:
        return max(usual_ms, round(config.value_of(game.name, game.resume_seconds) * 1000))
    return usual_ms


def is_kept_for_user(game: GameDefinition, seat: Seat | None) -> bool:
    """Whether the seat outlasts a disconnect on purpose, and a visit to another room."""
    return game.away_ms is not None and seat is not None and not seat.spectator and bool(seat.player.user)
