"""Redis's one budget: what is spare below the line at which all new rooms are refused.

Nobody may hold more than a share of what is spare, so the shares shrink as Redis fills, and whoever holds the
most reaches theirs first. A room's log is cut to its share. Once Redis is half full, rooms are also counted
against the user and the address that opened them. One past their share opens no more, and their rooms are
kept small.
"""

import hmac
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import structlog

from shared.metrics import DEPENDENCY_FAILURES, DEPENDENCY_PROBLEM
from shared.store.connect import Client
from shared.store.info import read_primaries

COUNT_ABOVE = 0.5
REFUSE_ABOVE = 0.85
ACCEPT_BELOW = 0.82
"""A little lower, so that the state does not change with every room that opens or closes."""
WITHHELD_SECONDS = 60
"""How seldom to ask a Redis that does not tell."""
CAUSE = "nearly_full"
ROOM_SHARE, HEAVY_ROOM_SHARE = 1 / 64, 1 / 4096
SHARES = {"u": 1 / 4, "a": 1}
"""Of what is spare: for a user, and for an address."""
LEAST_SHARE = 1 / 16
"""Of the memory in use. An address that holds less has not filled Redis, and its matches must go on."""
LEAST_ROOM_BYTES, LEAST_HEAVY_ROOM_BYTES = 64 << 10, 2 << 10
HOLDERS_PER_TAG = 16

log = structlog.get_logger()


def holders(key: bytes, address: str, user: str) -> tuple[str, ...]:
    """A client with no address, as the load tester's are, is exempt."""
    if not address:
        return ()
    digest = hmac.digest(key, address.encode(), "sha256")[:8].hex()
    return (f"a{digest}", f"u{user}") if user else (f"a{digest}",)


class Memory(NamedTuple):
    is_short: bool = False
    """Whether all new rooms must be refused."""
    room_bytes: int = 1 << 40
    """A room's share."""
    heavy_room_bytes: int = 1 << 40
    """That of a heavy holder's room, for its log and for its state."""
    is_counted: bool = False
    heavy: frozenset[str] = frozenset()
    """The holders who are past their share."""

    def is_heavy(self, holders: tuple[str, ...]) -> bool:
        return not self.heavy.isdisjoint(holders)

    def log_cap(self, holders: tuple[str, ...], most: int) -> int:
        return min(most, self.heavy_room_bytes if self.heavy and self.is_heavy(holders) else self.room_bytes)


class MemoryWatch:
    def __init__(self, client: Client, read_holdings: Callable[..., Awaitable[list[bytes]]]) -> None:
        self.current = Memory()
        self._read_holdings = read_holdings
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
        was_short = self.current.is_short
        is_short = fullness >= ACCEPT_BELOW if was_short else fullness > REFUSE_ABOVE
        if is_short and not was_short:
            self._counter.inc()
            log.warning("Redis is nearly full; new rooms are refused", cause=CAUSE, used=f"{fullness:.0%}")
        elif was_short and not is_short:
            log.info("Redis has room for new rooms again")
        self._gauge.set(is_short)
        if not (limit := sum(primary.maxmemory or 0 for primary in primaries)):
            self.current = Memory(is_short)
            return
        spare, is_counted = max(0, REFUSE_ABOVE - fullness) * limit, fullness > COUNT_ABOVE
        heavy = await self._heavy(max(spare, LEAST_SHARE * fullness * limit)) if is_counted else frozenset()
        room_bytes = max(LEAST_ROOM_BYTES, round(spare * ROOM_SHARE))
        heavy_room_bytes = max(LEAST_HEAVY_ROOM_BYTES, round(spare * HEAVY_ROOM_SHARE))
        self.current = Memory(is_short, room_bytes, heavy_room_bytes, is_counted, heavy)

    async def _heavy(self, spare: float) -> frozenset[str]:
        found, held = await self._read_holdings(0, HOLDERS_PER_TAG - 1, "REV", "WITHSCORES"), Counter[str]()
        for holder, size in zip(found[::2], found[1::2], strict=True):
            held[holder.decode()] += int(float(size))
        return frozenset(each for each, size in held.items() if size > SHARES[each[0]] * spare)
