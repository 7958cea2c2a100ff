"""The games that a deployment serves: the built-in ones, installed ones, and the operator's."""

import importlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

import msgspec

from salas import Game
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.routing import Namespace
from salas.game import definition_of
from shared.errors import StartupError
from shared.settings import Settings

BUILT_IN = "salas.games"
ENTRY_POINTS = "salas.games"
_SWITCHES = {"on": "true", "yes": "true", "off": "false", "no": "false"}


class Catalogue:
    def __init__(self, games: Iterable[Game[Any]]) -> None:
        self.games: dict[str, GameDefinition] = {}
        self._sources: dict[str, Game[Any]] = {}
        for game in dict.fromkeys(games):
            if game.name in self.games:
                raise StartupError(f"two games are named {game.name!r}")
            self._sources[game.name] = game
            self.games[game.name] = replace(
                definition_of(game), seals_offsets=not self._is_built_in(game.name)
            )
        # The main namespace is served even with no game on it, since some clients always connect to it.
        paths = dict.fromkeys(["/", *(game.namespace for game in self.games.values())])
        try:
            self.namespaces = {
                path: Namespace(game for game in self.games.values() if game.namespace == path)
                for path in paths
            }
        except ValueError as clash:
            raise StartupError(str(clash)) from None

    def replace_rules(self, game: Game[Any]) -> None:
        """For `salas dev`. The definition and the namespace change in place, since connections hold them."""
        vars(self.games[game.name]).update(vars(Catalogue([game]).games[game.name]))
        self._sources[game.name] = game
        namespace = self.namespaces[game.namespace]
        namespace.entries = Namespace(namespace.games.values()).entries

    def is_isolated(self, game: str, settings: Settings) -> bool:
        """Whether the game's rules run in a process of their own."""
        if settings.rule_isolation != "auto":
            return settings.rule_isolation == "on"
        return not self._is_built_in(game)

    def _is_built_in(self, game: str) -> bool:
        return self._sources[game] is getattr(sys.modules.get(f"{BUILT_IN}.{game}"), "game", None)

    def config(self, settings: Settings, random: Random) -> EngineConfig:
        return EngineConfig(
            random,
            self._game_settings(settings.game_settings),
            frozenset(settings.disable),
            settings.max_text_length,
            settings.max_name_length,
            settings.max_room_bytes,
            settings.max_spectators,
        )

    def settings_of(self, game: str, settings: Settings) -> dict[str, object]:
        return self._game_settings(settings.game_settings).get(game, {})

    def _game_settings(self, assignments: Iterable[str]) -> dict[str, dict[str, object]]:
        known = {
            f"{game.name}.{s.name}".lower(): (game, s)
            for game in self.games.values()
            for s in game.settings.values()
        }
        chosen: dict[str, dict[str, object]] = {}
        for assignment in assignments:
            name, _, text = (part.strip() for part in assignment.partition("="))
            if name.lower() not in known:
                raise StartupError(f"bad SALAS_GAME_SETTINGS: {name!r} is not one of {', '.join(known)}")
            game, setting = known[name.lower()]
            try:
                value = msgspec.convert(
                    _SWITCHES.get(text.lower(), text) if setting.schema is bool else text,
                    setting.schema,
                    strict=False,
                )
            except msgspec.ValidationError as error:
                raise StartupError(f"bad SALAS_GAME_SETTINGS: {name}: {error}") from None
            chosen.setdefault(game.name, {})[setting.name] = value
        return chosen


def load(settings: Settings) -> Catalogue:
    """Load every game, and check the operator's settings for them."""
    catalogue = Catalogue(_game_in(source, loader) for source, loader in _sources(settings))
    if not catalogue.games:
        raise StartupError("there is no game to serve: name one with --game, or in SALAS_BUILT_IN_GAMES")
    catalogue.config(settings, Random())
    return catalogue


def load_one(source: str) -> Game[Any]:
    """From a file, a module, or the name of a built-in game."""
    source = module_name(source)
    return _game_in(
        source, partial(_import_file if source.endswith(".py") else importlib.import_module, source)
    )


def module_name(source: str) -> str:
    """That of a built-in game. Any other source stays as it is."""
    name = source.strip().lower()
    return f"{BUILT_IN}.{name}" if name in _built_in_names(("all",)) else source


def _sources(settings: Settings) -> Iterator[tuple[str, Callable[[], object]]]:
    for name in _built_in_names(settings.built_in_games):
        yield f"{BUILT_IN}.{name}", partial(importlib.import_module, f"{BUILT_IN}.{name}")
    for point in entry_points(group=ENTRY_POINTS):
        yield point.value, point.load
    for source in dict.fromkeys(settings.game):
        yield source, partial(_import_file if source.endswith(".py") else importlib.import_module, source)


def _built_in_names(chosen: tuple[str, ...]) -> list[str]:
    names = [module.name for module in pkgutil.iter_modules(importlib.import_module(BUILT_IN).__path__)]
    if chosen == ("all",):
        return names
    if chosen == ("none",):
        return []
    if unknown := [name for name in chosen if name not in names]:
        expected = f"all, none, or some of {', '.join(names)}"
        raise StartupError(f"bad SALAS_BUILT_IN_GAMES: {unknown[0]!r} cannot be served (expected {expected})")
    return [name for name in names if name in chosen]


def _game_in(source: str, loader: Callable[[], object]) -> Game[Any]:
    try:
        loaded = loader()
        game = getattr(loaded, "game", loaded)
        if isinstance(game, Game):
            definition_of(game)  # Raises for a mistake in it.
            return game
    except Exception as error:
        why = f"{type(error).__name__}: {error}"
        if Path(f"{source}.py").is_file():
            why += f" (for the file, pass {source}.py)"
        elif lines := [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]:
            why += f" (line {lines[0]})"
        raise StartupError(f"cannot load the game {source}: {why}") from error
    raise StartupError(f"cannot load the game {source}: it has no `game = salas.Game(...)`")


def _import_file(source: str) -> ModuleType:
    """It may import the modules beside it, and they may import it."""
    path = Path(source).expanduser().resolve()
    if str(path.parent) not in sys.path:
        # Last, so that a `shared` of the studio's cannot shadow ours.
        sys.path.append(str(path.parent))
    is_importable = path.stem.isidentifier() and path.stem != "__main__"
    found = importlib.util.find_spec(path.stem) if is_importable else None
    if found and found.origin == str(path):
        return importlib.import_module(path.stem)
    # Another module has its name, or no module can have it.
    name = f"salas_game:{path.with_suffix('')}".replace(".", "_")
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
