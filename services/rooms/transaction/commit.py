"""Turns a transaction into one atomic write, and the notices to publish once it has succeeded. No I/O."""

from collections.abc import Iterable
from itertools import islice
from typing import cast

from msgspec import Raw

from salas.engine.state import Seat
from services.rooms.incidents import Incident
from services.rooms.transaction import log, outboxes, schedule, seats
from services.rooms.transaction.room import RoomTransaction
from shared import names
from shared.actions import MAX_ACTIONS, actions_key
from shared.messages import ArrayStruct, Commit, FetchLog, Position, RoomId, Update, encode
from shared.store import Keys
from shared.store.records import ROOM_FORMAT
from shared.store.rooms import Operation, Write

ROOM_TTL_MS = 7 * 86_400_000
"""From when the room is due. It clears up only after a deployment that has stopped for good."""
RENEWAL_MS = 3_600_000
"""A wake renews a room's expiry. So does a move this often, for a room that is too busy to be woken."""
WAKE_SLACK_MS = 1000
"""Waking early is harmless, so the index is not rewritten for a deadline that is only this much later."""


class PendingCommit(ArrayStruct, tag=True):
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
    unfinished: bool
    seconds: float
    """How long the transaction took."""

    # For metrics and logs
    handled: list[str]
    lateness: list[int]
    lost_ms: int
    refusal_codes: list[str]
    incidents: list[Incident]


class CommitBuilder:
    def __init__(self, transaction: RoomTransaction, keys: Keys, version: int) -> None:
        self._transaction = transaction
        self._room, self._record = transaction.room, transaction.record
        self._before = transaction.runner.initial
        self._keys = keys
        self._version = version
        self._entry = b""
        self._operations: list[Operation] = []

    def build(self, stored: bytes | None) -> PendingCommit:
        transaction, record, runner, output = (
            self._transaction,
            self._record,
            self._transaction.runner,
            self._transaction.output,
        )
        record.state = runner.room
        # Most commands send events, which spares encoding the record twice.
        dirty = bool(runner.events or transaction.woken or output.actions) or (
            encode(record) != stored if stored else bool(record.bindings)
        )
        write = self._write() if dirty else Write(self._room, record.version)
        notices = [(gateway, encode(notice)) for gateway, notice in output.notices]
        # A page of the log says where the log stands. To tell the others too would only make them ask.
        if notices or dirty or not output.log_requests:
            notices += self._updates()
        return PendingCommit(
            self._room,
            write,
            dirty,
            self._record.log.head,
            self._record.due,
            notices,
            transaction.output.log_requests,
            transaction.output.unfinished,
            transaction.watchdog.elapsed,
            transaction.output.handled,
            transaction.output.lateness,
            output.lost_ms,
            transaction.runner.refusal_codes,
            transaction.output.incidents,
        )

    def _write(self) -> Write:
        transaction, record = self._transaction, self._record
        if not record.version and not record.bindings and not record.last_commands:
            # Its key has expired, or never existed. Only the indexes may still name it.
            return Write(self._room, 0, operations=self._removal_from_indexes())

        if transaction.runner.events and record.bindings:
            self._entry = log.append(record.log, transaction.runner.events, self._version, transaction.now)
        self._store_pins()
        self._update_indexes()
        if record.state.seats is not self._before.seats or record.format != ROOM_FORMAT:
            self._index_users()
            seats.shorten_needless_waits(transaction)
        if transaction.policy.indexes_names or record.has_indexed_names:
            self._index_names()
        if transaction.runner.results or transaction.runner.notifications:
            self._operations += outboxes.operations(transaction, self._keys)
        for action in transaction.output.actions:
            key = actions_key(self._keys.prefix, self._tag)
            self._operations.append(("ZADD", key, action.issued, action.entry))
            self._operations.append(("ZREMRANGEBYRANK", key, 0, -1 - MAX_ACTIONS))
        if record.bindings:
            self._trim_log()
            self._schedule_wake()
        else:
            self._leave_tombstone()
        expected, record.version, record.format = record.version, self._version, ROOM_FORMAT
        number = record.log.head.number
        return Write(self._room, expected, encode(record), number, self._entry, self._operations)

    def _updates(self) -> list[tuple[str, bytes]]:
        """An encoded `Update` for each gateway that has a connection in the room."""
        listeners: dict[str, list[tuple[str, int]]] = {}
        for binding in self._record.bindings:
            if binding.connection:
                listeners.setdefault(binding.gateway, []).append((binding.connection, binding.seat))
        (game, code), head = self._room, self._record.log.head
        commit = cast(Commit, Raw(self._entry)) if self._entry else None
        now, to_confirm = self._transaction.now, self._transaction.output.to_confirm or None
        return [
            (gateway, encode(Update(game, code, its_own, head, commit, now, to_confirm)))
            for gateway, its_own in listeners.items()
        ]

    # The parts of the write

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
        if log.checkpoint(record.log, now):
            self._delete_fields(log.trim_delivered(record.log, now, record.bindings))
        if transaction.woken:
            self._delete_fields(log.trim_expired(record.log, now, transaction.replay_ms))

    def _schedule_wake(self) -> None:
        record, woken = self._record, self._transaction.woken
        due = schedule.next_wake(self._transaction, sent_events=bool(self._entry))
        if woken or not record.due <= due <= record.due + WAKE_SLACK_MS:
            self._operations.append(("ZADD", self._keys.due(self._tag), due, str(self._room)))
            if woken or due // RENEWAL_MS != record.due // RENEWAL_MS:
                self._operations.append(("PEXPIRE", self._key, due - self._transaction.now + ROOM_TTL_MS))
            record.due = due

    def _leave_tombstone(self) -> None:
        """Keep only the senders' last commands, for as long as a command could still be on its way."""
        self._delete_fields(log.clear(self._record.log))
        self._record.due = 0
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
