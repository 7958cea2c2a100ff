"""Measures how long Salas keeps a player waiting, so that their room can give that time back. No I/O.

Only the gateway knows when a player was sent an event, and when their move came. It says so by the room's
clock, which it follows from the room's own messages, so the two machines' clocks need not agree.
"""

from collections.abc import Callable

from shared.timing import HEARTBEAT_MS, LATE_MS


class RunningClock:
    """Milliseconds in which this process has run. It must be read at every heartbeat."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._read_at = round(now() * 1000)
        self._stopped = 0
        self.stopped_at = 0
        """What it read when the process was last frozen."""

    def read(self) -> int:
        now = round(self._now() * 1000)
        if now - self._read_at > LATE_MS:
            self._stopped += now - self._read_at - HEARTBEAT_MS
            self.stopped_at = now - self._stopped
        self._read_at = now
        return now - self._stopped


class Delay:
    """For one seat. A lag is our clock when something came, less the room's clock when it left."""

    __slots__ = ("_latest", "_latest_at", "_seated_at", "_worst", "_worst_at")

    def __init__(self, seated_at: int, now: int) -> None:
        self._seated_at = self._latest_at = self._worst_at = seated_at
        self._latest = self._worst = now - seated_at

    def heard(self, at: int, now: int) -> None:
        if at > self._latest_at:
            self._latest_at, self._latest = at, now - at

    def delivered(self, at: int, now: int) -> None:
        """What a player missed while they were away is not late."""
        if at >= self._seated_at and now - at > self._worst:
            self._worst_at, self._worst = at, now - at

    def room_time(self, clock: RunningClock) -> int:
        """As its player knows it."""
        return clock.read() - self._latest

    def report(self, clock: RunningClock) -> tuple[int, tuple[int, int] | None]:
        """The room's time, and the span of the latest event since the last report."""
        now, late = clock.read() - self._latest, None
        if (overdue := self._worst - self._latest) > LATE_MS:
            # After a freeze every earlier event looks late by its length, and the wait began with the freeze.
            since = max(self._worst_at, clock.stopped_at - self._worst)
            late = since, since + overdue
        # If the present lag turns out to be long, the room has given it back from `now`, and knows that span.
        self._worst_at, self._worst = now, self._latest
        return now, late
