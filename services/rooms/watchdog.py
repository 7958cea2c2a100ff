"""Times each room's transaction, and notes which rule is running, so that the one at fault can be named."""

import marshal
import math
import mmap
import signal
import time
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from shared.messages import ArrayStruct

NAME_LENGTH = 200
NOTE_BYTES = 2048
REARM_SECONDS = 0.01
"""Most transactions are far shorter than this, and share one setting of the timer."""
SUSPECT_SECONDS = 0.025
"""The main queue's patience with a rule that has just failed in another room."""

Sender = tuple[str, int] | None
"""The connection, and the number of its event. None for a timer, a hook or a view."""


class Failure(ArrayStruct):
    """A rule ran past its budget, or ended its process."""

    cause: Literal["timeout", "crash"]
    rule: str
    sender: Sender
    stack: list[str]


class RuleFailed(Exception):
    """Stands for a rule that is known to fail, and so is not run again."""

    def __init__(self, failure: Failure) -> None:
        self.cause, self.stack = failure.cause, failure.stack


class Progress(NamedTuple):
    job: int
    """Its place in the request, or -1 between requests."""
    rule: str
    sender: Sender


class Watchdog:
    def __init__(self, timer: int, seconds: float) -> None:
        """`timer` is the kind of interval timer, whose signal ends a transaction that takes `seconds`."""
        self.seconds = seconds and seconds + REARM_SECONDS
        self.sender: Sender = None
        self.failed_sender: Sender = None
        """The sender whose event was refused in this job, for having failed before."""
        self.failed_rule = ""
        """A rule with no sender that was left out in this job, for the same reason."""
        self.refused: tuple[str, ...] = ()
        """The rules that were not run for that reason, since its reader last cleared it."""
        self._timer = timer
        self._note: tuple[int, str, Sender] = (-1, "", None)
        self._job = -1
        self._failures: Sequence[Failure] = ()
        self._suspects: Collection[str] = ()
        self._started = self._armed = self._rule_started = self._longest = 0.0
        self._rule = self._slowest = ""
        self.stop()

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    @property
    def progress(self) -> Progress:
        return Progress(*self._note)

    def start_job(self, job: int, failures: Sequence[Failure], suspects: Collection[str]) -> float:
        """Returns the time."""
        now = self._started = time.perf_counter()
        if job == 0 or now - self._armed > REARM_SECONDS:
            self._armed = now
            signal.setitimer(self._timer, self.seconds)
        self._job, self._failures, self._suspects = job, failures, suspects
        self.sender = self.failed_sender = None
        self.failed_rule = self._rule = self._slowest = ""
        self._longest, self.refused = 0.0, ()
        self._write("")
        return now

    def slowest_rule(self) -> tuple[str, float]:
        """With its time, which lasts until the next rule begins, or until now."""
        seconds = time.perf_counter() - self._rule_started
        return (
            (self._rule, seconds)
            if self._rule and seconds > self._longest
            else (self._slowest, self._longest)
        )

    def before_rule(self, rule: str) -> None:
        rule = rule[:NAME_LENGTH]
        for failure in self._failures:
            if failure.rule == rule and failure.sender == self.sender:
                if self.sender:
                    self.failed_sender = self.sender
                else:
                    self.failed_rule = self.failed_rule or rule
                self.refused += (rule,)
                raise RuleFailed(failure)
        if rule in self._suspects:
            self._armed = -math.inf
            signal.setitimer(self._timer, min(self.seconds, SUSPECT_SECONDS))
        now = time.perf_counter()
        if self._rule and now - self._rule_started > self._longest:
            self._slowest, self._longest = self._rule, now - self._rule_started
        self._rule, self._rule_started = rule, now
        self._write(rule)

    def is_sender_at_fault(self) -> bool:
        """After an event: it has failed before, or has left too little time for a later rule."""
        if self._failures and self.sender and self.elapsed > self.seconds / 2:
            self.failed_sender = self.sender
        return self.failed_sender is not None and self.failed_sender == self.sender

    def stop(self) -> None:
        if self._job >= 0:
            signal.setitimer(self._timer, 0)
        self._job = -1
        self._write("")

    def _write(self, rule: str) -> None:
        self._note = (self._job, rule, self.sender)


class ChildWatchdog(Watchdog):
    """Keeps its progress in memory that is shared with a child, so that it can be read after that dies."""

    def __init__(self, seconds: float) -> None:
        self._shared = mmap.mmap(-1, NOTE_BYTES)
        super().__init__(signal.ITIMER_REAL, seconds)

    @property
    def progress(self) -> Progress:
        return Progress(*marshal.loads(self._shared))

    def _write(self, rule: str) -> None:
        note = marshal.dumps((self._job, rule, self.sender))
        self._shared[: len(note)] = note
