"""The folder in which `salas up` keeps its data."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from shared.errors import StartupError
from shared.settings import Settings

LAUNCHED = "_SALAS_LAUNCHED"
"""In the environment of a service that the launcher has started: its folder goes with its private servers."""


def check_storage(settings: Settings, *, own_redis: bool) -> None:
    """Refuse a setting that would promise a safety which this way of running does not give."""
    if settings.data_dir and not own_redis and LAUNCHED not in os.environ:
        raise StartupError(
            "SALAS_DATA_DIR (--data-dir) is only for `salas up` with no server URLs: unset it, "
            "and rooms are kept in your Redis, and history in SALAS_DATABASE_URL"
        )
    if settings.wait_replicas and own_redis:
        raise StartupError(
            "SALAS_WAIT_REPLICAS (--wait-replicas) needs SALAS_REDIS_URL: Salas's own Redis has no replicas"
        )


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
