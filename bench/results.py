"""What a scenario measured, as data and as a table."""

from dataclasses import dataclass
from statistics import median

from rich import box
from rich.console import Console
from rich.table import Table

from bench.scenarios import Scenario
from bench.stacks import SALAS
from bench.targets import summarise
from bench.usage import Figures
from salas_cli.loadtest.tables import figure

COMPARED = (
    "moves_per_second",
    "cpu_us_per_move",
    "p50_ms",
    "p99_ms",
    "gateway_kb_per_connection",
    "kb_per_room",
)
BUSY_DRIVER_CORES = 0.85
VERDICTS = {True: ("met", "green"), False: ("MISSED", "red"), None: ("not judged", "yellow")}


@dataclass(frozen=True)
class TargetResult:
    target: str
    value: float | None
    met: bool | None


@dataclass(frozen=True)
class CpuRatio:
    """Salas's CPU a move over another revision's, in each pair of consecutive runs."""

    revision: str
    ratios: list[float]

    def __str__(self) -> str:
        count = len(self.ratios)
        return (
            f"CPU a move, salas / {self.revision}: {median(self.ratios):.3f} ({min(self.ratios):.3f} to "
            f"{max(self.ratios):.3f} in {count} {'pair' if count == 1 else 'pairs'} of runs)"
        )


def compare_cpu(revision: str, pairs: list[tuple[Figures, Figures]]) -> CpuRatio | None:
    """None if no pair of runs measured CPU a move without a fault."""
    ratios = [
        ours["cpu_us_per_move"] / theirs["cpu_us_per_move"]
        for ours, theirs in pairs
        if all(run.get("cpu_us_per_move") and not run["faults"] for run in (ours, theirs))
    ]
    return CpuRatio(revision, ratios) if ratios else None


@dataclass(frozen=True)
class ScenarioResult:
    summary: str
    rooms: int
    seconds: float
    runs: dict[str, list[Figures]]
    medians: dict[str, Figures]
    ratios: dict[str, Figures]
    """Salas's figures over those of each baseline."""
    targets: list[TargetResult]
    failures: list[str]
    """Why runs ended without figures."""
    warnings: list[str]
    against: CpuRatio | None

    @property
    def valid(self) -> bool:
        return not self.failures and not any(figures["faults"] for figures in self.medians.values())


def evaluate(
    scenario: Scenario,
    rooms: int,
    seconds: float,
    runs: dict[str, list[Figures]],
    failures: list[str],
    against: CpuRatio | None = None,
) -> ScenarioResult:
    medians = {server: summarise(each) for server, each in runs.items() if each}
    ours = medians.get(SALAS, {})
    ratios = {
        server: {name: ours[name] / theirs[name] for name in COMPARED if name in ours and theirs.get(name)}
        for server, theirs in medians.items()
        if ours and server != SALAS
    }
    warnings = [
        f"The driver was at its limit against {server}, which may be faster than this."
        for server, figures in medians.items()
        if figures.get("driver_cores", 0) >= BUSY_DRIVER_CORES
    ]
    if rooms != scenario.rooms:
        warnings.append(f"The targets are meant for {scenario.rooms:,} rooms.")
    result = ScenarioResult(
        scenario.summary, rooms, seconds, runs, medians, ratios, [], failures, warnings, against
    )
    # Figures from a run that went wrong prove nothing either way.
    result.targets.extend(
        TargetResult(str(target), target.value(medians), target.is_met(medians) if result.valid else None)
        for target in scenario.targets
    )
    return result


def show(console: Console, result: ScenarioResult) -> None:
    columns = result.medians | {f"salas / {server}": ratios for server, ratios in result.ratios.items()}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("median", no_wrap=True)
    for heading in columns:
        table.add_column(heading, justify="right")
    names = list(dict.fromkeys(name for figures in result.medians.values() for name in figures))
    wholes = [name.partition(".")[0] for name in names]
    for name in sorted(names, key=lambda name: wholes.index(name.partition(".")[0])):
        whole, _, part = name.partition(".")
        label = f"  {part}" if part and whole in names else name
        table.add_row(label, *(figure(each[name]) if name in each else "" for each in columns.values()))
    console.print(table)
    for problem in [*result.failures, *result.warnings]:
        console.print(problem, style="yellow")
    if result.against:
        console.print(str(result.against), style="bold")
    show_targets(console, result)


def show_targets(console: Console, result: ScenarioResult, prefix: str = "") -> None:
    for verdict in result.targets:
        word, colour = VERDICTS[verdict.met]
        console.print(
            f"{prefix}{word:<10}  {verdict.target}: {figure(verdict.value)}", style=colour, soft_wrap=True
        )
