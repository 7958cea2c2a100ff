"""The results in words and rows, for the terminal and the HTML report alike."""

from msgspec import Struct

from salas_cli.loadtest.results import Results, ThresholdResult
from salas_cli.loadtest.thresholds import LATENCIES, PERCENTILES


class Table(Struct):
    columns: list[str]
    rows: list[list[str]]
    prose_last: bool = False
    """Whether the last column is text. All the others after the first are numbers."""

    def is_numeric(self, column: int) -> bool:
        return 0 < column < len(self.columns) - self.prose_last


def figure(value: float | None) -> str:
    if value is None:
        return "not measured"
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.{1 if value >= 10 else 2}f}"


def outcome(results: Results) -> str:
    if results.interrupted:
        return "Interrupted"
    if not (capacity := results.capacity):
        return "Passed" if results.passed else "Failed"
    if not capacity.rooms:
        return f"Capacity: under {capacity.steps[0].rooms:,} rooms"
    return f"Capacity: {'at least ' * capacity.at_least}{capacity.rooms:,} rooms"


def totals(results: Results) -> dict[str, str]:
    return {
        "moves a second": figure(results.moves.per_second),
        "moves confirmed": f"{results.moves.confirmed:,} of {results.moves.sent:,}",
        "games finished": f"{sum(results.games_finished.values()):,}",
        "errors": f"{sum(errors.count for errors in results.errors.values()):,}",
    }


def _broken(checks: list[ThresholdResult]) -> str:
    broken = [check.threshold for check in checks if not check.met]
    return f"broke {', '.join(broken)}" if broken else "held"


def tables(results: Results) -> list[Table]:
    latencies = [
        [LATENCIES[name], *(figure(row[column]) for column in ("count", *PERCENTILES))]
        for name, row in results.latency_ms.items()
    ]
    commands = [
        [f"{game} {event}", figure(count.sent), figure(count.confirmed)]
        for game, events in results.commands.items()
        for event, count in events.items()
    ]
    errors = [[kind, figure(errors.count), errors.example] for kind, errors in results.errors.items()]
    steps = [
        [figure(step.rooms), figure(step.moves_per_second), figure(step.move_p99), _broken(step.thresholds)]
        for step in (results.capacity.steps if results.capacity else [])
    ]
    checks = [
        [check.threshold, figure(check.value), "met" if check.met else "MISSED"]
        for check in results.thresholds
    ]
    everything = [
        Table(["Latency, ms", "count", *PERCENTILES], latencies),
        Table(["Command", "sent", "confirmed"], commands),
        Table(["Error", "count", "example"], errors, prose_last=True),
        Table(["Rooms", "moves/s", "move p99, ms", "step"], steps, prose_last=True),
        Table(["Threshold", "measured", "verdict"], checks, prose_last=True),
    ]
    return [table for table in everything if table.rows]
