"""What a scenario measured, as data and as a table."""

from dataclasses import dataclass
from statistics import median

from rich import box
from rich.console import Console
from rich.table import Table

from bench.scenarios import Scenario
from bench.stacks import SALAS
from bench.targets import Runs, pairs, summarise
from bench.usage import Figures
from salas_cli.loadtest.tables import figure

COMPARED = (
    "moves_per_second",
    "cpu_us_per_move",
    "p50_ms",
    "p99_ms",
    "gateway_kb_per_connection",
    "kb_per_room",
    "redis_kb_per_room",
)
BUSY_DRIVER_CORES = 0.85
VERDICTS = {True: ("met", "green"), False: ("MISSED", "red"), None: ("not judged", "yellow")}


@dataclass(frozen=True)
class TargetResult:
    target: str
    value: float | None
    met: bool | None


@dataclass(frozen=True)
class Ratio:
    """One of Salas's figures over another server's, in the rounds in which the two took turns."""

    median: float
    least: float
    most: float

    def __str__(self) -> str:
        return f"{self.median:.3f} ({self.least:.2f} to {self.most:.2f})"


def compare(runs: Runs, server: str) -> dict[str, Ratio]:
    ratios = {name: [ours / theirs for ours, theirs in pairs(runs, server, name)] for name in COMPARED}
    return {name: Ratio(median(each), min(each), max(each)) for name, each in ratios.items() if each}


@dataclass(frozen=True)
class ScenarioResult:
    summary: str
    rooms: int
    seconds: float
    runs: Runs
    medians: dict[str, Figures]
    ratios: dict[str, dict[str, Ratio]]
    targets: list[TargetResult]
    failures: list[str]
    """Why runs ended without figures."""
    warnings: list[str]

    @property
    def valid(self) -> bool:
        return not self.failures and not any(figures["faults"] for figures in self.medians.values())


def evaluate(
    scenario: Scenario, rooms: int, seconds: float, runs: Runs, failures: list[str]
) -> ScenarioResult:
    medians = {server: summarise(list(each.values())) for server, each in runs.items() if each}
    ratios = {server: compare(runs, server) for server in medians if SALAS in medians and server != SALAS}
    warnings = [
        f"The driver was at its limit against {server}, which may be faster than this."
        for server, figures in medians.items()
        if figures.get("driver_cores", 0) / figures.get("threads", 1) >= BUSY_DRIVER_CORES
    ]
    if rooms != scenario.rooms:
        warnings.append(f"The targets are meant for {scenario.rooms:,} rooms.")
    result = ScenarioResult(scenario.summary, rooms, seconds, runs, medians, ratios, [], failures, warnings)
    # Figures from a run that went wrong prove nothing either way.
    result.targets.extend(
        TargetResult(str(target), target.value(runs), target.is_met(runs) if result.valid else None)
        for target in scenario.targets
    )
    return result


def show(console: Console, result: ScenarioResult) -> None:
    columns = {
        server: {name: figure(value) for name, value in each.items()}
        for server, each in result.medians.items()
    }
    for server, ratios in result.ratios.items():
        columns[f"salas / {server}"] = {name: str(ratio) for name, ratio in ratios.items()}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("median", no_wrap=True)
    for heading in columns:
        table.add_column(heading, justify="right")
    names = list(dict.fromkeys(name for figures in result.medians.values() for name in figures))
    wholes = [name.partition(".")[0] for name in names]
    for name in sorted(names, key=lambda name: wholes.index(name.partition(".")[0])):
        whole, _, part = name.partition(".")
        label = f"  {part}" if part and whole in names else name
        table.add_row(label, *(each.get(name, "") for each in columns.values()))
    console.print(table)
    for problem in [*result.failures, *result.warnings]:
        console.print(problem, style="yellow")
    show_targets(console, result)


def show_targets(console: Console, result: ScenarioResult, prefix: str = "") -> None:
    for verdict in result.targets:
        word, colour = VERDICTS[verdict.met]
        console.print(
            f"{prefix}{word:<10}  {verdict.target}: {figure(verdict.value)}", style=colour, soft_wrap=True
        )
