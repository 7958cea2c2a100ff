"""Interrupts a game's code that runs in one of Salas's own processes.

Python code, regular expressions and long arithmetic all heed a signal. Some other C code does not, which is
why a studio's rules run in a child process (`child`).
"""

import gc
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NoReturn

CPU_TIMER = signal.ITIMER_VIRTUAL
"""It stands still while the process is frozen or waits for a core."""


class OutOfTime(BaseException):
    """Not an Exception, so that a rule's own `except` lets it pass."""


def _interrupt(*_: object) -> NoReturn:
    raise OutOfTime


@cache
def _install_handler() -> None:
    signal.signal(signal.SIGVTALRM, _interrupt)


@contextmanager
def wall_time_limit(seconds: float) -> Iterator[None]:
    """For a game's code that may also wait. 0 is no limit."""
    handler = signal.signal(signal.SIGALRM, _interrupt)
    outer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *outer)
        signal.signal(signal.SIGALRM, handler)


@contextmanager
def cpu_time_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTime in the body once it has computed for this long. 0 is no limit.

    Under a limit the cycle collector waits: a pass over all that the process holds is not the body's time.
    """
    _install_handler()
    try:
        if seconds:
            gc.disable()
            signal.setitimer(CPU_TIMER, seconds)
        yield
    finally:
        try:
            signal.setitimer(CPU_TIMER, 0)
        finally:
            gc.enable()
