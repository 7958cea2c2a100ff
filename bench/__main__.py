"""`python -m bench [SCENARIO...]`."""

import asyncio
import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from msgspec import json
from rich.console import Console

from bench.loads import RunConfig
from bench.results import ScenarioResult, evaluate, show, show_targets
from bench.revision import check_out
from bench.scenarios import CPU, SCENARIOS, SERVERS
from bench.stacks import SALAS, Stacks, install_node_packages, node, operator_settings
from bench.targets import Runs
from salas_cli.launcher import Launcher
from salas_cli.loadtest.command import finite, writable
from salas_cli.loadtest.tables import figure
from shared import files
from shared.errors import StartupError

USUAL = [name for name in SCENARIOS if name != "churn"]
console = Console(highlight=False, markup=False, width=None if sys.stdout.isatty() else 150)


@dataclass(frozen=True)
class Options:
    servers: list[str]
    runs: int | None
    seconds: float | None
    scale: float
    against: str | None


async def measure(stacks: Stacks, name: str, options: Options) -> ScenarioResult:
    scenario = SCENARIOS[name]
    rooms, seconds = max(1, round(scenario.rooms * options.scale)), options.seconds or scenario.seconds
    shapes = {server: shape for server, shape in scenario.servers.items() if server in options.servers}
    if stacks.revision:
        # Next to Salas, so that the two runs of a pair are close in time.
        shapes = dict.fromkeys((SALAS, stacks.revision.commit), scenario.shape) | shapes
    runs: Runs = {server: {} for server in shapes}
    failures, shown = [], [target.figure for target in scenario.targets] or [CPU]
    console.print(f"\n{name}: {scenario.summary} (rooms: {rooms:,}, seconds: {seconds:g})", style="bold")
    # The servers take turns, so that a slow minute on the machine falls on all of them.
    for number in range(1, (options.runs or scenario.runs) + 1):
        # The order is reversed in every other round, so that no server gains from going first.
        for server in shapes if number % 2 else reversed(shapes):
            try:
                figures = await scenario.run(RunConfig(stacks, server, shapes[server], rooms, seconds))
            except StartupError as error:
                failures.append(f"Run {number} of {server} failed: {error}")
                continue
            runs[server][number] = figures
            summary_line = ", ".join(f"{each} {figure(figures[each])}" for each in shown if each in figures)
            console.print(f"  run {number} of {server}: {summary_line}", style="dim")
    return evaluate(scenario, rooms, seconds, runs, failures)


async def measure_all(
    names: list[str], options: Options, json_file: Path | None
) -> dict[str, ScenarioResult]:
    results: dict[str, ScenarioResult] = {}
    document = {"machine": machine(), "settings": shown_settings(), "scenarios": results}
    async with Launcher() as launcher:
        stacks = Stacks(launcher, None if options.against is None else check_out(launcher, options.against))
        for name in names:
            results[name] = await measure(stacks, name, options)
            show(console, results[name])
            if json_file:
                json_file.write_bytes(json.format(json.encode(document)) + b"\n")
    return results


def machine() -> dict[str, object]:
    return {
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "node": subprocess.check_output([node(), "--version"], text=True).strip(),
    }


def shown_settings() -> dict[str, str]:
    return {name: value for name, value in operator_settings().items() if name != "jwt_key"}


def choose(typed: list[str], known: Iterable[str], what: str) -> list[str]:
    names = [name.strip().lower() for text in typed for name in text.split(",")]
    for name in names:
        if name not in known:
            raise typer.BadParameter(f"no {what} is named {name!r}: choose from {', '.join(known)}")
    return list(dict.fromkeys(names))


def main(
    scenarios: Annotated[
        list[str] | None, typer.Argument(help=f"Of {', '.join(SCENARIOS)}. All but churn by default.")
    ] = None,
    servers: Annotated[str, typer.Option(help="Which to run.")] = ",".join(SERVERS),
    against: Annotated[
        str | None, typer.Option(metavar="REVISION", help="Also run this git revision of Salas, and compare.")
    ] = None,
    runs: Annotated[int | None, typer.Option(min=1, help="Runs of each server; usually 3.")] = None,
    seconds: Annotated[
        float | None, typer.Option(min=1, callback=finite, help="Length of each measurement.")
    ] = None,
    scale: Annotated[float, typer.Option(min=0.001, callback=finite, help="Multiplies the rooms.")] = 1,
    json_file: Annotated[
        Path | None,
        typer.Option("--json", dir_okay=False, callback=writable, help="Write every figure here."),
    ] = None,
) -> None:
    """Measure Salas and its baselines on loopback. SALAS_ variables reach Salas's services.

    Exits with 1 if a run failed or an answer was wrong. A missed target is only reported.
    """
    options = Options(choose([servers], SERVERS, "server"), runs, seconds, scale, against)
    if against is not None and SALAS not in options.servers:
        raise typer.BadParameter("--against compares a revision with salas, so --servers must include salas")
    names = choose(scenarios or USUAL, SCENARIOS, "scenario")
    names = [name for name in names if set(SCENARIOS[name].servers) & set(options.servers)]
    if not names:
        raise typer.BadParameter("those scenarios run only on salas")
    files.raise_limit()
    try:
        install_node_packages()
        results = asyncio.run(measure_all(names, options, json_file))
    except StartupError as error:
        sys.exit(f"bench: {error}")
    if len(results) > 1:
        console.print("\nTargets", style="bold")
        for name, result in results.items():
            show_targets(console, result, f"{name:<17}")
    raise typer.Exit(0 if all(result.valid for result in results.values()) else 1)


if __name__ == "__main__":
    typer.run(main)
