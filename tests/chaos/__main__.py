"""`make chaos`: kill, freeze and restart real processes while rooms are in play."""

import sys
from typing import Annotated

import typer
import uvloop

from salas_cli.launcher import Launcher
from shared.errors import StartupError
from tests.chaos.run import run
from tests.chaos.scenarios import SCENARIOS


def main(
    scenarios: Annotated[
        list[str] | None, typer.Argument(help=f"By default all: {', '.join(SCENARIOS)}.")
    ] = None,
    rooms: Annotated[int, typer.Option(min=5, max=1000, help="Rooms in play at all times.")] = 200,
) -> None:
    """The exit status is 1 if a game, an event or a turn was lost, a cause not named, or a limit passed."""
    chosen = {name.strip().lower() for name in scenarios or SCENARIOS}
    if unknown := chosen - set(SCENARIOS):
        raise typer.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(SCENARIOS)}")
    try:
        report = uvloop.run(_run([name for name in SCENARIOS if name in chosen], rooms))
    except StartupError as error:
        sys.exit(f"chaos: {error}")
    report.faults += [
        f"{name} paused play for {pause:.2f} s"
        for name, pause in report.pauses.items()
        if SCENARIOS[name].target_is_limit and pause >= SCENARIOS[name].target
    ]
    _print_report(report, rooms)
    sys.exit(1 if report.faults else 0)


async def _run(names, rooms):
    async with Launcher() as launcher:
        return await run(launcher, names, rooms, lambda name: print(f"{name}...", file=sys.stderr))


def _print_report(report, rooms):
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
    for title, counts in (("Finished", report.finished), ("Along the way", report.counts)):
        print(
            f"\n{title}:", ", ".join(f"{count} {what}" for what, count in sorted(counts.items())) or "nothing"
        )
    distinct = list(dict.fromkeys(report.faults))
    print(f"\n{len(report.faults)} faults with {rooms} rooms in play.", *distinct[:20], sep="\n")


typer.run(main)
