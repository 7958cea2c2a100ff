"""Rooms of all three games opening and closing for a long time, with every process's memory watched."""

import asyncio
import json
from statistics import median

from bench.stacks import TOKEN, Stack
from bench.usage import REDIS_DATA, Figures, Usage, redis_data_bytes
from salas_cli.launcher import Process, salas_program
from shared.errors import StartupError
from shared.timing import STALE_SECONDS

SAMPLES = 120
PLAY = (
    "--game=pica=12,battlecards=6,sketchrace=1 --think=0.2 --turns=8 --matchmade=0.2 --reconnects=0.02 "
    "--sketch-players=3 --sketch-rounds=1 --draw-seconds=1 --ramp=2"
)


def retention_seconds(seconds: float) -> float:
    """Closed rooms are remembered for a while, so memory can only be flat once that has passed."""
    return max(2 * STALE_SECONDS, min(300, seconds / 2))


async def churn(stack: Stack, rooms: int, seconds: float) -> Figures:
    folder = stack.launcher.new_folder("loadtest")
    results_file = folder / "results.json"
    options = [f"--rooms={rooms}", f"--duration={seconds}", f"--token={TOKEN}", f"--json={results_file}"]
    tester = stack.launcher.spawn(
        Process(folder.name, [salas_program(), "loadtest", *stack.urls, *PLAY.split(), *options], folder)
    )
    samples: list[Figures] = []
    while len(samples) < SAMPLES and tester.running:
        await asyncio.sleep(seconds / SAMPLES)
        samples.append(Usage.of(stack.processes).resident_bytes | {REDIS_DATA: await redis_data_bytes(stack)})
    await tester.wait()
    if not results_file.exists():
        raise StartupError(f"the load tester failed: {tester.log()[-1000:].strip()}")

    results = json.loads(results_file.read_text())
    for kind, errors in results["errors"].items():
        print(f"{errors['count']} of {kind}, such as {errors['example']}")
    return {
        "games": sum(results["games_finished"].values()),
        "faults": sum(errors["count"] for errors in results["errors"].values()),
    } | trend(samples)


def trend(samples: list[Figures]) -> Figures:
    """Each process's memory in the last sixth of the run, against the sixth that follows the middle."""

    def level(name: str, start: float, end: float) -> float:
        return median(sample[name] for sample in samples[int(start * len(samples)) : int(end * len(samples))])

    last = {name: level(name, 5 / 6, 1) for name in samples[0]}
    before = {name: level(name, 0.55, 0.55 + 1 / 6) for name in last}
    grown = {name: 100 * (last[name] / before[name] - 1) for name in last}
    return (
        {"worst_growth_percent": max(grown.values())}
        | {f"growth_percent.{name}": percent for name, percent in grown.items()}
        | {f"growth_mb.{name}": (last[name] - before[name]) / 1e6 for name in last}
        | {f"final_mb.{name}": size / 1e6 for name, size in last.items()}
    )
