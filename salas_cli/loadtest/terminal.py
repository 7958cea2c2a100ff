"""Progress while a run lasts, and its summary."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from salas_cli.loadtest.results import Results, TimelinePoint
from salas_cli.loadtest.tables import figure, outcome, tables, totals

LOG_EVERY_SECONDS = 5


@contextmanager
def progress(console: Console, seconds: float | None) -> Iterator[Callable[[str, TimelinePoint], None]]:
    """A bar in a terminal, and now and then a line in a log."""
    bar = Progress(TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), console=console)
    task = bar.add_task("starting", total=seconds)
    errors, logged_at = 0, -math.inf

    def show(phase: str, now: TimelinePoint) -> None:
        nonlocal errors, logged_at
        errors += now.errors
        p99 = "-" if now.move_p99 is None else figure(now.move_p99)
        status = (
            f"{now.players:,} players, {now.moves_per_second:,.0f} moves/s, p99 {p99} ms, "
            f"{errors:,} errors, tester CPU {now.tester_cpu:.0%}"
        )
        if console.is_terminal:
            bar.update(task, description=phase, completed=now.at)
            live.update(Group(bar, Text(status, style="red" if errors else "")))
        elif round(now.at - logged_at, 0) >= LOG_EVERY_SECONDS:
            logged_at = now.at
            console.print(f"{now.at:4.0f} s  {phase}: {status}", soft_wrap=True)

    with Live(bar, console=console, transient=True) as live:
        yield show


def summarise(console: Console, results: Results) -> None:
    for table in tables(results):
        drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for number, column in enumerate(table.columns):
            drawn.add_column(column, justify="right" if table.is_numeric(number) else "left", overflow="fold")
        for row in table.rows:
            drawn.add_row(*(Text(printable(cell)) for cell in row))
        console.print(drawn, "")
    console.print("; ".join(f"{label}: {value}" for label, value in totals(results).items()), soft_wrap=True)
    for warning in results.warnings:
        console.print(warning, style="yellow")
    console.print(outcome(results), style="bold green" if results.passed else "bold red")


def printable(text: str) -> str:
    """An error's example quotes the server, whose control characters must not reach the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
