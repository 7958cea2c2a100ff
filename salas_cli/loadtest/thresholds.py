"""Conditions such as `move.p99<100`, which a run must meet."""

import operator
import re
from collections.abc import Iterable

from msgspec import Struct

LATENCIES = {
    "move": "Move to opponent",
    "stroke": "Stroke to guesser",
    "matchmaking": "Matchmaking",
    "timer": "Timer lateness",
    "connect": "Connection",
    "seating": "Seating by code",
    "recovery": "Recovery",
}
PERCENTILES = {"p50": 50, "p90": 90, "p95": 95, "p99": 99, "p99.9": 99.9, "max": 100}
TOTALS = ("errors", "moves_per_second")
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
FORM = re.compile(r"(?P<figure>[\w.]+)(?P<comparison>[<>]=?)(?P<limit>\d+\.?\d*|\.\d+)(?P<unit>ms|s)?")


class Threshold(Struct, frozen=True):
    figure: str
    comparison: str
    limit: float

    def __str__(self) -> str:
        return f"{self.figure}{self.comparison}{self.limit:.10g}"

    def is_met_by(self, value: float | None) -> bool:
        """A figure that was never measured fails its threshold."""
        return value is not None and COMPARISONS[self.comparison](value, self.limit)


NO_ERRORS = Threshold("errors", "<=", 0)
SOME_MOVES = Threshold("moves_per_second", ">", 0)
USUAL_OBJECTIVE = Threshold("move.p99", "<", 100)


def read_threshold(text: str) -> Threshold:
    match = FORM.fullmatch("".join(text.lower().split()))
    if not match:
        raise ValueError(f"expected a condition such as 'move.p99<100', not {text!r}")
    figure = match["figure"]
    latency, _, percentile = figure.partition(".")
    if figure not in TOTALS and (latency not in LATENCIES or percentile not in PERCENTILES):
        raise ValueError(
            f"no figure is named {figure!r}: choose {' or '.join(TOTALS)}, or one of {', '.join(LATENCIES)} "
            f"with a dot and one of {', '.join(PERCENTILES)}"
        )
    if figure in TOTALS and match["unit"]:
        raise ValueError(f"{figure} is not a time")
    return Threshold(
        figure, match["comparison"], float(match["limit"]) * (1000 if match["unit"] == "s" else 1)
    )


def read_thresholds(texts: Iterable[str], *, capacity: bool) -> list[Threshold]:
    """The given thresholds, and the default for each figure that they leave out."""
    thresholds = [read_threshold(part) for text in texts for part in text.split(",")]
    named = {threshold.figure for threshold in thresholds}
    if capacity and named <= set(TOTALS):
        thresholds.append(USUAL_OBJECTIVE)
    return thresholds + [usual for usual in (NO_ERRORS, SOME_MOVES) if usual.figure not in named]
