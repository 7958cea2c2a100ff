"""One room at one instant, while commands are applied to it. No I/O.

Nothing in a transaction reaches anyone unless the commit that follows it succeeds.
"""

import hmac
from dataclasses import dataclass
from random import Random
from typing import Self

from salas.engine import absence
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.runner import RuleRunner
from salas.engine.state import Seat, ServerEvent
from services.rooms.incidents import Incident
from services.rooms.transaction.seats import Seats
from services.rooms.watchdog import Watchdog
from shared.actions import Action
from shared.catalogue import Catalogue
from shared.messages import FetchLog, Notice, RoomId
from shared.settings import Settings
from shared.store.heartbeats import ClusterHealth
from shared.store.records import Record

COMMIT_BYTES = 2 << 20
COMMIT_SECONDS = 0.02
"""Once a transaction has produced or taken this much, its other commands wait for the room's next one."""


@dataclass(frozen=True)
class Policy:
    """The operator's settings, as a room needs them."""

    config: EngineConfig
    away_ms: int
    retention_ms: int
    idle_ms: int
    max_log_bytes: int
    has_database: bool
    has_webhook_url: bool
    seals_offsets: bool
    indexes_names: bool

    @classmethod
    def of(cls, settings: Settings, catalogue: Catalogue, random: Random) -> Self:
        return cls(
            catalogue.config(settings, random),
            away_ms=round(settings.away_seconds * 1000),
            retention_ms=round(settings.retention_seconds * 1000),
            idle_ms=round(settings.idle_room_seconds * 1000),
            max_log_bytes=settings.max_log_bytes,
            has_database=settings.has_database,
            seals_offsets=settings.seal_offsets,
            has_webhook_url=bool(settings.webhook_url),
            indexes_names=bool(settings.console_token),
        )


class RoomTransaction:
    def __init__(
        self,
        game: GameDefinition,
        room: RoomId,
        record: Record,
        now: int,
        policy: Policy,
        health: ClusterHealth,
        pinned: list[bytes] | None,
        watchdog: Watchdog,
    ) -> None:
        self.room = room
        self.record = record
        self.now = now
        self.policy = policy
        self.health = health
        self.watchdog = watchdog
        revision = record.log.head.number + 1
        self.runner = RuleRunner(game, room.code, record.state, now, policy.config, pinned, revision)
        self.runner.before_rule = watchdog.before_rule
        self.seats = Seats(record, self.runner, health, policy.away_ms, policy.retention_ms)
        self.phase_before = record.state.phase if record.state.exists else None
        """None if the room did not exist."""
        self.seats_before = record.state.seats
        self.dirty = False
        """Whether the record must be written."""
        self.woken = False
        self.player_acted = False
        self.unfinished = False
        """Whether commands were left for another transaction."""

        self.answers: list[ServerEvent] = []
        """To sends. They join the events when the views have."""
        self.actions: list[Action] = []
        """Operators' actions, which the commit lists."""

        # For gateways, each with the gateway that it is for
        self.notices: list[tuple[str, Notice]] = []
        self.log_requests: list[tuple[str, FetchLog]] = []

        # For metrics and logs
        self.handled: list[str] = []
        """The names of the clients' events that were run."""
        self.lateness: list[int] = []
        self.incidents: list[Incident] = []

        self._has_begun = False
        self._output = 0
        self._events_measured = 0

    @property
    def replay_ms(self) -> int:
        """How long after a drop a player may still ask for what they missed."""
        return max(self.policy.away_ms, min(self.runner.game.away_ms or 0, absence.GUEST_MS))

    @property
    def is_recorded(self) -> bool:
        """Whether the room's matches go to history."""
        return not self.record.test and "history" not in self.policy.config.disabled

    @property
    def sends_webhooks(self) -> bool:
        """A worker that has the address knows this even before the first matchmaker that has it starts."""
        return self.health.sends_webhooks or self.policy.has_webhook_url

    def match_id(self, position: int) -> str:
        """The id of one of this transaction's results.

        If Redis loses a match's end, and it is played to an end again, it gets the same id and so counts
        once. The key keeps anyone from working out a private room's code from it.
        """
        started = self.runner.results[position].started
        name = f"{self.room}:{started}"
        if started == self.now:
            # It was never started, so its time alone does not tell it from another.
            name += f":{self.record.version}:{position}"
        return hmac.digest(self.health.offset_key, name.encode(), "sha256")[:12].hex()

    def notify(self, gateway: str, notice: Notice) -> None:
        self.notices.append((gateway, notice))

    def count_event(self, name: str, seat: Seat) -> None:
        self.handled.append(name)
        self.player_acted |= not seat.spectator

    def stop_if_full(self) -> bool:
        """Whether the next event must wait. The first one never does."""
        if self._has_begun:
            self.unfinished |= self._output_bytes() > COMMIT_BYTES or self.watchdog.elapsed > COMMIT_SECONDS
            # A failure is committed by itself, so that the next one does not undo it.
            self.unfinished |= self.watchdog.failed_sender is not None
        self._has_begun = True
        return self.unfinished

    def log_exceeds(self, share: float) -> bool:
        """Whether the log, with what this transaction adds, is past a share of its cap."""
        return self.record.log.size + self._output_bytes() > share * self.policy.max_log_bytes

    def _output_bytes(self) -> int:
        events = self.runner.events
        if self._events_measured < len(events):
            self._output += sum(len(event.text) for event in events[self._events_measured :])
            self._events_measured = len(events)
        return self._output
