"""Metrics that more than one service has. No label ever holds a room, a player or a client's text."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client import REGISTRY, Counter, Gauge, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import INF, floatToGoString

disable_created_metrics()  # type: ignore[no-untyped-call]

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Histogram(Collector):
    """One with no labels, for the event loop's thread alone. The library's takes two locks for each value."""

    def __init__(self, name: str, documentation: str, buckets: Sequence[float] = SECONDS) -> None:
        self._name, self._documentation = name, documentation
        self._bounds = (*map(float, buckets), INF)
        self._counts, self._sum = [0] * len(self._bounds), 0.0
        REGISTRY.register(self)

    def observe(self, value: float) -> None:
        self._counts[bisect_left(self._bounds, value)] += 1
        self._sum += value

    def collect(self) -> Iterator[HistogramMetricFamily]:
        buckets = list(zip(map(floatToGoString, self._bounds), accumulate(self._counts), strict=True))
        yield HistogramMetricFamily(self._name, self._documentation, buckets, self._sum)


BUILD_INFO = Gauge("salas_build_info", "Always 1.", ["service", "version"])
DEPENDENCY_UP = Gauge("salas_dependency_up", "Whether this process reaches the server.", ["server"])
DEPENDENCY_PROBLEM = Gauge(
    "salas_dependency_problem",
    "1 while this cause keeps the process from using the server.",
    ["server", "cause"],
)
DEPENDENCY_FAILURES = Counter(
    "salas_dependency_failures_total", "Times that this cause began, however briefly.", ["server", "cause"]
)
LOOP_LAG = Histogram("salas_event_loop_lag_seconds", "How late the event loop runs a timer.")
TASKS = Gauge("salas_event_loop_tasks", "Tasks that the event loop holds.")
REDIS_ROUND_TRIP = Histogram(
    "salas_redis_round_trip_seconds", "From sending scripts to Redis to having its replies."
)
RULE_ERRORS = Counter(
    "salas_rule_errors_total", "Rules that raised, ran past their budget or crashed.", ["game"]
)
REFUSALS = Counter("salas_refusals_total", "Input or connections refused at a limit.", ["limit"])

LIMITS = frozenset(
    {
        "message_size",
        "nesting",
        "text_length",
        "event_rate",
        "creation_rate",
        "wrong_codes",
        "invitation_rate",
        "api_rate",
        "connections",
        "open_files",
        "waiting_commands",
        "slow_reader",
        "fair_share",
        "room_bytes",
        "spectators",
        "room_idle",
        "overloaded",
        "maintenance",
        "origin",
        "token",
        "banned",
        "server_key",
    }
)
for _limit in LIMITS:
    REFUSALS.labels(_limit)


def count_refusal(code: str) -> None:
    """Count a refusal if a limit caused it. A game's own refusals are part of play."""
    if code in LIMITS:
        REFUSALS.labels(code).inc()
