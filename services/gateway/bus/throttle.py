"""Holds back the commands of a game whose rules need more time than the workers have.

The backlog waits here, and not in the workers, because here there is only one copy of it. Commands that were
all sent at once would all be sent again a second later, and workers would spend their time on the same rooms.
"""

import math
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from shared.messages import ArrayStruct

MIN_IN_FLIGHT = 2
ROUND_TRIP_SECONDS = 0.45
"""As many commands may be in flight as were answered in this long, so each takes about this long."""
RENEWAL_SECONDS = 1
"""Workers repeat `Overloaded` more often than this. Once they stop, the limit grows and then goes."""
FRESH_SECONDS = 0.5
BEHIND_SECONDS = 1.5
RECENT_COMMANDS = 64


class Waiting(NamedTuple):
    command: ArrayStruct
    since: float
    """When the client sent it."""
    was_sent: bool


class Throttle:
    def __init__(self) -> None:
        self.renewed_at = 0.0
        self._fresh: OrderedDict[Hashable, Waiting] = OrderedDict()
        self._backlog: OrderedDict[Hashable, Waiting] = OrderedDict()
        self._in_flight: set[Hashable] = set()
        self._answered_at: deque[float] = deque()
        self._fell_behind_at = -math.inf
        self._fresh_next = False

    def add(self, key: Hashable, waiting: Waiting, now: float) -> None:
        self._in_flight.discard(key)
        if now - waiting.since < FRESH_SECONDS:
            self._fresh[key] = waiting
        else:
            self._add_to_backlog(key, waiting)

    def remove(self, key: Hashable, now: float) -> None:
        if key in self._in_flight:
            self._in_flight.remove(key)
            self._answered_at.append(now)
        else:
            self.withdraw(key, even_if_sent=True)

    def withdraw(self, key: Hashable, *, even_if_sent: bool) -> bool:
        for queue in (self._fresh, self._backlog):
            if (waiting := queue.get(key)) and (even_if_sent or not waiting.was_sent):
                del queue[key]
                return True
        return False

    def release(self, now: float) -> Iterator[tuple[Hashable, ArrayStruct]]:
        """The commands that may be sent now: a fresh one and one from the backlog by turns.

        So none waits for ever, and when a surge ends, new moves do not wait until its backlog is gone.
        """
        while self._fresh and now - next(iter(self._fresh.values())).since >= FRESH_SECONDS:
            self._add_to_backlog(*self._fresh.popitem(last=False))
        while self._answered_at and now - self._answered_at[0] > ROUND_TRIP_SECONDS:
            self._answered_at.popleft()
        limit = (MIN_IN_FLIGHT + len(self._answered_at)) * max(1, (now - self.renewed_at) / RENEWAL_SECONDS)
        while (self._fresh or self._backlog) and len(self._in_flight) < limit:
            self._fresh_next = not self._fresh_next
            key, waiting = self._take(recent=self._fresh_next)
            self._in_flight.add(key)
            yield key, waiting.command

    def note_input(self, key: Hashable, now: float) -> None:
        """Once every connection has a command in the backlog, this is the only sign that the load goes on."""
        if key in self._backlog:
            self._fell_behind_at = max(self._fell_behind_at, now)

    def is_falling_behind(self, now: float) -> bool:
        """Whether recent commands are kept waiting. The backlog of an earlier surge does not count."""
        return now - self._fell_behind_at < BEHIND_SECONDS

    def has_expired(self, now: float) -> bool:
        return not self._fresh and not self._backlog and now - self.renewed_at > RENEWAL_SECONDS

    def _take(self, *, recent: bool) -> tuple[Hashable, Waiting]:
        if self._fresh and (recent or not self._backlog):
            return self._fresh.popitem(last=False)
        if not recent:
            return self._backlog.popitem(last=False)
        # A move that was only just too late need not wait for the whole backlog.
        key = max(islice(reversed(self._backlog), RECENT_COMMANDS), key=lambda key: self._backlog[key].since)
        return key, self._backlog.pop(key)

    def _add_to_backlog(self, key: Hashable, waiting: Waiting) -> None:
        self._backlog[key] = waiting
        self._fell_behind_at = max(self._fell_behind_at, waiting.since + FRESH_SECONDS)
