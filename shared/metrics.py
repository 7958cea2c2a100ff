"""Metrics that more than one service has. No label ever holds a room, a player or a client's text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client import REGISTRY, Counter, Gauge, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import INF, floatToGoString

disable_created_metrics()  # type: ignore[no-untyped-call]

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Histogram(Collector):
    """For the event loop's thread alone. The library's takes two locks for each value."""

    def __init__(
        self, name: str, documentation: str, buckets: Sequence[float] = SECONDS, label: str = ""
    ) -> None:
        self._name, self._documentation, self._labels = name, documentation, [label] if label else []
        self._bounds = (*map(float, buckets), INF)
        self._series: defaultdict[str, list[float]] = defaultdict(lambda: [0] * (len(self._bounds) + 1))
        """By the label's value: each bucket's count, and then the sum."""
        if not label:
            self.start_at_zero("")
        REGISTRY.register(self)

    def start_at_zero(self, label: str) -> None:
        self._series[label]

    def observe(self, value: float, label: str = "") -> None:
        series = self._series[label]
        series[bisect_left(self._bounds, value)] += 1
        series[-1] += value

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._documentation, labels=self._labels)
        for label, (*counts, total) in list(self._series.items()):
            buckets = list(zip(map(floatToGoString, self._bounds), accumulate(counts), strict=True))
            family.add_metric([label] if self._labels else [], buckets, total)
        yield family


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
EDGE_SILENCE = Gauge(
    "salas_edge_silence_seconds", "Since an edge last checked this process, or 0 if none has."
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
