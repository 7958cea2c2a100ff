"""Gives a command one flag for each setting."""

import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, get_origin

import typer

from shared.settings import Settings, load, variable

LOCATIONS = ("redis_url", "amqp_url", "database_url", "data_dir", "prefix", "game", "game_settings")


def with_locations(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that only looks into a deployment. It takes every setting, and its help lists few."""
    return with_settings(command, listed=LOCATIONS)


def with_settings(
    command: Callable[..., None], listed: Collection[str] = tuple(Settings.model_fields)
) -> Callable[..., None]:
    """Turn `command(settings, ...)` into a Typer command. Flags stay text, for `Settings` to read."""
    own = list(inspect.signature(command).parameters.values())[1:]

    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in Settings.model_fields}
        flags = {
            name: ",".join(v) if isinstance(v, list) else v for name, v in given.items() if v is not None
        }
        command(load(**flags), **arguments)

    panel = "Settings" if len(listed) == len(Settings.model_fields) else "Settings (the others are taken too)"
    flags = [_flag(name, panel, name in listed) for name in Settings.model_fields]
    run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run


def _flag(name: str, panel: str, is_listed: bool) -> inspect.Parameter:
    field = Settings.model_fields[name]
    many = get_origin(field.annotation) is tuple
    default = ",".join(map(str, field.default)) if many else field.default
    if isinstance(default, bool):
        default = "on" if default else "off"
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=f"{field.description} ({variable(name)})",
        metavar="VALUE",
        show_default=str(default) if default not in (None, "") else False,
        rich_help_panel=panel,
        hidden=not is_listed,
    )
    annotation = Annotated[list[str] | None, option] if many else Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
