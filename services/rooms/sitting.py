"""One room, one instant, and the commands at hand for it. No I/O.

Invariants:
- A numbered command takes effect only if its number is past the last that the room has of its connection.
- A repeat gets the same answer, and every gateway is told where the log stands, so that it can catch up.
- Nothing here reaches anyone unless the commit that follows succeeds.
"""

from dataclasses import dataclass
from typing import Any

from salas import Game, Refusal
from salas.engine import play
from salas.engine.referee import Referee
from salas.engine.table import House
from services.rooms.links import Links
from shared.messages import (
    Act,
    Action,
    Attach,
    Close,
    Command,
    Done,
    Enter,
    Gone,
    Notice,
    Refused,
    Replay,
    Resume,
    RoomId,
    Seated,
    Unseated,
    Wake,
)
from shared.store.pulses import Outlook
from shared.store.records import Link, Record, UnknownFormat

COMMIT_BYTES = 2 << 20
"""Once a sitting has produced this much, its other commands wait for their resend."""
IDLE_DEADLINES = 11
"""A room is not idle before its longest running timer could have run out this many times."""


@dataclass(frozen=True)
class Policy:
    house: House
    away_ms: int
    retention_ms: int
    idle_ms: int
    max_log_bytes: int


class Sitting:
    def __init__(
        self,
        game: Game[Any],
        room: RoomId,
        record: Record,
        now: int,
        policy: Policy,
        outlook: Outlook,
        pinned: list[bytes] | None,
    ) -> None:
        self.room = room
        self.record = record
        self.policy = policy
        self.outlook = outlook
        self.referee = Referee(game, room.code, record.table, now, policy.house, pinned)
        self.links = Links(record, self.referee, policy.away_ms, policy.retention_ms)
        self.phase_before = record.table.phase if record.table.state else None
        self.notices: list[tuple[str, Notice]] = []
        self.replays: list[tuple[str, Attach]] = []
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
        referee = self.referee
        for gateway, command in commands:
            referee.crowded = self._log_bytes() > self.policy.max_log_bytes // 2
            match command:
                case Act():
                    self._act(gateway, command)
                case Wake():
                    self._wake()
                case Enter():
                    self._enter(gateway, command)
                case Gone():
                    self._gone(gateway, command)
                case Resume():
                    self._resume(gateway, command)
                case Attach():
                    self._attach(gateway, command)
                case Close():
                    self.dirty = True
                    referee.close("room_closed")
            referee.close_if_deserted()
            if referee.faults:
                link = self.links.of_connection(getattr(command, "connection", "-"))
                self._blame(link.player if link else "")
        play.settle(referee)
        self._blame("")
        record = self.record
        record.table = referee.table
        if self._played:
            record.acted_at, record.idle_at = referee.now, referee.now + self.policy.idle_ms
        if timers := referee.table.timers:
            longest = max(timers.values()) - referee.now
            record.idle_at = max(record.idle_at, record.acted_at + IDLE_DEADLINES * longest)

    def _act(self, gateway: str, command: Act) -> None:
        link = self._holder(gateway, command)
        if (
            link
            and self._shuts_out_spectators()
            and (seat := self.referee.seat(link.seat))
            and seat.spectator
        ):
            # Not through the log, which is what they would be filling.
            self.notices.append((gateway, Refused(link.connection, command.number, "room_bytes", "")))
            link.done, self.dirty = max(link.done, command.number), True
            return
        if link:
            first = command.number - len(command.actions) + 1
            for number, action in enumerate(command.actions, start=first):
                if number > link.done:
                    if self._output_bytes() > COMMIT_BYTES:
                        return
                    self._apply(link, action)
                    link.done, self.dirty = number, True
        self.notices.append((gateway, Done(command.connection, command.number)))

    def _apply(self, link: Link, action: Action) -> None:
        referee, game = self.referee, self.referee.game
        rule = game._events.get(action.event)
        if rule is None and not play.knows_event(game, action.event):
            raise UnknownFormat
        if (seat := referee.seat(link.seat)) is None:
            return
        ack = None if action.ack is None else (link.connection, action.ack)
        # As the log fills, spectators stop first, then copies of the canvas, then relayed input, then moves.
        held, cap = self._log_bytes(), self.policy.max_log_bytes
        referee.crowded = held > cap // 2
        if held > (cap if rule and rule.relay else 2 * cap):
            referee.refused.append("room_bytes")
            referee.tell([link.seat], game.refusal("room_bytes"), ack)
        else:
            play.act(referee, seat, action.event, action.payload, ack)
        self.applied.append(action.event)
        self._played |= not seat.spectator

    def _enter(self, gateway: str, command: Enter) -> None:
        referee, action = self.referee, command.action
        if not play.knows_entry(referee.game, action.event):
            raise UnknownFormat
        if self._answer_repeat(gateway, command) or self._output_bytes() > COMMIT_BYTES:
            return
        ack = None if action.ack is None else (command.connection, action.ack)
        earlier = self.links.of_player(command.player.id)
        if earlier and earlier.connection != command.connection:
            # One of the player's two connections is a ghost. The seat's is, only if it is away.
            memo = self.record.memos.get(command.connection)
            if not earlier.expires or (memo and not memo.refusal):
                self._refuse(gateway, command, referee.game.refusal("unavailable"))
                return
            self.links.end(earlier)
            referee.close_if_deserted()
            earlier, self.dirty = None, True
        seat = referee.seat(earlier.seat) if earlier else None
        if earlier and seat and command.room != "new" and play.reenter(referee, seat, action.event, ack):
            self._take_seat(gateway, command, earlier)
            return
        is_new = not referee.table.state
        try:
            self._check_door(command, is_new)
            seat = play.enter(referee, command.player, action.event, action.payload, ack)
        except Refusal as refusal:
            self._refuse(gateway, command, refusal)
            return
        if earlier:
            self.links.end(earlier)
        if is_new:
            self.record.test = command.test
        link = Link(seat.number, command.player.id, gateway, "", 0, self.record.log.head, command.recovery)
        self.record.links.append(link)
        self._take_seat(gateway, command, link, created=is_new)
        self.applied.append(action.event)
        self._played |= not seat.spectator

    def _check_door(self, command: Enter, is_new: bool) -> None:
        if command.room == "new" and not is_new:
            raise Refusal("", "taken")
        if is_new and command.room == "existing":
            code = command.missing
        elif is_new and self.outlook.maintenance:
            code = "maintenance"
        elif self._log_bytes() > self.policy.max_log_bytes or (
            command.action.event == play.WATCH and self._shuts_out_spectators()
        ):
            code = "room_bytes"
        else:
            return
        self.referee.refused.append(code)
        raise self.referee.game.refusal(code)

    def _resume(self, gateway: str, command: Resume) -> None:
        if self._answer_repeat(gateway, command):
            return
        link, log = self.links.of_player(command.player), self.record.log
        if link and link.connection and command.issued < link.resumed:
            self.notices.append((gateway, Refused(command.connection, command.number, "overtaken", "")))
            return
        if link and link.recovery and (command.position or self.referee.seat(link.seat)):
            start = (command.position or link.since).number
            if max(link.since.number, log.trimmed) <= start <= log.head.number:
                link.resumed = command.issued
                self._take_seat(gateway, command, link)
                return
        self.notices.append((gateway, Refused(command.connection, command.number, "seat_lost", "")))

    def _take_seat(self, gateway: str, command: Enter | Resume, link: Link, *, created: bool = False) -> None:
        if link.connection not in ("", command.connection):
            self.notices.append(
                (link.gateway, Unseated(*self.room, link.connection, link.done, displaced=True))
            )
            self.links.release(link)
        link.gateway, link.connection, link.done = gateway, command.connection, command.number
        self.record.memos.pop(command.connection, None)
        self.links.back(link)
        self.notices.append(
            (gateway, Seated(command.connection, command.number, link.seat, link.since, created))
        )
        self.dirty = True

    def _answer_repeat(self, gateway: str, command: Enter | Resume) -> bool:
        link, memo = self.links.of_connection(command.connection), self.record.memos.get(command.connection)
        if memo and command.number <= memo.done:
            lost = self.referee.game.refusal("seat_lost")
            code, message = memo.refusal or (lost.code, lost.message)
            self.notices.append((gateway, Refused(command.connection, command.number, code, message)))
        elif link and command.number <= link.done:
            self.notices.append((gateway, Seated(command.connection, command.number, link.seat, link.since)))
        else:
            return False
        return True

    def _refuse(self, gateway: str, command: Enter, refusal: Refusal) -> None:
        # With no room there is nothing to remember it in, so guessing codes creates no keys.
        if self.referee.table.state:
            self.links.remember(command.connection, command.number, (refusal.code, refusal.message))
            self.dirty = True
        self.notices.append(
            (gateway, Refused(command.connection, command.number, refusal.code, refusal.message))
        )

    def _gone(self, gateway: str, command: Gone) -> None:
        link = self.links.of_connection(command.connection)
        if link and link.seat == command.seat:
            self.dirty = True
            if command.dropped and link.recovery:
                self.links.release(link)
                self.links.away(link)
            else:
                self.links.end(link)
        self.notices.append((gateway, Done(command.connection, command.number)))

    def _attach(self, gateway: str, command: Attach) -> None:
        link = self.links.of_connection(command.connection)
        if link and link.seat == command.seat and command.position.number >= link.since.number:
            self.replays.append((gateway, command))
        else:
            self.notices.append((gateway, Replay(command, None, self.record.log.head)))

    def _holder(self, gateway: str, command: Act) -> Link | None:
        """The sender's link. A command from a gateway that was taken for dead brings its player back."""
        link = self.links.of_connection(command.connection)
        if link is None:
            self.notices.append((gateway, Unseated(*self.room, command.connection, command.number)))
        elif link.expires:
            self.links.back(link)
            self.dirty = True
        return link

    def _wake(self) -> None:
        referee = self.referee
        if not all(play.knows_timer(referee.game, timer) for timer in referee.table.timers):
            raise UnknownFormat
        self.woken = self.dirty = True
        self.links.sweep(self.outlook)
        referee.close_if_deserted()
        self.lateness += play.fire_timers(referee, self.outlook.steady_at)
        if (
            referee.table.state
            and not self._played
            and referee.now >= max(self.record.idle_at, self.outlook.steady_at)
        ):
            referee.refused.append("room_idle")
            referee.close("room_idle")

    def _shuts_out_spectators(self) -> bool:
        return self._log_bytes() > self.policy.max_log_bytes // 4

    def _log_bytes(self) -> int:
        return self.record.log.size + self._output_bytes()

    def _output_bytes(self) -> int:
        events = self.referee.events
        if self._counted < len(events):
            self._output += sum(len(event.text) for event in events[self._counted :])
            self._counted = len(events)
        return self._output

    def _blame(self, player: str) -> None:
        self.faults += [(player, fault) for fault in self.referee.faults]
        self.referee.faults.clear()
