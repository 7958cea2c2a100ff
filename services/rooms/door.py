"""The two commands that give a connection a seat: entering a room, and resuming."""

from typing import TYPE_CHECKING

from salas import Refusal
from salas.engine import play
from services.rooms import shares
from shared.messages import OVERTAKEN, TAKEN, Join, Refused, Resume, Seated, Unseated
from shared.store.records import SeatBinding, UnknownFormat

if TYPE_CHECKING:
    from services.rooms.transaction import RoomTransaction


class Door:
    def __init__(self, transaction: "RoomTransaction", gateway: str) -> None:
        self._sitting = transaction
        self._gateway = gateway
        self._record, self._runner, self._links = transaction.record, transaction.runner, transaction.links

    def enter(self, command: Join) -> None:
        if not play.knows_entry(self._runner.game, command.action.event):
            raise UnknownFormat
        if self._answer_repeat(command) or self._sitting.is_long:
            return
        try:
            self._admit(command)
        except Refusal as refusal:
            # With no room there is nothing to remember it in, so guessing codes creates no keys.
            if self._runner.table.state:
                self._links.remember(command.connection, command.number, (refusal.code, refusal.message))
                self._sitting.dirty = True
            self._refuse(command, refusal.code, refusal.message)

    def resume(self, command: Resume) -> None:
        if self._answer_repeat(command):
            return
        link = self._links.of_player(command.player)
        if link and link.connection and command.issued < link.resumed:
            self._refuse(command, OVERTAKEN)
        elif link and self._can_replay(link, command):
            link.resumed = command.issued
            self._take_seat(command, link)
        else:
            self._refuse(command, "seat_lost")

    def _admit(self, command: Join) -> None:
        runner, action = self._runner, command.action
        ack = None if action.ack is None else (command.connection, action.ack)
        runner.crowded = self._sitting.log_exceeds(shares.COPIES)
        own = self._own_link(command)
        seat = runner.seat(own.seat) if own else None
        if own and seat and command.room != "new" and play.reenter(runner, seat, action.event, ack):
            self._take_seat(command, own)
            return
        is_new = not runner.table.state
        self._check(command, is_new)
        seat = play.enter(runner, command.player, action.event, action.payload, ack)
        if own:
            self._links.end(own)
        if is_new:
            self._record.test = command.test
        link = SeatBinding(seat.number, command.player.id, "", "", 0, self._record.log.head, command.recovery)
        self._record.links.append(link)
        self._take_seat(command, link, created=is_new)
        self._sitting.note(action.event, seat)

    def _own_link(self, command: Join) -> SeatBinding | None:
        """The sender's link to this room, if it has one. A seat that the player has forgotten is ended."""
        link = self._links.of_player(command.player.id)
        if link is None or link.connection == command.connection:
            return link
        # One of the player's two connections is a ghost. The seat's is, only if it is away.
        memo = self._record.dedup.get(command.connection)
        if not link.expires or (memo and not memo.refusal):
            raise self._runner.game.refusal("unavailable")
        self._links.end(link)
        self._runner.close_if_deserted()
        self._sitting.dirty = True
        return None

    def _check(self, command: Join, is_new: bool) -> None:
        if command.room == "new" and not is_new:
            raise Refusal("", TAKEN)
        if is_new and command.room == "existing":
            code = command.missing
        elif is_new and self._sitting.outlook.maintenance:
            code = "maintenance"
        elif self._sitting.log_exceeds(
            shares.SPECTATORS if command.action.event == play.WATCH else shares.NEWCOMERS
        ):
            code = "room_bytes"
        else:
            return
        self._runner.refused.append(code)
        raise self._runner.game.refusal(code)

    def _can_replay(self, link: SeatBinding, command: Resume) -> bool:
        if not link.recovery or not (command.position or self._runner.seat(link.seat)):
            return False
        log, start = self._record.log, command.position or link.since
        return max(link.since.number, log.trimmed) <= start.number <= log.head.number

    def _take_seat(self, command: Join | Resume, link: SeatBinding, *, created: bool = False) -> None:
        transaction = self._sitting
        if link.connection not in ("", command.connection):
            displaced = Unseated(*transaction.room, link.connection, link.done, displaced=True)
            transaction.notices.append((link.gateway, displaced))
            self._links.release(link)
        link.gateway, link.connection, link.done = self._gateway, command.connection, command.number
        self._record.dedup.pop(command.connection, None)
        self._links.back(link)
        transaction.dirty = True
        self._seated(command, link, created)

    def _answer_repeat(self, command: Join | Resume) -> bool:
        link, memo = self._links.of_connection(command.connection), self._record.dedup.get(command.connection)
        if memo and command.number <= memo.done:
            lost = self._runner.game.refusal("seat_lost")
            self._refuse(command, *(memo.refusal or (lost.code, lost.message)))
        elif link and command.number <= link.done:
            self._seated(command, link)
        else:
            return False
        return True

    def _seated(self, command: Join | Resume, link: SeatBinding, created: bool = False) -> None:
        answer = Seated(command.connection, command.number, link.seat, link.since, created)
        self._sitting.notices.append((self._gateway, answer))

    def _refuse(self, command: Join | Resume, code: str, message: str = "") -> None:
        self._sitting.notices.append(
            (self._gateway, Refused(command.connection, command.number, code, message))
        )
