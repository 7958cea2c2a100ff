"""The `salas` command."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer
import uvloop

from salas_cli import admin, assemble, history
from salas_cli.check import check
from salas_cli.doctor.command import doctor
from salas_cli.dump import dump
from salas_cli.flags import with_settings
from salas_cli.launcher import run_cluster
from salas_cli.loadtest.command import loadtest
from salas_cli.restore import restored
from salas_cli.workbench import commands as workbench
from shared import logs
from shared.errors import StartupError
from shared.settings import Settings

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(version("salas"))
        raise typer.Exit


@app.callback()
def salas(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A horizontally scaled Socket.IO server for turn-based room games."""


@app.command()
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


def _add_service(name: str, summary: str) -> None:
    def run(settings: Settings) -> None:
        logs.configure(settings, name)
        uvloop.run(assemble.run_one(name, settings))

    app.command(name, help=summary)(with_settings(run))


_add_service("gateway", "Run a gateway, which holds clients' connections.")
_add_service("rooms", "Run a rooms worker, which applies the rules.")
_add_service("matchmaker", "Run a matchmaker, which also keeps the history and sends webhooks.")
_add_service("timer", "Run a timer, which ends turns.")
app.command()(workbench.new)
app.command()(workbench.dev)
app.command()(workbench.types)
app.command()(check)
app.command()(loadtest)
app.command()(doctor)
app.command()(history.export)
admin.app.command()(dump)
admin.app.command()(restored)
app.add_typer(admin.app, name="admin")


def main() -> None:
    try:
        app()
    except StartupError as error:
        sys.exit(f"salas: {error}")
