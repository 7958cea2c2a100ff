"""A room's two deadlines, which are one timer under two keys.

An older release has only that timer, and would leave a room with any other one for a newer worker to run.
"""

from salas.games.battlecards.state import Room

TIMER = "turn"
RECOVERY = "recovery"
"""The key of the wait for a player who has changed connection. The turn's own clock has no key."""


def stop(room: Room) -> None:
    room.stop_timer(TIMER)
    room.stop_timer(TIMER, RECOVERY)
