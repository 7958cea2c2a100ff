"""The `salas` command. It loads only the command that is asked for."""

import os
import signal
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from shared.errors import StartupError

COMMANDS = {
    **dict.fromkeys(("up", "gateway", "rooms", "matchmaker", "timer", "tasks"), "serve"),
    **dict.fromkeys(("new", "dev", "types", "manifests"), "workbench.commands"),
    "check": "check",
    "replay": "replay",
    "loadtest": "loadtest.command",
    "doctor": "doctor.command",
    "export": "history",
    "admin": "admin_commands",
}
"""The module of `salas_cli` that has each."""


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("salas"))
        raise typer.Exit


def _salas(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A horizontally scaled Socket.IO server for turn-based room games."""


def build(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_salas, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for name in names:
        command = getattr(import_module(f"salas_cli.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    if os.getpid() == 1:
        # A container's first process ignores a signal that it has no handler for, and would then serve on.
        signal.signal(signal.SIGTERM, lambda number, _frame: os._exit(128 + number))
    asked = set(sys.argv[1:2])
    try:
        build(asked & COMMANDS.keys() if asked & {*COMMANDS, "--version"} else COMMANDS)()
    except StartupError as error:
        sys.exit(f"salas: {error}")
