"""What happens under overload. No I/O.

Each game's commands have a lane in the gateway, with credit for so many to be unanswered at once. An answer
gives the credit back, and what has none waits here, where there is only one copy of it. So one game's backlog
holds up no other game, and no move is refused or lost.

- Moves and joins have ample credit, until a worker says that their game is `Overloaded`, because its rules
  keep work waiting there. Then they have as much as the workers have just answered. Resumes and a backend's
  commands always have ample credit.
- Larger commands have lanes with less credit, so that a move waits behind a few megabytes at most.
- Leaves and log fetches come by the thousand when a network fails, so their lanes always have little.
- The newest and the oldest command go by turns. So none waits for ever, and when a surge ends, new moves do
  not wait until its backlog is gone.
- While new moves are kept waiting, the lane is behind, and newcomers to its game are refused.
  So are those to any game in a `Stall`, when no worker answers at all.
"""

import math
from collections import deque
from collections.abc import Hashable
from itertools import takewhile

from msgspec import Struct

from shared.messages import ArrayStruct, RoomCommand
from shared.timing import GRACE_SECONDS, HEARTBEAT_SECONDS, RESEND_SECONDS

AMPLE, LITTLE, LEAST = 4000, 200, 2
SMALL_BYTES = 1 << 10
SIZE_CREDITS = (AMPLE, AMPLE // 8, 16, 4)
"""For commands of up to 1, 8 and 64 KB, and for the rest."""
STALLED_ROOMS = 4
WAIT_SECONDS = 2 * HEARTBEAT_SECONDS
"""Under overload a command spends about this long in a worker. Any longer here, and it is kept waiting."""
NEW_SECONDS = 2 * RESEND_SECONDS
"""An older command may be left from a surge that has ended, so it does not count against newcomers."""


def size_class(size: int) -> int:
    return sum(size > SMALL_BYTES * 8**n for n in range(len(SIZE_CREDITS) - 1))


class Pending(Struct, gc=False):
    message: ArrayStruct
    since: float
    """When the client sent it."""
    needs_answer: bool = True
    sends: int = 0
    sent_at: float = 0


class Lane:
    def __init__(self, credit: int) -> None:
        self.waiting: dict[Hashable, Pending] = {}
        self.is_limited = False
        self._full_credit = credit
        self._in_flight: dict[Hashable, Pending] = {}
        """Oldest first."""
        self._answered_at: deque[float] = deque()
        self._limited_at = self._kept_waiting_at = -math.inf
        self._newest_next = False

    def limit(self, now: float) -> None:
        self.is_limited, self._limited_at = True, now

    def remove(self, key: Hashable, now: float) -> None:
        if not self._in_flight.pop(key, None):
            self.waiting.pop(key, None)
        elif self.is_limited:
            self._answered_at.append(now)

    def take(self, now: float) -> list[Pending]:
        """The commands that there is credit for. They are in flight from now."""
        free = self._credit(now) - len(self._in_flight)
        if free >= len(self.waiting):
            taken, self.waiting = self.waiting, {}
        else:
            taken = {key: self.waiting.pop(key) for key in self._by_turns(free)}
        for key, pending in taken.items():
            pending.sends += 1
            pending.sent_at = now
            if pending.needs_answer:
                self._in_flight[key] = pending
        return list(taken.values())

    def resend(self, sent_by: float, now: float) -> list[ArrayStruct]:
        """Take back the credit of what was sent by then, or a stuck room would keep it."""
        overdue = list(takewhile(lambda item: item[1].sent_at <= sent_by, self._in_flight.items()))
        for key, pending in overdue:
            # It is now neither the newest nor the oldest, so that it cannot take every turn.
            pending.since = now - NEW_SECONDS
            self.waiting[key] = self._in_flight.pop(key)
        return [pending.message for _, pending in overdue]

    def review(self, now: float) -> None:
        """Called many times a second."""
        if self.is_limited or len(self._in_flight) >= self._full_credit:
            kept = (each.since for each in self.waiting.values() if now - each.since > WAIT_SECONDS)
            self._kept_waiting_at = max(self._kept_waiting_at, max(kept, default=-math.inf))
        if self.is_limited and now - self._limited_at > RESEND_SECONDS:
            self.is_limited = bool(self.waiting) and self._credit(now) < self._full_credit

    def note_input(self, key: Hashable, now: float) -> None:
        """Once every connection has a command waiting, this is the only sign that the load goes on."""
        if (pending := self.waiting.get(key)) and self.is_limited and now - pending.since > WAIT_SECONDS:
            self._kept_waiting_at = now - WAIT_SECONDS

    def is_behind(self, now: float) -> bool:
        return now - self._kept_waiting_at < NEW_SECONDS

    def _credit(self, now: float) -> int:
        if not self.is_limited:
            return self._full_credit
        while self._answered_at and now - self._answered_at[0] > WAIT_SECONDS:
            self._answered_at.popleft()
        # Workers keep saying that a game is overloaded. Once they stop, its credit grows.
        growth = max(1, (now - self._limited_at) / RESEND_SECONDS)
        return min(self._full_credit, int((LEAST + len(self._answered_at)) * growth))

    def _by_turns(self, count: int) -> list[Hashable]:
        by_age = deque(sorted(self.waiting, key=lambda key: self.waiting[key].since) if count > 0 else ())
        keys = []
        for _ in range(count):
            self._newest_next = not self._newest_next
            keys.append(by_age.pop() if self._newest_next else by_age.popleft())
        return keys


class Stall:
    """Room after room goes unanswered, while no other answers. A few stuck rooms cannot keep that up.

    A server that restarts is back within the grace, and its newcomers only wait.
    """

    def __init__(self) -> None:
        self._rooms: set[str] = set()
        self._answered_at = self._began_at = self._grew_at = -math.inf

    def note_answer(self, now: float) -> None:
        self._answered_at = now
        self._rooms.clear()

    def note_overdue(self, message: ArrayStruct, now: float) -> None:
        is_quiet = now - self._answered_at > WAIT_SECONDS
        if is_quiet and isinstance(message, RoomCommand) and message.code not in self._rooms:
            self._began_at = self._began_at if self._rooms else now
            self._rooms.add(message.code)
            self._grew_at = now

    def is_on(self, now: float) -> bool:
        has_lasted = len(self._rooms) >= STALLED_ROOMS and now - self._began_at > GRACE_SECONDS
        return has_lasted and now - self._grew_at < NEW_SECONDS
