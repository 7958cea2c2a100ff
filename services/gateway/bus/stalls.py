"""The rooms in which this gateway's players have been kept waiting, whatever the cause. No I/O.

Heartbeats can get through while commands do not: past one slow primary of a Cluster, or over a link that
loses packets. Only the gateway sees the whole wait, so its heartbeats name these rooms, and workers put their
deadlines off.
"""

from collections import Counter
from collections.abc import Hashable

import structlog

from services.gateway import metrics
from shared.messages import ArrayStruct, FetchLog, HandleEvents, Join, Resume, RoomId
from shared.outages import DELAY_MS, GAP_MS, GRACE_MS

STALL_SECONDS = GAP_MS / 1000
REPORT_SECONDS = (GRACE_MS - 2 * DELAY_MS) / 1000
"""Redis remembers the last report for one delay, and a deadline is then put off by another."""
MAX_ROOMS_PER_GAME = 100
"""In place of more, their game is named."""

log = structlog.get_logger()


class Stalls:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, tuple[float, ArrayStruct]] = {}
        """Oldest first."""
        self._report_until: dict[RoomId, float] = {}

    def posted(self, key: Hashable, message: ArrayStruct, now: float) -> None:
        """A resend does not begin a new wait."""
        self._waiting.setdefault(key, (now, message))

    def ended(self, key: Hashable, now: float) -> None:
        if (wait := self._waiting.pop(key, None)) and now - wait[0] > STALL_SECONDS:
            self._note(wait[1], now)

    def progressed(self, key: Hashable, now: float) -> None:
        """The room is being served. The time that a player's own burst of moves takes is no stall."""
        if wait := self._waiting.get(key):
            self.ended(key, now)
            self.posted(key, wait[1], now)

    def report(self, now: float) -> list[str]:
        """Games, and rooms as GAME:CODE."""
        for since, message in self._waiting.values():
            if now - since <= STALL_SECONDS:
                break
            self._note(message, now)
        self._report_until = {room: until for room, until in self._report_until.items() if until > now}
        counts = Counter(room.game for room in self._report_until)
        crowded = {game for game, count in counts.items() if count > MAX_ROOMS_PER_GAME}
        return sorted({room.game if room.game in crowded else str(room) for room in self._report_until})

    def _note(self, message: ArrayStruct, now: float) -> None:
        if not isinstance(message, HandleEvents | Join | Resume | FetchLog):
            return
        room = RoomId(message.game, message.code)
        if not self._report_until:
            log.warning("commands are kept waiting, so their rooms' deadlines are put off", cause="stall")
        if room not in self._report_until:
            metrics.STALLS.inc()
        self._report_until[room] = now + REPORT_SECONDS
