"""What all of a gateway's connections share."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from random import Random
from typing import Any

from salas.engine.config import EngineConfig
from services.gateway.bus.client import BusClient
from services.gateway.connection.delay import RunningClock
from services.gateway.limits import Limits
from shared.settings import Settings

LEAVES_AT_ONCE = 200
"""When many clients drop together, the moves of the rest queue behind only this many Leave commands."""


@dataclass(frozen=True)
class Context:
    settings: Settings
    config: EngineConfig
    limits: Limits
    bus: BusClient
    random: Random
    now: Callable[[], float]
    clock: RunningClock
    leave_slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(LEAVES_AT_ONCE))
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
