"""A bound on one of Salas's figures, alone or as a ratio to a baseline's."""

from dataclasses import dataclass
from statistics import median

from bench.stacks import SALAS
from bench.usage import Figures
from salas_cli.loadtest.thresholds import COMPARISONS

SUMMED_FIGURES = ("faults", "early")
"""Added up over the runs, since a median would hide one bad run."""


def summarise(runs: list[Figures]) -> Figures:
    names = dict.fromkeys(name for run in runs for name in run)
    values = {name: [run[name] for run in runs if name in run] for name in names}
    return {name: sum(each) if name in SUMMED_FIGURES else median(each) for name, each in values.items()}


@dataclass(frozen=True)
class Target:
    figure: str
    comparison: str
    limit: float
    baseline: str | None = None

    def __str__(self) -> str:
        of = f" times {self.baseline}'s" if self.baseline else ""
        return f"{self.figure} {self.comparison} {self.limit:g}{of}"

    def value(self, medians: dict[str, Figures]) -> float | None:
        """None if a server that it needs was not run."""
        ours = medians.get(SALAS, {}).get(self.figure)
        if ours is None or not self.baseline:
            return ours
        theirs = medians.get(self.baseline, {}).get(self.figure)
        return ours / theirs if theirs else None

    def is_met(self, medians: dict[str, Figures]) -> bool | None:
        value = self.value(medians)
        return None if value is None else bool(COMPARISONS[self.comparison](value, self.limit))
