"""A model of the CPU that a deployment takes, as a sum of terms. Least squares gives the cost of each."""

from dataclasses import replace

import numpy

from bench import loads
from bench.loads import RunConfig
from bench.stacks import Shape
from bench.usage import Figures

TERMS = ("move", "message", "connection", "process")

# A share of the rooms, their think time, gateways and workers.
FITTED = {
    "idle": (0.01, 20, 2, 1),
    "quiet": (1, 60, 2, 1),
    "light": (0.2, 2, 2, 1),
    "busy": (0.2, 0.25, 2, 1),
    "no-think": (0.2, 0, 2, 1),
    "wide": (0.5, 2, 12, 6),
    "few-workers": (0.5, 1, 12, 1),
}
PREDICTED = {"paced": (1, 2, 2, 1), "six-gateways": (0.6, 2, 6, 3)}


async def fit_and_predict(config: RunConfig) -> Figures:
    runs = {name: await _measure(config, *load) for name, load in (FITTED | PREDICTED).items()}
    costs = fit([runs[name] for name in FITTED])
    errors = {name: 100 * (predict(costs, run) / run["cpu_us"] - 1) for name, run in runs.items()}
    return {
        "faults": sum(run["faults"] for run in runs.values()),
        **{f"cpu_us_per_{term}": cost for term, cost in costs.items()},
        "worst_error_percent": max(abs(errors[name]) for name in PREDICTED),
        **{
            f"{'fit' if name in FITTED else 'prediction'}_error_percent.{name}": errors[name] for name in runs
        },
    }


def fit(runs: list[Figures]) -> Figures:
    """Each run's error counts as a share of its own CPU, so that the large ones do not decide all."""
    rows = [[run[term] / run["cpu_us"] for term in TERMS] for run in runs]
    costs = numpy.linalg.lstsq(rows, [1.0] * len(runs))[0]
    return dict(zip(TERMS, map(float, costs), strict=True))


def predict(costs: Figures, run: Figures) -> float:
    return sum(costs[term] * run[term] for term in TERMS)


async def _measure(config: RunConfig, share: float, think: float, gateways: int, workers: int) -> Figures:
    """How much of each term there is in a second, and the CPU of that second."""
    rooms = max(1, round(share * config.rooms))
    run = await loads.moves(replace(config, rooms=rooms, shape=Shape(gateways, workers)), think=think)
    moves = run["moves_per_second"]
    return {
        "move": moves,
        # The two kinds rise together in every load, so their costs cannot be told apart.
        "message": moves
        * (run.get("rabbitmq_messages_per_move", 0) + run.get("stream_messages_per_move", 0)),
        "connection": 2 * rooms,
        "process": gateways + workers + 2,
        "cpu_us": run["server_cores"] * 1e6,
        "faults": run["faults"],
    }
