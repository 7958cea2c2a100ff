"""What one rule works on. A game sees it through `salas.Room`, and the runner keeps it or drops it whole."""

from msgspec import Struct

from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.state import Callback, Notification, Result, RoomState, ServerEvent, Task, TaskEnded, Work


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
    work: list[Work] = []
    faults: list[tuple[str, Exception]] = []
    """Mistakes that are reported, and do not undo the rule."""
    new_pins: list[bytes] = []
    unpinned: bool = False
    pins_refused: bool = False
    closes: bool = False
    reads_clock: bool = False

    def start_task(self, entry: str, task: Task) -> None:
        self.stop_task(entry)
        self.room.tasks = {**self.room.tasks, entry: task.id}
        self.work.append(task)

    def stop_task(self, entry: str) -> None:
        if task_id := self.room.tasks.get(entry):
            self.room.tasks = {other: each for other, each in self.room.tasks.items() if other != entry}
            self.work.append(TaskEnded(task_id))

    def forget_earlier_tasks(self) -> None:
        """They still run, since their work may matter elsewhere, but their outcomes are dropped."""
        started = {each.id for each in self.work if isinstance(each, Task)}
        self.room.tasks = {entry: each for entry, each in self.room.tasks.items() if each in started}
