"""One room, one instant, and the commands at hand for it. No I/O.

Invariants:
- A numbered command takes effect only if its number is past the last that the room has of its connection.
- A repeat gets the same answer, and every gateway is told where the log stands, so that it can catch up.
- Nothing here reaches anyone unless the commit that follows succeeds.
"""

from dataclasses import dataclass
from typing import Any

from salas import Game
from salas.engine import play
from salas.engine.runner import RuleRunner
from salas.engine.state import EngineConfig, Seat
from services.rooms import shares
from services.rooms.door import Door
from services.rooms.seats import SeatBindings
from shared.messages import (
    ClientEvent,
    Close,
    Command,
    Done,
    FetchLog,
    HandleEvents,
    Join,
    Leave,
    LogPage,
    Notice,
    Refused,
    Resume,
    RoomId,
    Unseated,
    Wake,
)
from shared.store.heartbeats import ClusterHealth
from shared.store.records import Record, SeatBinding, UnknownFormat

COMMIT_BYTES = 2 << 20
"""Once a sitting has produced this much, its other commands wait for their resend."""
IDLE_DEADLINES = 11
"""A room is not idle before its longest running timer could have run out this many times."""


@dataclass(frozen=True)
class Policy:
    config: EngineConfig
    away_ms: int
    retention_ms: int
    idle_ms: int
    max_log_bytes: int


class RoomTransaction:
    def __init__(
        self,
        game: Game[Any],
        room: RoomId,
        record: Record,
        now: int,
        policy: Policy,
        outlook: ClusterHealth,
        pinned: list[bytes] | None,
    ) -> None:
        self.room = room
        self.record = record
        self.policy = policy
        self.outlook = outlook
        self.runner = RuleRunner(game, room.code, record.table, now, policy.config, pinned)
        self.links = SeatBindings(record, self.runner, policy.away_ms, policy.retention_ms)
        self.phase_before = record.table.phase if record.table.state else None
        self.notices: list[tuple[str, Notice]] = []
        self.replays: list[tuple[str, FetchLog]] = []
        self.applied: list[str] = []
        """The names of the players' events that were run."""
        self.lateness: list[int] = []
        self.faults: list[tuple[str, Exception]] = []
        self.woken = False
        self.dirty = False
        """Whether the record must be written."""
        self._played = False
        self._output = 0
        self._counted = 0

    def hold(self, commands: list[tuple[str, Command]]) -> None:
        """Apply each gateway's commands."""
        runner = self.runner
        for gateway, command in commands:
            match command:
                case HandleEvents():
                    self._act(gateway, command)
                case Wake():
                    self._wake()
                case Join():
                    Door(self, gateway).enter(command)
                case Leave():
                    self._gone(gateway, command)
                case Resume():
                    Door(self, gateway).resume(command)
                case FetchLog():
                    self._attach(gateway, command)
                case Close():
                    self.dirty = True
                    runner.close("room_closed")
            runner.close_if_deserted()
            if runner.faults:
                link = self.links.of_connection(getattr(command, "connection", "-"))
                self._blame(link.player if link else "")
        play.settle(runner)
        self._blame("")
        record = self.record
        record.table = runner.table
        if self._played:
            record.acted_at, record.idle_at = runner.now, runner.now + self.policy.idle_ms
        if timers := runner.table.timers:
            longest = max(timers.values()) - runner.now
            record.idle_at = max(record.idle_at, record.acted_at + IDLE_DEADLINES * longest)

    @property
    def is_long(self) -> bool:
        return self._output_bytes() > COMMIT_BYTES

    def log_exceeds(self, share: float) -> bool:
        """Whether the log, with what this sitting adds, is past a share of its cap."""
        return self.record.log.size + self._output_bytes() > share * self.policy.max_log_bytes

    def note(self, event: str, seat: Seat) -> None:
        """An event has been run."""
        self.applied.append(event)
        self._played |= not seat.spectator

    def _act(self, gateway: str, command: HandleEvents) -> None:
        answer: Notice = Done(command.connection, command.number)
        if link := self._holder(gateway, command):
            for number, action in enumerate(command.actions, start=command.number - len(command.actions) + 1):
                if number <= link.done:
                    continue
                if self.is_long:
                    return
                if not self._apply(link, action):
                    answer = Refused(command.connection, command.number, "room_bytes", "")
                link.done, self.dirty = number, True
        self.notices.append((gateway, answer))

    def _apply(self, link: SeatBinding, action: ClientEvent) -> bool:
        """Returns False for a spectator who is refused outside the log, which they would else fill."""
        runner, game = self.runner, self.runner.game
        rule = game._events.get(action.event)
        if rule is None and not play.knows_event(game, action.event):
            raise UnknownFormat
        if (seat := runner.seat(link.seat)) is None:
            return True
        if seat.spectator and self.log_exceeds(shares.SPECTATORS):
            return False
        ack = None if action.ack is None else (link.connection, action.ack)
        runner.crowded = self.log_exceeds(shares.COPIES)
        if runner.crowded and self.log_exceeds(shares.RELAYS if rule and rule.relay else shares.MOVES):
            runner.refused.append("room_bytes")
            runner.tell([link.seat], game.refusal("room_bytes"), ack)
        else:
            play.act(runner, seat, action.event, action.payload, ack)
        self.note(action.event, seat)
        return True

    def _gone(self, gateway: str, command: Leave) -> None:
        link = self.links.of_connection(command.connection)
        if link and link.seat == command.seat:
            self.dirty = True
            if command.dropped and link.recovery:
                self.links.release(link)
                self.links.away(link)
            else:
                self.links.end(link)
        self.notices.append((gateway, Done(command.connection, command.number)))

    def _attach(self, gateway: str, command: FetchLog) -> None:
        link = self.links.of_connection(command.connection)
        if link and link.seat == command.seat and command.position.number >= link.since.number:
            self.replays.append((gateway, command))
        else:
            self.notices.append((gateway, LogPage(command, None, self.record.log.head)))

    def _holder(self, gateway: str, command: HandleEvents) -> SeatBinding | None:
        """The sender's link. A command from a gateway that was taken for dead brings its player back."""
        link = self.links.of_connection(command.connection)
        if link is None:
            self.notices.append((gateway, Unseated(*self.room, command.connection, command.number)))
        elif link.expires:
            self.links.back(link)
            self.dirty = True
        return link

    def _wake(self) -> None:
        runner = self.runner
        if not all(play.knows_timer(runner.game, timer) for timer in runner.table.timers):
            raise UnknownFormat
        self.woken = self.dirty = True
        runner.crowded = self.log_exceeds(shares.COPIES)
        self.links.sweep(self.outlook)
        runner.close_if_deserted()
        self.lateness += play.fire_timers(runner, self.outlook.steady_at)
        if (
            runner.table.state
            and not self._played
            and runner.now >= max(self.record.idle_at, self.outlook.steady_at)
        ):
            runner.refused.append("room_idle")
            runner.close("room_idle")

    def _output_bytes(self) -> int:
        events = self.runner.events
        if self._counted < len(events):
            self._output += sum(len(event.text) for event in events[self._counted :])
            self._counted = len(events)
        return self._output

    def _blame(self, player: str) -> None:
        self.faults += [(player, fault) for fault in self.runner.faults]
        self.runner.faults.clear()
