"""Counts and latencies over an interval of time, which add up across seconds and across workers."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from hdrh.histogram import HdrHistogram

from salas_cli.loadtest.fault import Fault

LONGEST_US = 3_600_000_000


class Latencies:
    """Durations, to within 1%. They go in as seconds and come out as milliseconds."""

    def __init__(self) -> None:
        self._microseconds = HdrHistogram(1, LONGEST_US, 2)

    def __len__(self) -> int:
        return int(self._microseconds.get_total_count())

    def __getstate__(self) -> Any:
        return self._microseconds.encode()

    def __setstate__(self, encoded: bytes) -> None:
        self._microseconds = HdrHistogram.decode(encoded)

    def record(self, seconds: float) -> None:
        self._microseconds.record_value(min(max(1, int(seconds * 1e6)), LONGEST_US))

    def add(self, other: "Latencies") -> None:
        self._microseconds.add(other._microseconds)

    def percentile(self, percent: float) -> float:
        return float(self._microseconds.get_value_at_percentile(percent)) / 1000

    def with_missed_samples(self, interval: float) -> "Latencies":
        """Add the samples that each long wait kept from being taken, had they come every `interval` s."""
        full = Latencies()
        for step in self._microseconds.get_recorded_iterator():
            full._microseconds.record_corrected_value(
                step.value_iterated_to, int(interval * 1e6), step.count_at_value_iterated_to
            )
        return full


@dataclass
class Stats:
    latencies: dict[str, Latencies] = field(default_factory=dict)
    moves: Counter[str] = field(default_factory=Counter)
    """Under "sent" and "confirmed"."""
    sent: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The events that moves and strokes are made of, by game and name."""
    confirmed: Counter[tuple[str, str]] = field(default_factory=Counter)
    finished: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def latency(self, name: str) -> Latencies:
        if name not in self.latencies:
            self.latencies[name] = Latencies()
        return self.latencies[name]

    def count_fault(self, game: str, fault: Fault) -> None:
        self.errors[fault.kind] += 1
        self.examples.setdefault(fault.kind, f"{game}: {fault.detail}")

    def __iadd__(self, other: "Stats") -> Self:
        for name, latencies in other.latencies.items():
            if latencies:
                self.latency(name).add(latencies)
        self.moves += other.moves
        self.sent += other.sent
        self.confirmed += other.confirmed
        self.finished += other.finished
        self.errors += other.errors
        self.examples = other.examples | self.examples
        return self
