"""A test's handle on the server and its clock."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from random import Random
from typing import Any, Literal, Self, get_args

import msgspec

from salas.engine import funds, tasks
from salas.engine.config import EngineConfig
from salas.engine.identity import user_of
from salas.engine.reservations import Reservation
from salas.engine.state import CloseReason
from salas.game import Game, definition_of
from salas.refusal import TaskError
from salas.testing import dump, properties, replay
from salas.testing.client import Client
from salas.testing.replay import Source
from salas.testing.server import MemoryServer
from salas.testing.values import Connection, Task
from salas.testing.work import MemoryWork
from salas.values import Player


class Arena:
    """Any number of rooms of one game. `settings` are the operator's choices for it, by name.

    A task ends `task_seconds` after it starts, or with None when the test says. A deposit or a withdrawal
    takes `deposit_seconds`. Every user begins with this `balance` of each asset.
    """

    def __init__(
        self,
        game: Game[Any],
        *,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        away_seconds: float = 30,
        task_seconds: float | None = 1,
        deposit_seconds: float = 0,
        balance: int = 0,
    ) -> None:
        definition = definition_of(game)
        chosen = {
            name: msgspec.convert(value, definition.settings[name].schema, strict=False)
            for name, value in (settings or {}).items()
        }
        config = EngineConfig(Random(seed), {game.name: chosen})
        task_ms = None if task_seconds is None else max(1, round(task_seconds * 1000))
        work = MemoryWork(task_ms, round(deposit_seconds * 1000), balance)
        self._server = MemoryServer(game, config, round(away_seconds * 1000), work)
        self.closed = self._server.closed
        self.matches = self._server.matches
        self.notifications = self._server.notifications
        self.clients: dict[str, Client] = {}
        """The latest client of each id."""
        self._replay: replay.Replay | None = None

    @classmethod
    def load(
        cls,
        game: Game[Any],
        path: str | Path,
        *,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        away_seconds: float = 30,
    ) -> Self:
        """An arena with the room that `salas admin dump` saved, at that moment. Its people are `clients`."""
        saved = dump.read(Path(path).read_bytes(), game.name)
        chosen = {**_known(game, saved.settings), **(settings or {})}
        arena = cls(game, seed=seed, settings=chosen, away_seconds=away_seconds)
        room = saved.as_stored_room()
        arena._server.restore(saved.code, room, saved.now)
        arena.clients = {each.player.id: Client(arena._server, each) for each in room.connections.values()}
        return arena

    @classmethod
    def replay(
        cls,
        game: Game[Any],
        recording: Source,
        *,
        steps: int | None = None,
        settings: Mapping[str, object] | None = None,
        **options: Any,
    ) -> Self:
        """An arena that has played what `salas replay` saved, or its first `steps`, under these rules.

        Each step has its recorded time and draws. Its people are `clients`, and a test may play on.
        """
        saved = replay.read(recording)
        if saved.game != game.name:
            raise ValueError(f"this is a room of {saved.game}, not of {game.name}")
        arena = cls(game, settings={**_known(game, saved.settings), **(settings or {})}, **options)

        def add_client(connection: Connection) -> None:
            arena.clients[connection.player.id] = Client(arena._server, connection)

        arena._replay = replay.Replay(arena._server, saved, add_client)
        for _ in saved.entries[:steps]:
            arena.replay_step()
        return arena

    def replay_step(self) -> None:
        """Play the recording's next step."""
        if self._replay is None or self._replay.position == len(self._replay.recording.entries):
            raise LookupError("no recorded step is left")
        self._replay.step()

    def connect(
        self,
        id: str,
        *,
        name: str = "",
        user: str = "",
        flags: Iterable[str] = (),
        subject: str = "",
        claims: Mapping[str, object] | None = None,
    ) -> Client:
        """A `subject` stands for a token, and implies its user."""
        user = user_of(subject) if subject else user
        player = Player(id, name, tuple(flags), user, subject=subject, claims=dict(claims or {}))
        self.clients[id] = Client(self._server, connection := Connection(player))
        self._server.connect(connection)
        return self.clients[id]

    def create_room(
        self,
        *subjects: str,
        teams: Iterable[int] = (),
        options: Mapping[str, object] | None = None,
        mode: str = "",
        start: Literal["now", "present"] = "now",
    ) -> str:
        """Reserve seats as a backend does, and return the code. Each seat's id and name are its subject."""
        team = iter(teams)
        players = [Player(s, s, user=user_of(s), subject=s, team=next(team, None)) for s in subjects]
        encoded = msgspec.json.encode(options or {})
        return self._server.open_room(Reservation(players, encoded, mode, gathers=start == "present"))

    def close_room(self, code: str, reason: CloseReason = "backend") -> None:
        """End a room from outside, for any of the reasons that `on_close` may be given."""
        if reason not in get_args(CloseReason):
            raise ValueError(f"the reasons are {', '.join(get_args(CloseReason))}")
        self._server.close(code, reason)

    @property
    def tasks(self) -> list[Task]:
        """Those that have yet to end, oldest first."""
        return [waiting.shown() for waiting in self._server.work.tasks.values()]

    def finish_task(
        self, name: str, result: object = None, key: str = "", *, code: str | None = None
    ) -> None:
        """End the oldest such task with this result, and do not run it."""
        waiting = self._server.work.find(name, key, code)
        self._server.end_task(waiting, tasks.encode_result(self._server.game, name, result))

    def fail_task(self, name: str, cause: str = "timeout", key: str = "", *, code: str | None = None) -> None:
        """End the oldest such task as if its last attempt had failed."""
        self._server.end_task(self._server.work.find(name, key, code), TaskError("The task failed", cause))

    def credit(self, who: Client | str, asset: str, amount: int) -> None:
        """Add to the balance of a client's user, or of a subject, as a backend does."""
        work, key = self._server.work, (_user(who), funds.asset_named(asset))
        if work.balance(*key) + amount < 0:
            raise self._server.game.refusal("insufficient_funds")
        work.balances[key] += amount

    def balance(self, who: Client | str, asset: str) -> int:
        """Without what is in rooms."""
        return self._server.work.balance(_user(who), funds.asset_named(asset))

    def send_from_server(self, code: str, event: str, payload: object = None) -> None:
        """Send a room an event as a backend does. A refusal is raised."""
        self._server.send_to_room(code, event, msgspec.json.encode(payload))

    @property
    def lobby(self) -> dict[str, Any]:
        """The details of each room that is open to strangers, by code, oldest first."""
        return {code: msgspec.json.decode(listing) for code, listing in self._server.lobby().items()}

    def quick_match(self, *clients: Client) -> None:
        """Seat clients in a new room, as the matchmaker does. They take the teams by turns."""
        self._server.seat_together([client._connection for client in clients])

    def deploy(self, game: Game[Any]) -> None:
        """Go on under other rules. A room whose state does not fit them raises when it is next used."""
        self._server.deploy(game)

    @property
    def states(self) -> dict[str, Any]:
        """Each room's true state, as plain values, by code."""
        return {
            code: msgspec.msgpack.decode(room.state.game_state) for code, room in self._server.rooms.items()
        }

    def assert_clock_runs(self) -> None:
        """Fail if a match is under way with no timer, so that one idle player could hold it up for ever."""
        properties.assert_clock_runs(self._server)

    def assert_can_end(self) -> None:
        """Play on at random, and then only wait. Fail if a match that is under way does not end."""
        properties.assert_can_end(self._server)

    def assert_state_is_bounded(self) -> None:
        """Play on at random for a long time, with rematches. Fail if a room's state keeps growing."""
        properties.assert_state_is_bounded(self._server)

    def advance(self, seconds: float) -> None:
        """Let time pass. Each timer fires at its exact moment, and so does each bot."""
        self._server.advance(round(seconds * 1000))

    def outage(self, seconds: float) -> None:
        """Let time pass with the server down. Every timer but a `pacing` one is put off by as much."""
        self._server.outage(round(seconds * 1000))


def _known(game: Game[Any], settings: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in settings.items() if name in definition_of(game).settings}


def _user(who: Client | str) -> str:
    if not (user := user_of(who) if isinstance(who, str) else who._connection.player.user):
        raise ValueError("a guest has no balance: connect with a `subject` or a `user`")
    return user
