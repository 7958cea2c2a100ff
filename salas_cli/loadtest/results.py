"""The figures of a run, as they are written to JSON, and how they follow from the workers' stats."""

from msgspec import Struct

from salas_cli.loadtest.plan import Plan
from salas_cli.loadtest.stats import Latencies, Stats
from salas_cli.loadtest.thresholds import LATENCIES, PERCENTILES, Threshold

SHORTEST_PACE = 0.001


class Count(Struct):
    sent: int
    confirmed: int


class Moves(Count):
    per_second: float


class Errors(Struct):
    count: int
    example: str


class ThresholdResult(Struct):
    threshold: str
    value: float | None
    met: bool


class TimelinePoint(Struct):
    """One point of the timeline."""

    at: float
    rooms: int
    players: int
    moves_per_second: float
    move_p50: float | None
    move_p99: float | None
    errors: int
    tester_cpu: float
    """The share of a core that the busiest worker used."""


class Tester(Struct):
    cpu: float
    lag_p99_ms: float
    bottleneck: bool


class Step(Struct):
    rooms: int
    moves_per_second: float
    move_p99: float | None
    thresholds: list[ThresholdResult]
    tester: Tester

    @property
    def held(self) -> bool:
        return all(check.met for check in self.thresholds)


class Capacity(Struct):
    rooms: int
    """The last step that met every threshold."""
    at_least: bool
    """Whether the search ended for another reason than the server."""
    steps: list[Step]


class Results(Struct, kw_only=True):
    passed: bool
    interrupted: bool
    started_at: str
    plan: Plan
    moves: Moves
    commands: dict[str, dict[str, Count]]
    games_finished: dict[str, int]
    latency_ms: dict[str, dict[str, float]]
    errors: dict[str, Errors]
    thresholds: list[ThresholdResult]
    capacity: Capacity | None
    tester: Tester
    warnings: list[str]
    timeline: list[TimelinePoint]


def percentiles(stats: Stats, think: float) -> dict[str, dict[str, float]]:
    figures = {}
    for name in LATENCIES:
        if measured := stats.latencies.get(name):
            full = with_stalls(measured, think) if name == "move" else measured
            figures[name] = {"count": len(measured)} | {
                label: full.percentile(percent) for label, percent in PERCENTILES.items()
            }
    return figures


def with_stalls(moves: Latencies, think: float) -> Latencies:
    """A room that waits makes no moves, so a stall of any length would be one slow sample among thousands."""
    return moves.with_missed_samples(max(think + moves.percentile(50) / 1000, SHORTEST_PACE))


def commands(stats: Stats) -> dict[str, dict[str, Count]]:
    by_game: dict[str, dict[str, Count]] = {}
    for (game, event), sent in sorted(stats.sent.items()):
        by_game.setdefault(game, {})[event] = Count(sent, stats.confirmed[game, event])
    return by_game


def check_thresholds(
    thresholds: list[Threshold], latency_ms: dict[str, dict[str, float]], errors: int, moves_per_second: float
) -> list[ThresholdResult]:
    figures = {"errors": errors, "moves_per_second": moves_per_second} | {
        f"{name}.{label}": value for name, row in latency_ms.items() for label, value in row.items()
    }
    return [
        ThresholdResult(
            str(threshold), figures.get(threshold.figure), threshold.is_met_by(figures.get(threshold.figure))
        )
        for threshold in thresholds
    ]
