"""What should hold of any game's rooms. Each check raises an AssertionError, and some play on to find out."""

from itertools import pairwise
from random import Random

import msgspec

from salas.engine import bots
from salas.engine.state import FIRST_MOVE_TIMER, RoomState
from salas.testing import autoplay
from salas.testing.server import MemoryServer

STEPS_TO_END = 1500
DEADLINES_TO_END = 3000
LONG_RUN_STEPS = 1200
PARTS = 4
GROWTH_BYTES = 20
"""From each part of the long run to the next."""


class NoClock(AssertionError):
    pass


class CannotEnd(AssertionError):
    pass


class StateGrows(AssertionError):
    pass


def under_way(server: MemoryServer) -> dict[str, RoomState]:
    return {code: stored.state for code, stored in server.rooms.items() if stored.state.started}


def assert_clock_runs(server: MemoryServer) -> None:
    for room in under_way(server).values():
        # An absent player's seat has a clock of its own, and so has a game's task.
        waits = {name.partition("/")[0] for name in (*room.timers, *room.tasks)}
        if not waits - {bots.TIMER, FIRST_MOVE_TIMER} and not any(
            s.player.away and s.is_played for s in room.seats
        ):
            raise NoClock(f"a match is under way with no timer, in the phase {room.phase or 'it began in'!r}")


def assert_can_end(server: MemoryServer) -> None:
    random, finished = Random(0), len(server.matches)
    for step in range(STEPS_TO_END + DEADLINES_TO_END):
        if not under_way(server) or len(server.matches) > finished:
            return
        if step < STEPS_TO_END:
            autoplay.play_on(server, random)
        elif not autoplay.end_a_task(server) and (wait := server.until_next_deadline()) is not None:
            server.advance(wait)
    raise CannotEnd(f"a match has not ended after {STEPS_TO_END} steps of play, and then of waiting")


def assert_state_is_bounded(server: MemoryServer) -> None:
    """A state may grow within a match. So it is its least size in each part of the run that must not rise."""
    random, least = Random(0), [dict[tuple[str, str], int]() for _ in range(PARTS)]
    for step in range(LONG_RUN_STEPS):
        for person in autoplay.present(server):
            if person.code and server.rooms[person.code].state.rematch and server.game.hooks.rematch:
                server.receive(person, "salas:rematch", b"null", None)
        autoplay.play_on(server, random)
        sizes = least[step * PARTS // LONG_RUN_STEPS]
        for field, size in _field_sizes(server).items() if step % 3 == 0 else ():
            sizes[field] = min(size, sizes.get(field, size))
    for field in least[-1]:
        steps = [part.get(field, 0) for part in least]
        if all(later - earlier >= GROWTH_BYTES for earlier, later in pairwise(steps)):
            raise StateGrows(f"`{field[1]}` keeps growing: {', '.join(map(str, steps))} bytes")


def _field_sizes(server: MemoryServer) -> dict[tuple[str, str], int]:
    """By room and field. One that is left out for being at its default has the size 0."""
    names = [field.encode_name for field in getattr(server.game.state_type, "fields", ())]
    sizes: dict[tuple[str, str], int] = {}
    for code, stored in server.rooms.items():
        parts = msgspec.msgpack.decode(
            stored.state.game_state, type=dict[str, msgspec.Raw] | list[msgspec.Raw]
        )
        by_name = parts if isinstance(parts, dict) else dict(zip(names, parts, strict=False))
        sizes |= {(code, name): len(by_name.get(name, b"")) for name in names}
    return sizes
