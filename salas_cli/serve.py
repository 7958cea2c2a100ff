"""The commands that run services."""

from collections.abc import Callable
from typing import Annotated

import typer
import uvloop

from salas_cli import assemble
from salas_cli.flags import with_settings
from salas_cli.launcher import run_cluster
from shared import logs
from shared.settings import Settings


@with_settings
def up(
    settings: Settings,
    cluster: Annotated[
        bool,
        typer.Option("--cluster", help="Start a private Redis and RabbitMQ, and a process for each service."),
    ] = False,
) -> None:
    """Run everything: in one process, on the two URLs if they are set, or else in memory or in --data-dir."""
    logs.configure(settings, "up")
    uvloop.run(run_cluster(settings) if cluster else assemble.run_all(settings))


def _service(name: str, summary: str) -> Callable[..., None]:
    def run(settings: Settings) -> None:
        logs.configure(settings, name)
        uvloop.run(assemble.run_one(name, settings))

    run.__doc__ = summary
    return with_settings(run)


gateway = _service("gateway", "Run a gateway, which holds clients' connections.")
rooms = _service("rooms", "Run a rooms worker, which applies the rules and runs their tasks.")
matchmaker = _service(
    "matchmaker", "Run a matchmaker, which also keeps history and balances, and sends webhooks."
)
tasks = _service("tasks", "Run games' tasks, apart from the rooms workers.")
timer = _service("timer", "Run a timer, which ends turns.")
