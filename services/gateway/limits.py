"""Limits on what one connection, or one address, may send."""

import asyncio
import contextlib
import math
import re
from itertools import accumulate
from weakref import WeakValueDictionary

from shared.settings import Settings

EVENT_BURST_SECONDS = 5
ROOM_LISTS_PER_MINUTE = 120
RENAMES_PER_MINUTE = 30

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


def nested_beyond(payload: bytes, limit: int) -> bool:
    """Whether valid JSON has arrays or objects more than `limit` deep."""
    if len(payload) <= 2 * limit or payload.count(b"[") + payload.count(b"{") <= limit:
        return False
    brackets = _STRING.sub(b"", payload).translate(None, _NOT_BRACKETS)
    return max(accumulate(map(_STEPS.__getitem__, brackets)), default=0) > limit


class Rate:
    """A token bucket, kept as the one time at which it will be full again."""

    def __init__(self, per_second: float, burst_seconds: float) -> None:
        self.cost = 1 / per_second
        self.slack = max(0, burst_seconds - self.cost)

    def allows(self, full_at: float, now: float) -> bool:
        return full_at - now <= self.slack + self.cost / 2

    def charge(self, full_at: float, now: float) -> float:
        return max(full_at, now) + self.cost


class Quota:
    """A rate for each address, with a burst of one minute's worth."""

    def __init__(self, per_minute: float) -> None:
        self._rate = Rate(per_minute / 60, 60)
        self._full_at: dict[str, float] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._now = asyncio.get_running_loop().time

    def allows(self, address: str | None) -> bool:
        """An address of None is exempt."""
        return address is None or self._rate.allows(self._full_at.get(address, 0), self._now())

    def charge(self, address: str | None) -> None:
        if address is not None:
            self._full_at[address] = self._rate.charge(self._full_at.get(address, 0), self._now())

    def lock(self, address: str | None) -> contextlib.AbstractAsyncContextManager[None]:
        """Hold it over any wait between `allows` and `charge`, or a whole burst would be allowed."""
        return (
            contextlib.nullcontext() if address is None else self._locks.setdefault(address, asyncio.Lock())
        )

    def forget_idle(self) -> None:
        now = self._now()
        self._full_at = {address: full_at for address, full_at in self._full_at.items() if full_at > now}


class Limits:
    def __init__(self, settings: Settings) -> None:
        def unless_off(rate: float) -> float:
            return rate if settings.rate_limits else math.inf

        self.events = Rate(unless_off(settings.events_per_second), EVENT_BURST_SECONDS)
        self.creations = Quota(unless_off(settings.creations_per_minute))
        self.wrong_codes = Quota(unless_off(settings.wrong_codes_per_minute))
        self.api_requests = Quota(unless_off(settings.api_requests_per_minute))
        self.room_lists = Quota(unless_off(ROOM_LISTS_PER_MINUTE))
        """For each user, as is the next."""
        self.renames = Quota(unless_off(RENAMES_PER_MINUTE))

    def forget_idle(self) -> None:
        for quota in (self.creations, self.wrong_codes, self.api_requests, self.room_lists, self.renames):
            quota.forget_idle()
