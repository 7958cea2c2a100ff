"""A test's handle on one connection."""

import re
from collections.abc import Callable
from typing import Any

from salas.engine import binary
from salas.testing.server import MemoryServer
from salas.testing.values import Connection, Received


class Client:
    """One connection. Made by `Arena.connect`."""

    def __init__(self, server: MemoryServer, connection: Connection) -> None:
        self.id = connection.player.id
        self.events = connection.events
        """All that it has received."""
        self._server = server
        self._connection = connection
        self._taken = 0

    @property
    def code(self) -> str | None:
        """The room that it is in."""
        return self._connection.code

    @property
    def view(self) -> Any:
        """What `salas:view` would answer now. The game's own view is under `state`."""
        return self._server.view(self._connection)

    def send(self, event: str, payload: object = None, *, ack: bool = False) -> None:
        """Send an event of the game, or a `salas:*` event. With `ack`, it carries a callback."""
        if self._connection.dropped:
            raise RuntimeError(f"{self.id} is away, and cannot send")
        self._server.receive(self._connection, event, binary.encode(payload), (self.id, 0) if ack else None)

    def take(self) -> list[Received]:
        """The events that have come since the last call."""
        fresh, self._taken = self.events[self._taken :], len(self.events)
        return fresh

    def payloads(self, event: str) -> list[Any]:
        """The payload of each `event` that it has received."""
        return [rest[0] if rest else None for name, *rest in self.events if name == event]

    def assert_never_saw(self, secret: object) -> None:
        """Fail if `secret` was in an event sent to this client, or in any view that it could have had.

        A string is found inside longer strings, in any letter case, and a number as a word in them.
        """
        self._assert_absent(secret, _holds)

    def assert_never_received(self, secret: object) -> None:
        """The same, but only a whole value or key that equals `secret` counts: "AD" is not in "Ada"."""
        self._assert_absent(secret, _has_value)

    def _assert_absent(self, secret: object, finds: Callable[[object, object], bool]) -> None:
        wanted = binary.decode(binary.encode(secret))
        payloads = [(event[0], part) for event in self.events + self._connection.missed for part in event]
        for name, payload in payloads + [("its view", view) for view in self._connection.views]:
            if finds(payload, wanted):
                raise AssertionError(f"{self.id} saw {secret!r} in {name}: {payload!r}")

    def drop(self, *, noticed: bool = True) -> None:
        """Lose the connection. Once the server has `noticed`, it keeps the seat for `away_seconds`."""
        self._server.drop(self._connection, noticed=noticed)

    def come_back(self) -> None:
        """Recover the connection, and receive what was missed."""
        if not self._connection.dropped:
            raise RuntimeError(f"{self.id} has not dropped")
        self._server.resume(self._connection)

    def leave(self) -> None:
        """Disconnect on purpose. That gives up the seat, unless the game keeps it for the user."""
        self._server.disconnect(self._connection)


def _has_value(value: object, wanted: object) -> bool:
    parts = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []
    is_equal = value == wanted and isinstance(value, bool) == isinstance(wanted, bool)
    return is_equal or any(_has_value(part, wanted) for part in parts)


def _holds(value: object, wanted: object) -> bool:
    if isinstance(value, dict | list):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return value == wanted or any(_holds(part, wanted) for part in parts)
    if isinstance(value, bytes) and isinstance(wanted, bytes):
        return wanted in value
    if isinstance(value, bytes):
        return _holds(value.decode(errors="replace"), wanted)
    if isinstance(value, str) and isinstance(wanted, str):
        return wanted.casefold() in value.casefold()
    if isinstance(value, str) and type(wanted) in (int, float):
        return bool(re.search(rf"(?<![\w.]){re.escape(str(wanted))}(?!\w|\.\d)", value))
    return str(value) == str(wanted) or (
        value == wanted and isinstance(value, bool) == isinstance(wanted, bool)
    )
