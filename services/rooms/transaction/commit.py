"""Turns a transaction into one atomic write, and the notices to publish once it has succeeded. No I/O."""

import time
from collections.abc import Iterable
from itertools import islice
from operator import attrgetter

from msgspec import Struct

from salas.engine.state import Closed, RoomState, Seat, View
from services.rooms.incidents import Incident
from services.rooms.transaction import faults, journal, log, outboxes, schedule, seats, updates
from services.rooms.transaction.room import RoomTransaction
from shared import names
from shared.actions import MAX_ACTIONS, actions_key
from shared.messages import ArrayStruct, Commit, FetchLog, Position, RoomId, Table, encode
from shared.store import Keys
from shared.store.failures import Failure
from shared.store.records import ROOM_FORMAT, Record
from shared.store.rooms import Operation, Write

ROOM_TTL_MS = 7 * 86_400_000
"""From when the room is due. It clears up only after a deployment that has stopped for good."""
RENEWAL_MS = 3_600_000
"""A wake renews a room's expiry. So does a move this often, for a room that is too busy to be woken."""
KEYS_BYTES = 1000
"""About what Redis adds to a room, with its places in the indexes."""
WAKE_SLACK_MS = 1000
"""Waking early is harmless, so the index is not rewritten for a deadline that is only this much later."""

FREE_SECONDS = 0.002
"""A transaction as short as this is not charged to its room."""

_view_of = attrgetter("view")


class Timing(ArrayStruct):
    rule: str
    """The one that took longest."""
    seconds: float
    ended: float
    """The time of day at which the transaction did."""


class Report(ArrayStruct):
    """For metrics and logs."""

    lateness: list[int]
    lost_ms: int
    refusal_codes: list[str]
    incidents: list[Incident]
    failures: list[Failure]
    timing: Timing | None
    """If the transaction is charged or traced."""


class PendingCommit(ArrayStruct, tag=1):
    """All that is left of a transaction while its write is on the way.

    A batch has hundreds of rooms. Keeping only this, mostly bytes, lets each room be run in the memory that
    the last one has just freed, which is still in the processor's cache.
    """

    room: RoomId
    write: Write
    dirty: bool
    head: Position
    due: int
    notices: list[tuple[str, bytes]]
    """Encoded, each with the gateway that it is for."""
    log_requests: list[tuple[str, FetchLog]]
    page_views: dict[int, View]
    unfinished: bool
    seconds: float
    """How long the transaction took."""
    handled: list[tuple[str, str]]
    report: Report | None


