"""What all of a gateway's connections share."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from random import Random
from typing import Any

from salas.engine.config import EngineConfig
from services.gateway.auth.feed import UserFeed
from services.gateway.budget import Buffers
from services.gateway.bus.client import BusClient
from services.gateway.connection.delay import RunningClock
from services.gateway.limits import Limits
from shared.settings import Settings


@dataclass(frozen=True)
class Context:
    settings: Settings
    config: EngineConfig
    limits: Limits
    buffers: Buffers
    bus: BusClient
    feed: UserFeed
    random: Random
    now: Callable[[], float]
    clock: RunningClock
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
