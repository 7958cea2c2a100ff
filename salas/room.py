"""The room that a rule is handed."""

from collections.abc import Iterable, Mapping
from operator import index
from random import Random
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import msgspec
from msgspec.structs import replace

from salas.engine.state import NOTHING, PinsNeeded, Result, ServerEvent, Standing, event_text
from salas.refusal import Refusal
from salas.values import Player, Setting

if TYPE_CHECKING:
    from salas.engine.runner import RuleRunner

S = TypeVar("S")
T = TypeVar("T")

MAX_REPLAY_BYTES = 1 << 20
LONGEST_TIMER_SECONDS = 366 * 86_400


class Room(Generic[S]):
    """A draft of one room. A rule changes `state` and calls the methods; if it raises, all is undone."""

    __slots__ = (
        "_ack",
        "_events",
        "_pins",
        "_results",
        "_runner",
        "_table",
        "_unpinned",
        "state",
    )

    def __init__(self, runner: "RuleRunner", ack: tuple[str, int] | None = None) -> None:
        self._runner = runner
        self._table = table = replace(runner.table, timers=runner.table.timers.copy())
        self._ack = ack
        self._events: list[ServerEvent] = []
        self._pins: list[bytes] = []
        self._unpinned = False
        self._results: list[Result] = []
        self.state: S = runner.game._decode_state(table.state or runner.game._blank_state)

    @property
    def code(self) -> str:
        return self._runner.code

    @property
    def now(self) -> float:
        """Seconds since 1970, by the one clock that all processes share."""
        return self._runner.now / 1000

    @property
    def random(self) -> Random:
        """Randomness that players cannot predict, and that tests can seed."""
        return self._runner.config.random

    @property
    def players(self) -> dict[str, Player]:
        """The players by id, in order of arrival, with the one who is entering. Spectators are not here."""
        return {seat.player.id: seat.player for seat in self._table.seats if not seat.spectator}

    @property
    def phase(self) -> str:
        """One of the game's phases. Operators see rooms counted by it."""
        return self._table.phase or self._runner.game.phases[0]

    @phase.setter
    def phase(self, phase: str) -> None:
        if phase not in self._runner.game.phases:
            raise ValueError(f"{phase!r} is not among the game's phases")
        self._table.phase = phase

    def setting(self, setting: Setting[T]) -> T:
        chosen = self._runner.config.settings.get(self._runner.game.name, {})
        return cast(T, chosen.get(setting.name, setting.default))

    # Talking

    def send(self, to: str | Iterable[str], event: str, payload: object = NOTHING) -> None:
        """Send an event to the players with these ids, and to nobody else."""
        ids = (to,) if isinstance(to, str) else set(to)
        audience = []
        for seat in self._table.seats:
            if seat.player.id in ids:
                audience.append(seat.number)
        if audience:
            self._events.append(ServerEvent(audience, event_text(event, payload)))

    def broadcast(
        self, event: str, payload: object = NOTHING, *, skip: str | Iterable[str] = (), pin: bool = False
    ) -> None:
        """Send a public event to all, spectators too, but `skip`. With `pin`, keep it for `send_pinned`."""
        text = event_text(event, payload)
        skipped = {skip} if isinstance(skip, str) else set(skip)
        self._events.append(
            ServerEvent([s.number for s in self._table.seats if s.player.id not in skipped], text)
        )
        if pin:
            self._pins.append(text)
            self._table.pinned_bytes += len(text)

    def ack(self, payload: object) -> None:
        """Answer the sender's callback, if there is one, at this place among the events."""
        if self._ack:
            everyone = [seat.number for seat in self._table.seats]
            self._events.append(ServerEvent(everyone, msgspec.json.encode((payload,)), self._ack))
            self._ack = None

    def send_pinned(self, to: str) -> None:
        """Send one player all that is pinned, in order. However much there is, other rules pay nothing."""
        audience = [seat.number for seat in self._table.seats if seat.player.id == to]
        if self._runner.crowded and self._table.pinned_bytes:
            self._events.append(self._runner.refusal_event(audience, self._runner.game.refusal("room_bytes")))
            self._runner.refused.append("room_bytes")
            return
        earlier = self._runner.pinned if self._runner.table.pinned_bytes and not self._unpinned else []
        if earlier is None:
            raise PinsNeeded
        self._events += [ServerEvent(audience, text) for text in (*earlier, *self._pins)]

    def unpin(self) -> None:
        """Forget all pinned events."""
        self._pins.clear()
        self._unpinned = True
        self._table.pinned_bytes = 0

    # Time

    def start_timer(self, name: str, seconds: float, key: str = "") -> None:
        """Run the timer's rule once, after `seconds`. This replaces a running timer of that name and key."""
        if name not in self._runner.game._timers:
            raise ValueError(f"the game has no timer named {name!r}")
        if not abs(seconds) <= LONGEST_TIMER_SECONDS:
            raise ValueError(f"a timer runs for at most {LONGEST_TIMER_SECONDS} seconds")
        self._table.timers[_timer_id(name, key)] = self._runner.now + round(seconds * 1000)

    def stop_timer(self, name: str, key: str = "") -> None:
        self._table.timers.pop(_timer_id(name, key), None)

    def time_left(self, name: str, key: str = "") -> float | None:
        """Seconds until the timer is due, never below 0, or None if it is not running."""
        due = self._table.timers.get(_timer_id(name, key))
        return None if due is None else max(0, due - self._runner.now) / 1000

    # Seats and the lobby

    def remove(self, player_id: str) -> None:
        """Take a player's seat away, once they have been sent the events so far. `on_leave` is not called."""
        for seat in self._table.seats:
            if seat.player.id == player_id:
                self._events.append(ServerEvent([seat.number], b"", dismissal="removed"))
                self._table.unseat(seat)

    def list_in_lobby(self, details: Mapping[str, Any] | None = None) -> None:
        """Offer the room to strangers, whenever none of its players is away. `details` are public."""
        self._table.listing = msgspec.json.encode(details or {})

    def unlist(self) -> None:
        self._table.listing = b""

    # Matches

    def start_match(self) -> None:
        """Note that a match begins now. Before it, a player whose quick-match rival leaves queues again."""
        self._table.started = self._runner.now
        self._table.rematch, self._table.paired, self._table.departed = {}, False, ()

    def finish_match(
        self, ranks: Mapping[str, int], reason: str, *, replay: object = None, rated: bool = True
    ) -> None:
        """Record the match. `ranks` gives each player's place by id: 1 is first, and equal places tie.

        `replay` becomes public, unless it is over 1 MiB. The ranks may include players who have left.
        """
        known = {player.id: player for player in self._table.departed} | self.players
        standings = [Standing(known.get(id_) or Player(id_), index(rank)) for id_, rank in ranks.items()]
        started = self._table.started or self._runner.now
        text = msgspec.json.encode(replay)
        kept = text if len(text) <= MAX_REPLAY_BYTES else b"null"
        self._results.append(Result(standings, str(reason), kept, started, bool(rated)))
        self._table.started, self._table.paired = 0, False
        self._table.rematch = {s.player.id: bool(s.player.bot) for s in standings}

    # Players' text

    def text(self, text: str) -> str:
        """A player's line without outer spaces. One past the operator's limit is refused."""
        return self._within(text, self._runner.config.max_text_length)

    def name(self, text: str) -> str:
        """Like `text`, under the shorter limit for names and single words."""
        return self._within(text, self._runner.config.max_name_length)

    def _within(self, text: str, limit: int) -> str:
        text = text.strip()
        if len(text) > limit:
            refusal = self._runner.game.refusal("text_length")
            raise Refusal(f"{refusal.message} ({len(text)} > {limit})", refusal.code)
        return text


def _timer_id(name: str, key: str) -> str:
    return f"{name}/{key}" if key else name
