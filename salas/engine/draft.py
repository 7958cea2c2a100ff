"""What one rule works on. A game sees it through `salas.Room`, and the runner keeps it or drops it whole."""

from msgspec import Struct

from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.state import Callback, Notification, Result, RoomState, ServerEvent


class PinsNeeded(BaseException):
    """A rule wants the pinned events, which were not loaded. The caller loads them and runs it all again."""


class Draft(Struct, gc=False):
    game: GameDefinition
    code: str
    now: int
    revision: int
    config: EngineConfig
    room: RoomState
    """A copy, for the rule to change."""
    earlier_pins: list[bytes] | None
    """What was pinned before this rule, or None if that has not been loaded."""
    may_copy_pins: bool
    ack: Callback | None
    """The sender's callback, until it is answered."""

    # What the rule has produced
    events: list[ServerEvent] = []
    results: list[Result] = []
    notifications: list[Notification] = []
    faults: list[tuple[str, Exception]] = []
    """Mistakes that are reported, and do not undo the rule."""
    new_pins: list[bytes] = []
    unpinned: bool = False
    pins_refused: bool = False
    closes: bool = False
    reads_clock: bool = False
