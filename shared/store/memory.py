"""Watches how full Redis is, so that new rooms are refused while those in play still have room to grow."""

import time

import structlog

from shared.metrics import DEPENDENCY_FAILURES, DEPENDENCY_PROBLEM
from shared.store.connect import Client
from shared.store.info import read_primaries

REFUSE_ABOVE = 0.85
ACCEPT_BELOW = 0.82
"""A little lower, so that the state does not change with every room that opens or closes."""
WITHHELD_SECONDS = 60
"""How seldom to ask a Redis that does not tell."""
CAUSE = "nearly_full"

log = structlog.get_logger()


class MemoryWatch:
    def __init__(self, client: Client) -> None:
        self.nearly_full = False
        self._client = client
        self._ask_at = 0.0
        self._gauge = DEPENDENCY_PROBLEM.labels("redis", CAUSE)
        self._counter = DEPENDENCY_FAILURES.labels("redis", CAUSE)

    async def refresh(self) -> None:
        if time.monotonic() < self._ask_at:
            return
        primaries = await read_primaries(self._client, "memory")
        if all(primary.maxmemory is None for primary in primaries):
            self._ask_at = time.monotonic() + WITHHELD_SECONDS
        fullness = max((primary.fullness for primary in primaries), default=0)
        if not self.nearly_full and fullness > REFUSE_ABOVE:
            self.nearly_full = True
            self._counter.inc()
            log.warning("Redis is nearly full; new rooms are refused", cause=CAUSE, used=f"{fullness:.0%}")
        elif self.nearly_full and fullness < ACCEPT_BELOW:
            self.nearly_full = False
            log.info("Redis has room for new rooms again")
        self._gauge.set(self.nearly_full)
