"""`make chaos`: kill, freeze and restart real processes while rooms are in play."""

import shutil
import statistics
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from salas_cli.launcher import Launcher
from shared.errors import StartupError
from tests.chaos import funds_and_tasks, network, random_faults, soak
from tests.chaos.run import run
from tests.chaos.scenarios import SCENARIOS


def main(
    scenarios: Annotated[
        list[str] | None, typer.Argument(help=f"By default all: {', '.join(SCENARIOS)}.")
    ] = None,
    rooms: Annotated[int, typer.Option(min=5, max=1000, help="Rooms in play at all times.")] = 200,
    seed: Annotated[
        int | None,
        typer.Option("--random", metavar="SEED", help="Overlapping faults, in place of scenarios."),
    ] = None,
    faults: Annotated[int, typer.Option(min=1, max=1000, help="With --random: how many.")] = 100,
    production: Annotated[
        bool,
        typer.Option(
            help="With --random: three RabbitMQ nodes, a Redis Cluster with replicas, and PostgreSQL."
        ),
    ] = True,
    funds: Annotated[
        bool,
        typer.Option("--funds", help="With --random: rooms with funds and tasks, and rollbacks of Redis."),
    ] = False,
    seconds_between: Annotated[
        float, typer.Option(min=0, help="With --random: the mean time between one process's faults.")
    ] = random_faults.SECONDS_BETWEEN_FAULTS,
    soak_minutes: Annotated[
        int | None,
        typer.Option("--soak", metavar="MINUTES", min=1, max=600, help="No faults: look for leaks."),
    ] = None,
    logs: Annotated[Path | None, typer.Option(help="A folder in which to keep every process's log.")] = None,
) -> None:
    """The exit status is 1 if a game, an event or a turn was lost, a cause not named, or a limit passed."""
    chosen = {name.strip().lower() for name in scenarios or SCENARIOS}
    if unknown := chosen - set(SCENARIOS):
        raise typer.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(SCENARIOS)}")
    if sum(map(bool, (scenarios, seed is not None, soak_minutes))) > 1:
        raise typer.BadParameter("choose one of scenarios, --random and --soak")
    launcher = Launcher
    if soak_minutes:
        play = partial(soak.run, minutes=soak_minutes)
    elif seed is None:
        play = partial(run, names=[name for name in SCENARIOS if name in chosen])
    else:
        setup = random_faults.PRODUCTION if production else random_faults.PLAIN
        setup = random_faults.BANK if funds else setup
        drawn = random_faults.draw(seed, faults, setup, seconds_between)
        if reason := network.why_unavailable():
            drawn = [fault for fault in drawn if not fault.needs_network]
            print(
                f"No network namespaces ({reason}), so {faults - len(drawn)} faults are left out.", flush=True
            )
        else:
            network.restart_in_private_network()
            launcher = network.Network
        play = partial(funds_and_tasks.run if funds else random_faults.run, faults=drawn, setup=setup)
    try:
        report = uvloop.run(_run(launcher, play, rooms, logs))
    except StartupError as error:
        sys.exit(f"chaos: {error}")
    report.faults += [
        f"{name} paused play for {pause:.2f} s"
        for name, pause in report.pauses.items()
        if SCENARIOS[name].target_is_limit and pause >= SCENARIOS[name].target
    ]
    _print_report(report, rooms)
    sys.exit(1 if report.faults else 0)


async def _run(launcher_type, play, rooms, logs):
    async with launcher_type() as launcher:
        try:
            return await play(launcher, rooms=rooms, announce=_announce)
        finally:
            for process in launcher.processes if logs else ():
                logs.mkdir(parents=True, exist_ok=True)
                shutil.copy(process.log_path, logs / f"{process.name}.log")


def _announce(text):
    print(f"{datetime.now(UTC):%T.%f}"[:-5], text, file=sys.stderr)


def _print_pauses(report):
    print("\n| scenario | longest pause | counted from | target | commands sent again | new rooms refused |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, pause in report.pauses.items():
        scenario = SCENARIOS[name]
        verdict = "met" if pause < scenario.target else "MISSED"
        target, again = f"{scenario.target} s, {verdict}", report.sent_again[name]
        cells = (
            f"`{name}`",
            f"{pause:.2f} s",
            scenario.counted_from,
            target,
            again,
            report.refused_rooms[name],
        )
        print("|", " | ".join(map(str, cells)), "|")


def _spread(seconds):
    p99 = sorted(seconds)[len(seconds) * 99 // 100]
    return f"median {statistics.median(seconds):.2f} s, p99 {p99:.2f} s, worst {max(seconds):.2f} s"


def _print_report(report, rooms):
    totals = {"Finished": report.finished, "Along the way": report.counts}
    if report.injected:
        totals = {"Injected": report.injected} | totals
    if report.waits:
        print(f"\nAll {len(report.waits)} waits: {_spread(report.waits)}")
        print(f"The longest in each of {len(report.fault_pauses)} faults: {_spread(report.fault_pauses)}")
    elif report.resources:
        print("\n| | before | second third | last third | at rest |", "| --- " * 5 + "|", sep="\n")
        for name, values in report.resources.items():
            print("|", " | ".join([name, *(f"{value:.0f}" for value in values)]), "|")
    elif report.pauses:
        _print_pauses(report)
    for title, counts in totals.items():
        print(
            f"\n{title}:", ", ".join(f"{count} {what}" for what, count in sorted(counts.items())) or "nothing"
        )
    distinct = list(dict.fromkeys(report.faults))
    print(f"\n{len(report.faults)} violations with {rooms} rooms in play.", *distinct[:20], sep="\n")


typer.run(main)
