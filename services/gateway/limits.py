"""Limits on how fast a client may send, and all the clients at one address."""

import asyncio
import contextlib
import math
import re
from itertools import accumulate
from typing import NamedTuple
from weakref import WeakValueDictionary

from shared.settings import Settings

EVENT_BURST_SECONDS = 5
ROOM_LISTS_PER_MINUTE = 120
RENAMES_PER_MINUTE = 30
CREATIONS_PER_MINUTE = 120
API_REQUESTS_PER_MINUTE = 600
"""These four are for one client. An address's rates suit a whole school, and `budget` stops a hog."""
GUESSERS_PER_ADDRESS = 10
"""It takes so many clients to use up an address's wrong codes, and it may save up as many minutes of them."""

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

    def charge(self, full_at: float, now: float, times: int = 1) -> float:
        return (full_at if full_at > now else now) + times * self.cost


class Sender(NamedTuple):
    address: str | None
    """None is exempt."""
    client: str
    """A user, or else a connection. Empty for a request that shows neither."""


class Quota:
    """A rate a minute for each address, and one for each client. A burst may be so many `minutes` worth."""

    def __init__(self, for_address: float, for_client: float, minutes: int = 1) -> None:
        self._rates = [Rate(per_minute / 60, minutes * 60) for per_minute in (for_address, for_client)]
        self._locks: WeakValueDictionary[Sender, asyncio.Lock] = WeakValueDictionary()
        self._full_at: dict[tuple[str, Rate], float] = {}
        self._now = asyncio.get_running_loop().time

    def allows(self, sender: Sender) -> bool:
        return all(key[1].allows(self._full_at.get(key, 0), self._now()) for key in self._buckets(sender))

    def charge(self, sender: Sender) -> None:
        for key in self._buckets(sender):
            self._full_at[key] = key[1].charge(self._full_at.get(key, 0), self._now())

    def refund(self, sender: Sender) -> None:
        """For what was charged before its outcome was known, so that a whole burst could not pass."""
        for key in self._buckets(sender):
            self._full_at[key] = self._full_at.get(key, 0) - key[1].cost

    def lock(self, sender: Sender) -> contextlib.AbstractAsyncContextManager[None]:
        """A client's requests take turns under it, so that those which will be refunded refuse no other."""
        return self._locks.setdefault(sender, asyncio.Lock()) if sender.address else contextlib.nullcontext()

    def forget_idle(self) -> None:
        now = self._now()
        self._full_at = {key: full_at for key, full_at in self._full_at.items() if full_at > now}

    def _buckets(self, sender: Sender) -> list[tuple[str, Rate]]:
        if sender.address is None:
            return []
        return [(name, rate) for name, rate in zip(sender, self._rates, strict=True) if name]


class Limits:
    def __init__(self, settings: Settings) -> None:
        def unless_off(rate: float) -> float:
            return rate if settings.rate_limits else math.inf

        self.events = Rate(unless_off(settings.events_per_second), EVENT_BURST_SECONDS)
        self.creations = Quota(unless_off(settings.creations_per_minute), unless_off(CREATIONS_PER_MINUTE))
        # A guesser can be any number of clients, so only the address's rate keeps guessing hopeless.
        guesses = unless_off(settings.wrong_codes_per_minute)
        self.wrong_codes = Quota(guesses, guesses / GUESSERS_PER_ADDRESS, minutes=GUESSERS_PER_ADDRESS)
        # A room that is opened by its name is a wrong guess too, but a school makes many more of those.
        self.new_names = Quota(guesses, guesses / GUESSERS_PER_ADDRESS, minutes=2 * GUESSERS_PER_ADDRESS)
        self.api_requests = Quota(
            unless_off(settings.api_requests_per_minute), unless_off(API_REQUESTS_PER_MINUTE)
        )
        self.room_lists = Quota(math.inf, unless_off(ROOM_LISTS_PER_MINUTE))
        self.renames = Quota(math.inf, unless_off(RENAMES_PER_MINUTE))

    def forget_idle(self) -> None:
        for quota in vars(self).values():
            if isinstance(quota, Quota):
                quota.forget_idle()
