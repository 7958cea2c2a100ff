"""Adds up the metrics in some processes' statuses. No I/O."""

import math
from collections import defaultdict
from collections.abc import Sequence

from shared.status import Status


class Figures:
    def __init__(self, statuses: Sequence[Status]) -> None:
        self.statuses = statuses

    def total(self, gauge: str) -> float:
        return sum(sum(status.gauges.get(gauge, {}).values()) for status in self.statuses)

    def maxima(self, gauge: str) -> dict[str, float]:
        """By its labels, for a gauge that every replica reads from Redis."""
        found: defaultdict[str, float] = defaultdict(float)
        for status in self.statuses:
            for labels, value in status.gauges.get(gauge, {}).items():
                found[labels] = max(found[labels], value)
        return found

    def maximum(self, gauge: str) -> float | None:
        """None if no process reports it."""
        return self.maxima(gauge).get("")

    def increases(self, counter: str) -> dict[str, float]:
        """By its labels, in the last minute."""
        found: defaultdict[str, float] = defaultdict(float)
        for status in self.statuses:
            for labels, value in status.increases.get(counter, {}).items():
                found[labels] += value
        return found

    def rate(self, counter: str) -> float:
        """Per second."""
        return sum(sum(s.increases.get(counter, {}).values()) / max(s.window, 1) for s in self.statuses)

    def buckets(self, histogram: str) -> dict[float, float]:
        """How many values of the last minute were at most each bound."""
        found: defaultdict[float, float] = defaultdict(float)
        for labels, count in self.increases(f"{histogram}_bucket").items():
            found[float(labels.rpartition(",")[2])] += count
        return found

    def percentile(self, histogram: str, share: float) -> float | None:
        """The upper bound of its bucket, which may be infinite. None if nothing was measured."""
        buckets = self.buckets(histogram)
        wanted = share * buckets.get(math.inf, 0)
        return min((bound for bound, count in buckets.items() if count >= wanted), default=None)

    def stalled_seconds(self, backlog: str) -> float:
        """Since any process last took something from it."""
        return min((s.stalled[backlog] for s in self.statuses if backlog in s.stalled), default=0)
