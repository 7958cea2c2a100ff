"""A test's handle on the server and its clock."""

from collections.abc import Iterable, Mapping
from random import Random
from typing import Any

import msgspec

from salas.engine.config import EngineConfig
from salas.game import Game, definition_of
from salas.testing.client import Client
from salas.testing.server import Connection, MemoryServer
from salas.values import Player


class Arena:
    """Any number of rooms of one game. `settings` are the operator's choices for it, by name."""

    def __init__(
        self,
        game: Game[Any],
        *,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        away_seconds: float = 30,
    ) -> None:
        definition = definition_of(game)
        chosen = {
            name: msgspec.convert(value, definition.settings[name].schema, strict=False)
            for name, value in (settings or {}).items()
        }
        config = EngineConfig(Random(seed), {game.name: chosen})
        self._server = MemoryServer(game, config, round(away_seconds * 1000))
        self.matches = self._server.matches

    def connect(self, id: str, *, name: str = "", user: str = "", flags: Iterable[str] = ()) -> Client:
        return Client(self._server, Connection(Player(id, name, tuple(flags), user)))

    @property
    def lobby(self) -> dict[str, Any]:
        """The details of each room that is open to strangers, by code, oldest first."""
        return {code: msgspec.json.decode(listing) for code, listing in self._server.lobby().items()}

    def quick_match(self, *clients: Client) -> None:
        """Seat clients in a new room, as the matchmaker does with a pair."""
        self._server.seat_together([client._connection for client in clients])

    def advance(self, seconds: float) -> None:
        """Let time pass. Each timer fires at its exact moment, and so does each bot."""
        self._server.advance(round(seconds * 1000))

    def outage(self, seconds: float) -> None:
        """Let time pass with the server down. For 10 s afterwards, only `pacing` timers fire."""
        self._server.outage(round(seconds * 1000))
