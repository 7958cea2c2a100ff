"""A bound on one of Salas's figures, alone or against another server's."""

from dataclasses import dataclass
from statistics import median

from bench.stacks import SALAS
from bench.usage import Figures
from salas_cli.loadtest.thresholds import COMPARISONS

Runs = dict[str, dict[int, Figures]]
"""By server, and then by round."""

SUMMED_FIGURES = ("faults", "early")
"""Added up over the runs, since a median would hide one bad run."""


def summarise(runs: list[Figures]) -> Figures:
    names = dict.fromkeys(name for run in runs for name in run)
    values = {name: [run[name] for run in runs if name in run] for name in names}
    return {name: sum(each) if name in SUMMED_FIGURES else median(each) for name, each in values.items()}


def pairs(runs: Runs, server: str, figure: str) -> list[tuple[float, float]]:
    """Salas's figure and another server's, from each round in which both ran without a fault."""
    return [
        (ours[figure], theirs[figure])
        for number, ours in runs.get(SALAS, {}).items()
        if (theirs := runs.get(server, {}).get(number))
        and all(run.get(figure) and not run["faults"] for run in (ours, theirs))
    ]


@dataclass(frozen=True)
class Target:
    figure: str
    comparison: str
    limit: float
    other: str | None = None
    """The server to whose figure Salas's is taken as a ratio, or with `difference`, as that."""
    difference: bool = False

    def __str__(self) -> str:
        of = f" {'more than' if self.difference else 'times'} {self.other}'s" if self.other else ""
        return f"{self.figure} {self.comparison} {self.limit:.3g}{of}"

    def value(self, runs: Runs) -> float | None:
        """None if a server that it needs was not run."""
        if not self.other:
            return summarise(list(runs.get(SALAS, {}).values())).get(self.figure)
        values = [a - b if self.difference else a / b for a, b in pairs(runs, self.other, self.figure)]
        return median(values) if values else None

    def is_met(self, runs: Runs) -> bool | None:
        value = self.value(runs)
        return None if value is None else bool(COMPARISONS[self.comparison](value, self.limit))
