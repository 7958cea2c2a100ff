"""What happens around a run: the first contact, signals, the files, and the exit status."""

import asyncio
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from msgspec import json
from rich.console import Console

from salas_cli.loadtest import report, terminal
from salas_cli.loadtest.client import new_session
from salas_cli.loadtest.context import LoadContext
from salas_cli.loadtest.fault import Fault
from salas_cli.loadtest.games import own
from salas_cli.loadtest.plan import Plan
from salas_cli.loadtest.pool import start_workers
from salas_cli.loadtest.run import Run
from salas_cli.loadtest.thresholds import Threshold
from shared.errors import StartupError

PASSED, FAILED, INTERRUPTED = 0, 1, 130
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_load_test(
    plan: Plan,
    token: str | None,
    thresholds: list[Threshold],
    step: int | None,
    json_file: Path | None,
    html_file: Path | None,
) -> int:
    console = Console(stderr="-" in (str(json_file), str(html_file)), highlight=False, markup=False)
    asyncio.run(probe(plan, token))
    if plan.matchmade and not token:
        console.print("Without --token, matchmaking may seat test players with real ones.", style="yellow")
    seconds = None if step else plan.ramp + plan.duration
    with (
        start_workers(plan, token) as pool,
        interruptible() as interrupt,
        terminal.progress(console, seconds) as show,
    ):
        run = Run(plan, thresholds, pool, interrupt, show)
        results = run.find_capacity(step) if step else run.steady()
    terminal.summarise(console, results)
    if json_file:
        write(json_file, json.format(json.encode(results)).decode() + "\n")
    if html_file:
        write(html_file, report.render(results))
    return INTERRUPTED if results.interrupted else PASSED if results.passed else FAILED


async def probe(plan: Plan, token: str | None) -> None:
    """A wrong URL or token is one line, and not thousands of errors."""
    async with new_session() as session:
        context = LoadContext(plan, token, session)
        for url in plan.urls:
            client = context.new_client(keeps_trying=False)
            try:
                await client.connect(url)
                await client.leave()
                for source in plan.sources.values():
                    await own.probe(context, url, source)
            except Fault as fault:
                raise StartupError(f"cannot play on {url}: {fault.detail}") from None


@contextmanager
def interruptible() -> Iterator[Event]:
    """The first signal ends the run in order, with a report. The second has its usual effect."""
    interrupt = Event()

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        interrupt.set()
        restore()

    usual = {number: signal.signal(number, on_signal) for number in STOP_SIGNALS}
    try:
        yield interrupt
    finally:
        restore()


def write(path: Path, text: str) -> None:
    if str(path) == "-":
        sys.stdout.write(text)
        return
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise StartupError(f"cannot write {path}: {error.strerror}") from None
