"""The folder in which `salas up` keeps its data."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from shared.errors import StartupError


@contextlib.contextmanager
def claim(folder: Path | None) -> Iterator[None]:
    """Make the folder, and keep any other `salas up` out of it. It holds games' secrets, so it is private."""
    if folder is None:
        yield
        return
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise StartupError(f"bad SALAS_DATA_DIR: cannot write to {folder}: {error.strerror}") from None
    with lock:
        try:
            # Unlike flock, this lock is not handed on to the child processes that run rules.
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise StartupError(f"another Salas is using {folder}: give this one its own --data-dir") from None
        yield
