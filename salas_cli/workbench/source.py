"""A game's files: loading them, noticing a save, and saying where in them an exception came from."""

import importlib
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from watchfiles import Change, awatch

from salas import Game
from shared import catalogue
from shared.errors import StartupError
from shared.time_limit import OutOfTime, cpu_time_limit

QUIET_MS = 100
"""A save is over when the files have been left alone for this long."""
LOAD_SECONDS = 10

_ROOT = Path(__file__).parents[2]
_BUILT_IN = _ROOT / "salas" / "games"
_LIBRARIES = [
    *(_ROOT / package for package in ("salas", "salas_cli", "services", "shared")),
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
    Path(site.getusersitepackages()),
]


class Problem(NamedTuple):
    """An exception, as the author is shown it."""

    message: str
    trace: str = ""

    def __str__(self) -> str:
        return f"{self.trace}{self.message}"


def problem_of(error: BaseException) -> Problem:
    """Its trace has only the author's own lines."""
    cause = (error.__cause__ if isinstance(error, StartupError) else None) or error
    trace = traceback.format_list([frame for frame in _frames(cause) if _is_authors(frame.filename)])
    if isinstance(cause, OutOfTime):
        return Problem("This ran for too long, and was interrupted", "".join(trace))
    if isinstance(cause, StartupError):
        return Problem(str(cause))
    if isinstance(cause, SyntaxError):
        *place, message = traceback.format_exception_only(cause)
        return Problem(message.strip(), "".join(trace + place))
    return Problem(f"{type(cause).__name__}: {cause}".removesuffix(": "), "".join(trace))


def _frames(error: BaseException) -> traceback.StackSummary:
    return traceback.extract_tb(error.__traceback__)


def _is_authors(file: str) -> bool:
    path = Path(file)
    return path.is_absolute() and (
        path.is_relative_to(_BUILT_IN) or not any(path.is_relative_to(folder) for folder in _LIBRARIES)
    )


class GameSource:
    def __init__(self, name: str) -> None:
        self.name = name
        """A file, a module or a built-in game, as the catalogue takes it."""
        self._modules: dict[str, ModuleType] = {}
        """Those of the author's that the last good load imported."""
        self._files: set[Path] = set()

    def load(self, check: Callable[[Game[Any]], object]) -> Game[Any]:
        """Import the game anew. If that or `check` raises, the modules of the last good load stay."""
        for name in self._modules:
            sys.modules.pop(name, None)
        before = set(sys.modules)
        try:
            with _without_bytecode(), cpu_time_limit(LOAD_SECONDS):
                game = catalogue.load_one(self.name)
            check(game)
        except BaseException as error:
            self._watch(*self._files_to_blame(error.__cause__ or error))
            for name in self._imported_since(before):
                self._watch(sys.modules.pop(name).__file__)
            sys.modules.update(self._modules)
            raise
        self._modules = self._imported_since(before)
        self._watch(*(module.__file__ for module in self._modules.values()))
        return game

    async def saves(self) -> AsyncIterator[None]:
        """Folders are watched, and not files, since many editors save by replacing the file."""
        is_saved = False
        while True:
            folders = self._folders()
            watch = awatch(
                *folders,
                watch_filter=self._concerns_game,
                recursive=False,
                step=QUIET_MS,
                rust_timeout=3 * QUIET_MS,
                yield_on_timeout=True,
            )
            async with aclosing(watch):
                async for changes in watch:
                    is_saved |= bool(changes)
                    # A folder that has been replaced, as git does it, is no longer watched. The new watch
                    # begins before the game is loaded, so that no save falls between the two.
                    if self._folders() != folders or {Path(path) for _, path in changes} - self._files:
                        break
                    if is_saved:
                        is_saved = False
                        yield

    def _folders(self) -> set[Path]:
        """For a folder that is gone, the one in which it would come back."""
        return {next(filter(Path.is_dir, file.parents)) for file in self._files}

    def _concerns_game(self, change: Change, path: str) -> bool:
        if change is Change.modified:
            return Path(path) in self._files
        return any(file.is_relative_to(path) for file in self._files)

    def _files_to_blame(self, error: BaseException) -> Iterator[object]:
        """Python forgets a module that failed or is missing, but the author will save that one next."""
        yield getattr(error, "filename", None)
        yield from (frame.filename for frame in _frames(error))
        if isinstance(error, ModuleNotFoundError) and error.name and self.name.endswith(".py"):
            folder = Path(self.name).expanduser().resolve().parent
            yield f"{folder.joinpath(*error.name.split('.'))}.py"

    def _watch(self, *files: object) -> None:
        for file in files:
            if isinstance(file, str) and _is_authors(file):
                self._files.add(Path(file).resolve())

    def _imported_since(self, before: set[str]) -> dict[str, ModuleType]:
        added = {name: sys.modules[name] for name in sys.modules.keys() - before}
        return {
            name: each for name, each in added.items() if _is_authors(getattr(each, "__file__", "") or "")
        }


@contextmanager
def _without_bytecode() -> Iterator[None]:
    """Python would miss a save that keeps the size of a file and comes in the same second as the last."""
    usual = sys.dont_write_bytecode, sys.pycache_prefix
    sys.dont_write_bytecode, sys.pycache_prefix = True, os.devnull
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode, sys.pycache_prefix = usual
