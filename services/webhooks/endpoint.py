"""What the whole deployment knows of the receiver: whether there is one, and whether it wants a pause.

Workers queue webhooks unless they learn, with their heartbeat, that a lease has run out. Senders renew that
lease, and only matchmakers without an address count it down. It is a count and not a time, so that it cannot
run out while the matchmakers or Redis are down.
"""

import contextlib
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from hashlib import sha256

from shared.store import Script, Store

LEASE = 120
GONE = -1
"""A pause that lasts until an operator ends it."""
THROTTLE_MS, LONGEST_PAUSE_MS = 1000, 86_400_000

_RENEW = Script("renew", __package__)
_COUNT_DOWN = Script("count_down", __package__)
_PAUSE = Script("pause", __package__)


class Endpoint:
    def __init__(self, store: Store, url: str) -> None:
        self._store = store
        # A pause holds for one address, so a new one starts afresh. The address itself may hold a secret.
        self._name = sha256(url.encode()).hexdigest()[:16]

    async def renew(self) -> int:
        """Renew the lease. Returns what is left of a pause: milliseconds, or `GONE`."""
        keys = self._store.keys
        return int(
            await self._store.run_one(_RENEW, [keys.heartbeats, keys.webhook_pauses], LEASE, self._name)
        )

    async def pause(self, milliseconds: int) -> None:
        await self._store.run_one(_PAUSE, [self._store.keys.webhook_pauses], self._name, milliseconds)


async def count_down(store: Store) -> int:
    """Returns what is left of the lease."""
    return int(await store.run_one(_COUNT_DOWN, [store.keys.heartbeats]))


def pause_asked(status: int, headers: Mapping[str, str]) -> int:
    """The pause that a refusal asks for, in milliseconds, or `GONE`."""
    if status == 410:
        return GONE
    least = THROTTLE_MS if status in (429, 502, 504) else 0
    retry_after, seconds = headers.get("Retry-After", "").strip(), 0.0
    if retry_after.isascii() and retry_after.replace(".", "", 1).isdigit():
        seconds = float(retry_after)
    elif until := _moment(retry_after):
        # The date is by the receiver's clock, which need not agree with ours.
        seconds = until - (_moment(headers.get("Date", "")) or time.time())
    return round(min(max(seconds * 1000, least), LONGEST_PAUSE_MS))


def _moment(text: str) -> float | None:
    with contextlib.suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
