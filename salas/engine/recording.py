"""A room at one moment, and the inputs that followed: a failure's, or a match's journal.

It is stored, and saved in files and tests. These are maps, so a new field has a default.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from salas.engine import inputs
from salas.engine.config import Feature
from salas.engine.reservations import Invitation
from salas.engine.routing import INVITE
from salas.engine.runner import RuleRunner
from salas.engine.state import Result, RoomState

FORMAT = 1
LIMITS = ("max_text_length", "max_name_length", "max_room_bytes", "max_spectators")


class Outcome(Struct, frozen=True):
    ranks: dict[str, int]
    reason: str

    @classmethod
    def of(cls, result: Result) -> "Outcome":
        return cls({each.player.id: each.rank for each in result.standings}, result.reason)


class Entry(Struct, omit_defaults=True):
    """One transaction."""

    at: int
    revision: int
    inputs: list[inputs.AnyInput]
    due: int | None = None
    """When the room's first timer was due before it. Only under other rules is one due earlier."""
    maintenance: bool = False
    results: list[Outcome] = []
    has_fault: bool = False

    @classmethod
    def of(cls, runner: RuleRunner, taken: list[Any], *, has_fault: bool = False) -> "Entry":
        due, results = min(runner.initial.timers.values(), default=None), map(Outcome.of, runner.results)
        return cls(
            runner.now, runner.revision, taken, due, runner.config.maintenance, list(results), has_fault
        )


class Fault(Struct):
    id: str
    rule: str
    cause: str
    message: str
    """The exception's type and text, which may quote a secret."""


class Recording(Struct, omit_defaults=True):
    format: int
    game: str
    code: str
    settings: dict[str, Any]
    disabled: list[Feature]
    limits: dict[str, int]
    room: RoomState
    pinned: list[bytes]
    entries: list[Entry] = []
    fault: Fault | None = None

    @classmethod
    def before(cls, runner: RuleRunner, pinned: list[bytes] | None) -> "Recording":
        """The room as it was before this runner's rules."""
        game, config = runner.game.name, runner.config
        settings, limits = config.settings.get(game, {}), {name: getattr(config, name) for name in LIMITS}
        disabled = sorted(config.disabled)
        return cls(FORMAT, game, runner.code, dict(settings), disabled, limits, runner.initial, pinned or [])

    @property
    def users(self) -> list[str]:
        """All of whom it holds anything."""
        return sorted(set(self._users()) - {""})

    @property
    def former_users(self) -> list[str]:
        """Those whom the room still remembers. They may have been erased long before it was recorded."""
        room = self.room
        remembered = {*(each.user for each in (*room.departed, *room.former)), *room.barred}
        return sorted(remembered - {"", *(seat.player.user for seat in room.seats)})

    def _users(self) -> Iterator[str]:
        yield from (*(seat.player.user for seat in self.room.seats), *self.former_users)
        for each in (each for entry in self.entries for each in entry.inputs):
            if isinstance(each, inputs.Join | inputs.Attach) and each.player:
                yield each.player.user
            if isinstance(each, inputs.Join) and each.event == INVITE:
                yield msgspec.json.decode(each.payload, type=Invitation).user
            elif isinstance(each, inputs.Open):
                yield from (player.user for player in each.reservation.players)
            elif isinstance(each, inputs.Decline):
                yield each.user