class CommitBuilder(Struct, gc=False):
    _transaction: RoomTransaction
    _room: RoomId
    _record: Record
    _before: RoomState
    _keys: Keys
    _version: int
    _commit: Commit | None = None
    _entry: bytes = b""
    _operations: list[Operation] = []

    def build(self, stored: bytes | None) -> PendingCommit:
        transaction, record = self._transaction, self._record
        runner, output = transaction.runner, transaction.output
        record.state = runner.room
        # Most commands send events, which spares encoding the record twice.
        dirty = bool(runner.events or transaction.woken or output.actions or runner.work) or (
            encode(record) != stored if stored else bool(record.bindings)
        )
        write = self._write(len(stored or b"")) if dirty else Write(self._room, record.version)
        notices, report = output.notices, None
        # A page of the log says where the log stands. To tell the others too would only make them ask.
        if notices or dirty or output.done or not output.log_requests:
            updates.add(transaction, self._commit, self._entry)
        seconds = transaction.watchdog.elapsed
        is_timed = seconds > FREE_SECONDS or output.trace
        if output.lateness or output.lost_ms or runner.refusal_codes or output.incidents or is_timed:
            timing = Timing(*transaction.watchdog.slowest_rule(), time.time()) if is_timed else None
            failures = faults.failures(transaction) if output.faults else []
            report = Report(
                output.lateness, output.lost_ms, runner.refusal_codes, output.incidents, failures, timing
            )
        return PendingCommit(
            self._room,
            write,
            dirty,
            record.log.head,
            record.due,
            notices,
            output.log_requests,
            output.page_views,
            output.unfinished,
            seconds,
            output.handled,
            report,
        )

    def _write(self, record_bytes: int) -> Write:
        transaction, record = self._transaction, self._record
        runner, state, before = transaction.runner, record.state, self._before
        if not record.version and not record.bindings and not record.last_commands:
            # Its key has expired, or never existed. Only the indexes may still name it.
            work = outboxes.operations(transaction, self._keys)
            return Write(self._room, 0, operations=[*self._removal_from_indexes(), *work])

        if runner.events and record.bindings:
            head = record.log.head
            logged = Commit(head.number + 1, self._version, head.id, runner.events, transaction.now)
            if transaction.policy.has_console:
                logged.table = self._table()
            # A room that has closed can render no more, so its last views are kept.
            if state.exists and any(map(_view_of, runner.events)):
                self._commit, logged = logged, updates.without_views(transaction, logged)
            self._entry = log.append(record.log, logged)
        if runner.unpinned or runner.new_pins:
            self._store_pins()
        are_seats_new = state.seats is not before.seats
        if are_seats_new or state.phase != before.phase or state.listing or before.listing:
            self._update_indexes()
        if are_seats_new or record.format != ROOM_FORMAT:
            self._index_users()
            seats.shorten_needless_waits(transaction)
        if transaction.policy.has_console or record.has_indexed_names:
            self._index_names()
        if runner.game.keeps_journal or record.journal:
            self._operations += journal.operations(transaction, self._keys)
        if runner.results or runner.notifications or runner.work or state.funds is not before.funds:
            self._operations += outboxes.operations(transaction, self._keys)
        if not before.game_state or (runner.work and any(type(each) is Closed for each in runner.work)):
            record.opened_at = transaction.now
        for action in transaction.output.actions:
            key = actions_key(self._keys.prefix, self._tag)
            self._operations.append(("ZADD", key, action.issued, action.entry))
            self._operations.append(("ZREMRANGEBYRANK", key, 0, -1 - MAX_ACTIONS))
        if record.bindings:
            self._trim_log()
            self._schedule_wake()
        else:
            self._leave_tombstone()
        if record.charged or transaction.health.memory.is_counted or transaction.output.holders is not None:
            self._charge_holders(record_bytes)
        expected, record.version, record.format = record.version, self._version, ROOM_FORMAT
        number = record.log.head.number
        return Write(self._room, expected, encode(record), number, self._entry, self._operations)

    # The parts of the write

    def _table(self) -> Table:
        output, everyone = self._transaction.output, (*self._before.seats, *self._record.state.seats)
        acts = [(seat, event) for seat, (_, event) in zip(output.actors, output.handled, strict=True)]
        return Table(sorted({seat.number for seat in everyone if not seat.spectator}), acts)

    def _store_pins(self) -> None:
        record, runner = self._record, self._transaction.runner
        if runner.unpinned:
            self._delete_fields(f"p{n}" for n in range(1, record.pins + 1))
            record.pins = 0
        if runner.new_pins:
            record.pins += 1
            self._operations.append(("HSET", self._key, f"p{record.pins}", encode(runner.new_pins)))

    def _update_indexes(self) -> None:
        transaction, record, state = self._transaction, self._record, self._record.state
        game, code = self._room
        if not state.exists:
            if self._before.exists:
                self._operations.append(("ZREM", self._keys.phases(self._tag, game), code))
        elif state.phase != self._before.phase or not self._before.exists:
            phases = transaction.runner.game.phases
            phase = phases.index(state.phase) if state.phase in phases else 0
            self._operations.append(("ZADD", self._keys.phases(self._tag, game), phase, code))

        record.listed_at = (record.listed_at or transaction.now) if state.listing else 0
        if state.in_lobby != record.in_lobby:
            record.in_lobby = state.in_lobby
            lobby = self._keys.lobby(self._tag, game, record.test)
            self._operations.append(
                ("ZADD", lobby, record.listed_at, code) if record.in_lobby else ("ZREM", lobby, code)
            )

    def _index_users(self) -> None:
        """The index is under the room's own tag, so it changes in the same step as the seats."""
        transaction, record, room = self._transaction, self._record, str(self._room)
        before, after = _users(self._before.seats), _users(record.state.seats)
        for user in sorted(before - after):
            self._operations.append(("ZREM", self._keys.seats(self._tag, user), room))
        for user in sorted(after - before if record.format == ROOM_FORMAT else after):
            self._operations.append(("ZADD", self._keys.seats(self._tag, user), transaction.now, room))

    def _index_names(self) -> None:
        """A room in the index keeps it true even once the console is off, so that nothing is left in it."""
        record, seats_before = self._record, self._before.seats
        if record.has_indexed_names and record.state.seats is seats_before:
            return
        key, room = self._keys.names(self._tag), str(self._room)
        before, after = names.of_seats(seats_before, room), names.of_seats(record.state.seats, room)
        for entry in sorted(before - after):
            self._operations.append(("ZREM", key, entry))
        for entry in sorted(after - before if record.has_indexed_names else after):
            self._operations.append(("ZADD", key, 0, entry))
        record.has_indexed_names = True

    def _trim_log(self) -> None:
        transaction, record, now = self._transaction, self._record, self._transaction.now
        cap = transaction.health.memory.log_cap(record.holders, transaction.policy.max_log_bytes)
        if log.checkpoint(record.log, now, cap):
            self._delete_fields(log.trim_delivered(record.log, now, record.bindings))
        if record.log.size > cap:
            self._delete_fields(log.trim_to_size(record.log, now, cap))
        if transaction.woken:
            self._delete_fields(log.trim_expired(record.log, now, transaction.replay_ms))

    def _schedule_wake(self) -> None:
        record, woken = self._record, self._transaction.woken
        due, gateways = schedule.next_wake(self._transaction, sent_events=bool(self._entry))
        if gateways or record.sleeps_on:
            self._index_sleep(gateways)
        if woken or not record.due <= due <= record.due + WAKE_SLACK_MS:
            self._operations.append(("ZADD", self._keys.due(self._tag), due, str(self._room)))
            if woken or due // RENEWAL_MS != record.due // RENEWAL_MS:
                self._operations.append(("PEXPIRE", self._key, due - self._transaction.now + ROOM_TTL_MS))
            record.due = due

    def _index_sleep(self, gateways: tuple[str, ...]) -> None:
        key, record = self._keys.sleeping(self._tag), self._record
        self._operations += [("ZREM", key, f"{each} {self._room}") for each in record.sleeps_on]
        self._operations += [("ZADD", key, 0, f"{each} {self._room}") for each in gateways]
        record.sleeps_on = gateways

    def _charge_holders(self, record_bytes: int) -> None:
        """Only roughly, so that few commits have to."""
        record, holders, size = self._record, self._transaction.output.holders, 0
        if record.state.exists and self._transaction.health.memory.is_counted:
            size = KEYS_BYTES + record_bytes + record.log.size + record.state.pinned_bytes
            size += record.journal.size if record.journal else 0
        if holders is not None:
            self._charge(0)
            record.holders = holders
        if abs(size - record.charged) > record.charged // 4:
            self._charge(size)

    def _charge(self, size: int) -> None:
        key, record = self._keys.holdings(self._tag), self._record
        if size != record.charged:
            self._operations += [
                ("ZADD", key, "INCR", size - record.charged, each) for each in record.holders
            ]
            # A room that Redis has lost is never taken off, so the whole index lapses when it is not in use.
            self._operations += [("ZREMRANGEBYSCORE", key, "-inf", 0), ("PEXPIRE", key, ROOM_TTL_MS)]
        record.charged = size

    def _leave_tombstone(self) -> None:
        """Keep only the senders' last commands, for as long as a command could still be on its way."""
        self._delete_fields(log.clear(self._record.log))
        self._index_sleep(())
        self._record.due, self._record.unshown = 0, None
        self._operations.append(("ZREM", self._keys.due(self._tag), str(self._room)))
        self._operations.append(("PEXPIRE", self._key, self._transaction.policy.retention_ms))

    def _removal_from_indexes(self) -> list[Operation]:
        (game, code), keys, tag = self._room, self._keys, self._tag
        by_code = keys.phases(tag, game), keys.lobby(tag, game), keys.lobby(tag, game, test=True)
        return [("ZREM", keys.due(tag), str(self._room)), *(("ZREM", index, code) for index in by_code)]

    def _delete_fields(self, fields: Iterable[str | int]) -> None:
        # Lua can pass only so many arguments in one call.
        remaining = iter(fields)
        while chunk := tuple(islice(remaining, 1000)):
            self._operations.append(("HDEL", self._key, *chunk))

    @property
    def _key(self) -> str:
        return self._keys.room(self._room)

    @property
    def _tag(self) -> int:
        return self._keys.tag(self._room)


def _users(seats: Iterable[Seat]) -> set[str]:
    return {seat.player.user for seat in seats if seat.player.user and seat.is_played}
