"""The instants at which processes do their batched and periodic work.

Waking a process costs several times what a command does. So all such work falls on the multiples of one tick,
by the time of day: a process does it in one wake, and the messages of many reach their receiver together.
Clocks that disagree cost only that saving.
"""

import asyncio
import time
from collections.abc import Awaitable

from shared.timing import HEARTBEAT_SECONDS

TICK_SECONDS = HEARTBEAT_SECONDS / 20
EARLY_SECONDS = 0.002
"""The event loop rounds its timers, and one that fires a little early must not get the same instant again."""


def until_next(period: float) -> float:
    return period + EARLY_SECONDS - (time.time() + EARLY_SECONDS) % period


def tick(period: float) -> Awaitable[None]:
    """Sleep until the next multiple of `period`, which is itself a multiple of the tick."""
    return asyncio.sleep(until_next(period))
