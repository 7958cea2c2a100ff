"""A room's two deadlines."""

from salas.games.battlecards.state import Room

TIMER = "turn"
RECOVERY = "recovery"
"""The wait for a player who has changed connection."""


def stop(room: Room) -> None:
    room.stop_timer(TIMER)
    room.stop_timer(RECOVERY)
