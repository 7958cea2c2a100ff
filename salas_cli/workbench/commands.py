"""The workbench's commands."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from salas.game import definition_of
from salas_cli.flags import with_settings
from salas_cli.workbench import project, typescript
from salas_cli.workbench.manifests import write as write_manifests
from shared import catalogue
from shared.errors import StartupError
from shared.settings import Settings

GameArgument = Annotated[
    str,
    typer.Argument(
        metavar="[GAME]",
        help="A .py file, a project's folder, a module, or a built-in game. By default game.py.",
        show_default=False,
    ),
]


def new(name: Annotated[str, typer.Argument(help="The folder to make, which also names the game.")]) -> None:
    """Make a project that runs at once: a game, its tests, a page, a Dockerfile and manifests."""
    folder = Path(name.strip()).expanduser()
    game = project.create(folder)
    print(f"Made the game {game}. To play it:\n\n    cd {shlex.quote(str(folder))}\n    salas dev")


@with_settings
def dev(
    settings: Settings,
    source: GameArgument = "",
    playground_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default 9099, or any if that is taken.")
    ] = None,
) -> None:
    """Serve one game with a playground, and reload its rules whenever they are saved."""
    from salas_cli.workbench.dev import run_dev

    if not source and len(settings.game) > 1:
        raise StartupError("salas dev serves one game at a time")
    source = source or next(iter(settings.game), project.GAME_FILE)
    uvloop.run(run_dev(settings, project.game_source(source), playground_port))


def manifests() -> None:
    """Replace this project's copy of Salas's Kubernetes manifests. Your overlays are left alone."""
    if not Path(project.GAME_FILE).is_file():
        raise StartupError(f"run this in a project's folder, which has a {project.GAME_FILE}")
    write_manifests(Path(), project.identifier(Path.cwd().name))
    print("Wrote this release's manifests to deploy.")


def types(
    source: GameArgument = project.GAME_FILE,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this file, such as page/game.d.ts.")
    ] = None,
) -> None:
    """Print TypeScript types for a game's events and view, to use as `connect<MyGame>()`."""
    text = typescript.declarations(definition_of(catalogue.load_one(project.game_source(source))))
    if output is None:
        print(text, end="")
        return
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise StartupError(f"cannot write {output}: {error.strerror}") from None
