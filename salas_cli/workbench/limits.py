"""The server's time limits, for a game's code that runs in the test kit."""

import contextlib
import time
from collections.abc import Iterator

from salas.testing.check import TooSlow
from salas.testing.work import Limits
from shared.time_limit import OutOfTime, cpu_time_limit, wall_time_limit

TASKS_SHARE = 0.25


class TimedLimits(Limits):
    """Tasks run for only a share of all the time, so that a slow engine does not hold up the rest."""

    def __init__(self, rule_seconds: float, *, runs_tasks: bool = True) -> None:
        self._rule_seconds, self._runs_tasks = rule_seconds, runs_tasks
        self._started, self._task_seconds = time.monotonic(), 0.0
        self._is_timing = False

    @contextlib.contextmanager
    def rules(self) -> Iterator[None]:
        """By the wall clock, as in a worker's child. A busy machine gets the benefit of the doubt."""
        if self._is_timing or not self._rule_seconds:
            yield
            return
        self._is_timing = True
        try:
            with cpu_time_limit(self._rule_seconds), wall_time_limit(3 * self._rule_seconds):
                yield
        except OutOfTime as error:
            advice = "make it a task, or give the bot `seconds`"
            raise TooSlow(f"a rule or a bot took more than {self._rule_seconds:g} s ({advice})") from error
        finally:
            self._is_timing = False

    @contextlib.contextmanager
    def task(self, name: str, seconds: float) -> Iterator[None]:
        started = time.monotonic()
        try:
            with wall_time_limit(seconds):
                yield
        except OutOfTime as error:
            raise TooSlow(f"the task {name} took more than its {seconds:g} s") from error
        finally:
            self._task_seconds += time.monotonic() - started

    def has_time_for_tasks(self) -> bool:
        return self._runs_tasks and self._task_seconds <= TASKS_SHARE * (time.monotonic() - self._started)
