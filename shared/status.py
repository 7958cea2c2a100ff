"""The status that each process publishes every second for the console, if that is on. It needs no Redis."""

import asyncio
import os
import socket
import time
from collections import deque
from collections.abc import Callable
from importlib.metadata import version
from secrets import token_hex
from typing import Literal, Protocol, runtime_checkable

import msgspec
from prometheus_client import REGISTRY

from shared import health
from shared.bus import Bus
from shared.health import Cause

STATUS, RELEASE = "status", "release"
"""The topics. A message of the second is the name of a room."""
INTERVAL_SECONDS = 1
WINDOW_SECONDS = 60

GAUGES = (
    "salas_connections",
    "salas_edge_silence_seconds",
    "salas_players",
    "salas_rooms",
    "salas_maintenance",
    "salas_deadlines_held",
    "salas_timer_backlog",
    "salas_history_backlog",
    "salas_webhook_backlog",
    "salas_task_backlog",
    "salas_dependency_problem",
    "salas_redis_memory_bytes",
    "salas_redis_memory_limit_bytes",
    "salas_redis_durable",
)
COUNTERS = (
    "salas_commands_total",
    "salas_refusals_total",
    "salas_rule_errors_total",
    "salas_overloads_total",
    "salas_room_losses_total",
    "salas_dependency_failures_total",
    "salas_matches_recorded_total",
    "salas_webhook_attempts_total",
    "salas_task_attempts_total",
    "salas_void_escrows_total",
    "salas_skipped_commands_total",
    "salas_stream_failures_total",
    "salas_event_loop_lag_seconds_bucket",
    "salas_redis_round_trip_seconds_bucket",
    "salas_command_latency_seconds_bucket",
    "salas_queue_wait_seconds_bucket",
    "salas_timer_lateness_seconds_bucket",
)
CPU = "cpu_seconds"

Samples = dict[str, dict[str, float]]
"""By a metric's name, and then by the values of its labels, joined with commas."""


class SetAside(msgspec.Struct):
    """A room that is in the slow queue, does not fit its rules, or was closed because they kept failing."""

    room: str
    reason: Literal["slow", "state_mismatch", "quarantined"]
    detail: str


class Status(msgspec.Struct):
    """A map, so that releases can add fields."""

    id: str
    service: str
    version: str
    host: str
    pid: int
    uptime: float
    stopping: bool
    servers: dict[str, Cause | None]
    gauges: Samples
    increases: Samples
    window: float
    """The seconds that the increases cover."""
    stalled: dict[str, float]
    """For how many seconds each backlog has held something without anything leaving it."""
    set_aside: list[SetAside] = []
    webhook_failure: str = ""
    clock: float = 0
    """Its machine's time of day."""


class Reporter:
    """A service of every process. It uses the bus that another one runs."""

    def __init__(self, service: str, bus: Bus) -> None:
        self.bus = bus
        self.listeners: list[Callable[[Status], None]] = []
        """Each is given every status before it is published, and may add to it."""
        self._identity = token_hex(6), service, version("salas"), socket.gethostname(), os.getpid()
        self._started = time.monotonic()
        self._stopping = False
        self._counts = deque([(self._started, _counters())], maxlen=WINDOW_SECONDS // INTERVAL_SECONDS)
        self._moved_at: dict[str, float] = {}

    async def run(self) -> None:
        while True:
            await self._publish()
            await asyncio.sleep(INTERVAL_SECONDS)

    async def drain(self) -> None:
        """A process that says so is not taken for dead."""
        self._stopping = True
        await self._publish()

    async def not_ready_reason(self) -> str | None:
        return None

    async def _publish(self) -> None:
        now, gauges, counts = time.monotonic(), _read(GAUGES), _counters()
        (since, oldest), (_, last) = self._counts[0], self._counts[-1]
        self._counts.append((now, counts))
        status = Status(
            *self._identity,
            uptime=now - self._started,
            stopping=self._stopping,
            servers=dict(health.SERVERS),
            gauges=gauges,
            increases=_increases(oldest, counts),
            window=now - since,
            stalled=self._stalled(now, gauges, _increases(last, counts)),
            clock=time.time(),
        )
        for listener in self.listeners:
            listener(status)
        await self.bus.broadcast(STATUS, msgspec.msgpack.encode(status))

    def _stalled(self, now: float, gauges: Samples, latest: Samples) -> dict[str, float]:
        has_moved = {
            "salas_history_backlog": bool(latest.get("salas_matches_recorded_total")),
            "salas_webhook_backlog": "delivered" in latest.get("salas_webhook_attempts_total", {}),
        }
        for backlog in has_moved.keys() & gauges.keys():
            if has_moved[backlog] or not gauges[backlog][""] or backlog not in self._moved_at:
                self._moved_at[backlog] = now
        return {backlog: now - at for backlog, at in self._moved_at.items()}


@runtime_checkable
class Reporting(Protocol):
    """A service that has more to tell the console than its metrics."""

    def report_to(self, reporter: Reporter) -> None: ...


def _read(names: tuple[str, ...]) -> Samples:
    samples: Samples = {}
    for family in REGISTRY.restricted_registry(names).collect():
        for sample in family.samples:
            samples.setdefault(sample.name, {})[",".join(sample.labels.values())] = sample.value
    return samples


def _counters() -> Samples:
    return _read(COUNTERS) | {CPU: {"": time.process_time()}}


def _increases(before: Samples, after: Samples) -> Samples:
    return {
        name: {
            labels: increase
            for labels, value in values.items()
            if (increase := value - before.get(name, {}).get(labels, 0))
        }
        for name, values in after.items()
    }
