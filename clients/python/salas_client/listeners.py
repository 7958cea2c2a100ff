"""Callbacks, and the tasks that nobody awaits."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

Unsubscribe = Callable[[], None]

_running: set[asyncio.Future[Any]] = set()


def spawn(work: Awaitable[T]) -> asyncio.Future[T]:
    """The event loop holds a task only weakly."""
    task = asyncio.ensure_future(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


def wake_all(event: asyncio.Event) -> None:
    """Those who wait now go on, and those who come later wait."""
    event.set()
    event.clear()


class Listeners(Generic[P]):
    """One that raises is reported to the event loop, and keeps no other from being called."""

    def __init__(self) -> None:
        self._all: dict[object, Callable[P, object]] = {}

    def add(self, listener: Callable[P, object]) -> Unsubscribe:
        self._all[key := object()] = listener

        def remove() -> None:
            self._all.pop(key, None)

        return remove

    def call(self, *values: P.args, **named: P.kwargs) -> None:
        for key, listener in list(self._all.items()):
            if key in self._all:
                call(listener, *values, **named)


def call(listener: Callable[P, object], *values: P.args, **named: P.kwargs) -> None:
    """An async listener runs as a task, so it may itself wait for the server."""
    try:
        if inspect.isawaitable(result := listener(*values, **named)):
            spawn(result)
    except Exception as error:
        context = {"message": "a listener of salas_client raised", "exception": error}
        asyncio.get_running_loop().call_exception_handler(context)


def only(event: str, listener: Callable[[Any], object]) -> Callable[[str, Any], object]:
    return lambda name, payload: listener(payload) if name == event else None
