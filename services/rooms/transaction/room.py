"""One room at one instant, while commands are applied to it. No I/O.

Nothing in a transaction reaches anyone unless the commit that follows it succeeds.
"""

import hmac
from dataclasses import dataclass
from random import Random
from typing import Any, Self

from msgspec import Struct

from salas.engine import absence
from salas.engine.config import EngineConfig
from salas.engine.inputs import Input, InputRandom
from salas.engine.recording import Fault
from salas.engine.runner import RuleRunner
from salas.engine.state import Seat, ServerEvent, View
from services.rooms.incidents import Incident
from services.rooms.watchdog import Watchdog
from shared.actions import Action
from shared.catalogue import Catalogue
from shared.messages import FetchLog, Notice, RoomId, encode
from shared.settings import Settings
from shared.store.failures import Summary
from shared.store.heartbeats import ClusterHealth
from shared.store.records import Journal, Record, SeatBinding

COMMIT_BYTES = 2 << 20
COMMIT_SECONDS = 0.02
"""Once a transaction has produced or taken this much, its other commands wait for the room's next one."""


@dataclass(frozen=True)
class Policy:
    """The operator's settings, as a room needs them."""

    config: EngineConfig
    random: InputRandom
    """That of the config."""
    away_ms: int
    retention_ms: int
    idle_ms: int
    max_log_bytes: int
    has_webhook_url: bool
    has_console: bool

    @classmethod
    def of(cls, settings: Settings, catalogue: Catalogue, random: Random) -> Self:
        return cls(
            catalogue.config(settings, seeded := InputRandom(random)),
            seeded,
            away_ms=round(settings.away_seconds * 1000),
            retention_ms=round(settings.retention_seconds * 1000),
            idle_ms=round(settings.idle_room_seconds * 1000),
            max_log_bytes=settings.max_log_bytes,
            has_webhook_url=bool(settings.webhook_url),
            has_console=bool(settings.console_token),
        )


class Output(Struct, gc=False):
    """What a transaction has produced, besides what the runner holds."""

    notices: list[tuple[str, bytes]] = []
    log_requests: list[tuple[str, FetchLog]] = []
    """Both have the gateway that each is for."""
    done: dict[str, tuple[str, int]] = {}
    """By connection, its gateway and the number of its `HandleEvents`. The room's update says so."""
    to_confirm: dict[str, int] = {}
    """By connection, a deadline that its gateway is to confirm."""
    answers: list[ServerEvent] = []
    """To sends. They join the events when the views have."""
    page_views: dict[int, View] = {}
    """By seat, to go with the answers to `log_requests`."""
    actors: list[int] = []
    """The seats whose events were run."""
    actions: list[Action] = []
    """Operators' actions, which the commit lists."""
    holders: tuple[str, ...] | None = None
    """Those of a room that has just been opened."""
    journals: list[Journal | None] = []
    """One for each result, in a game that keeps them."""
    trace: str = ""
    """That of the last traced command, for the tasks and webhooks that follow."""
    unfinished: bool = False
    """Whether commands were left for another transaction."""
    has_begun: bool = False
    events_measured: int = 0
    event_bytes: int = 0

    # For metrics and logs
    handled: list[tuple[str, str]] = []
    """The game and the name of each client's event that was run."""
    lateness: list[int] = []
    lost_ms: int = 0
    incidents: list[Incident] = []
    faults: dict[str, tuple[Summary, Fault]] = {}


class RoomTransaction(Struct, gc=False):
    room: RoomId
    record: Record
    now: int
    policy: Policy
    health: ClusterHealth
    watchdog: Watchdog
    runner: RuleRunner
    output: Output
    pinned: list[bytes] | None = None
    """As they were before it, if they were loaded."""
    inputs: list[Input] = []
    woken: bool = False
    """Whether to look at what is due."""
    player_acted: bool = False

    def take(self, input: Input) -> Any:
        """Nothing else changes the runner's room, so these are enough to replay the transaction."""
        self.inputs.append(input)
        self.policy.random.input = input
        try:
            return input.apply(self.runner)
        finally:
            if self.watchdog.refused:
                input.stopped, self.watchdog.refused = self.watchdog.refused, ()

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

    def binding_of(self, connection: str) -> SeatBinding | None:
        for binding in self.record.bindings:
            if binding.connection == connection:
                return binding
        return None

    def is_playing(self, binding: SeatBinding) -> bool:
        seat = self.runner.room.seat(binding.seat)
        return seat is not None and not seat.spectator

    def match_id(self, position: int) -> str:
        """The id of one of this transaction's results."""
        return self.event_id("", self.runner.results[position].started, position)

    def event_id(self, kind: str, started: int, position: int) -> str:
        """An id for the end of a match or of the room, which began at `started`.

        If Redis loses that end, and it comes about again, it gets the same id and so counts once. The key
        keeps anyone from working out a private room's code from it.
        """
        name = f"{kind}{self.room}:{started}"
        if started == self.now:
            # It began in this very commit, so its time alone does not tell it from another.
            name += f":{self.record.version}:{position}"
        return hmac.digest(self.health.offset_key, name.encode(), "sha256")[:12].hex()

    def notify(self, gateway: str, notice: Notice) -> None:
        self.output.notices.append((gateway, encode(notice)))

    def count_event(self, name: str, seat: Seat) -> None:
        self.output.handled.append((self.runner.game.name, name))
        self.output.actors.append(seat.number)
        self.player_acted |= not seat.spectator

    def stop_if_full(self) -> bool:
        """Whether the next event must wait. The first one never does.

        A failure is committed by itself, so that the next one does not undo it.
        """
        output = self.output
        if output.has_begun:
            watchdog = self.watchdog
            output.unfinished |= self._event_bytes() > COMMIT_BYTES or watchdog.elapsed > COMMIT_SECONDS
            output.unfinished |= watchdog.failed_sender is not None
        output.has_begun = True
        return output.unfinished

    def log_exceeds(self, share: float) -> bool:
        """Whether the log, with what this transaction adds, is past a share of its cap."""
        return self.record.log.size + self._event_bytes() > share * self.policy.max_log_bytes

    def _event_bytes(self) -> int:
        events, output = self.runner.events, self.output
        if output.events_measured < len(events):
            output.event_bytes += sum(event.size for event in events[output.events_measured :])
            output.events_measured = len(events)
        return output.event_bytes
