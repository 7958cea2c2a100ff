"""Turns a transaction into one atomic write, and the notices to publish once it has succeeded. No I/O."""

from collections.abc import Iterable
from itertools import islice
from typing import cast

from msgspec import Raw

from salas.engine.state import RoomState, Seat
from services.rooms.incidents import Incident
from services.rooms.transaction import log, outboxes, schedule
from services.rooms.transaction.room import RoomTransaction
from shared import names
from shared.actions import MAX_ACTIONS, actions_key
from shared.messages import ArrayStruct, Commit, FetchLog, Position, RoomId, Update, encode
from shared.store import Keys
from shared.store.records import EXTENDED_FORMAT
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
    refusal_codes: list[str]
    incidents: list[Incident]


class CommitBuilder:
    def __init__(self, transaction: RoomTransaction, keys: Keys, version: int) -> None:
        self._transaction = transaction
        self._room, self._record = transaction.room, transaction.record
        self._keys = keys
        self._version = version
        self._entry = b""
        self._operations: list[Operation] = []

    def build(self) -> PendingCommit:
        transaction = self._transaction
        self._record.state = transaction.runner.room
        write = self._write()
        notices = [(gateway, encode(notice)) for gateway, notice in transaction.notices]
        # A page of the log says where the log stands. To tell the others too would only make them ask.
        if notices or transaction.dirty or not transaction.log_requests:
            notices += self._updates()
        return PendingCommit(
            self._room,
            write,
            transaction.dirty,
            self._record.log.head,
            self._record.due,
            notices,
            transaction.log_requests,
            transaction.unfinished,
            transaction.watchdog.elapsed,
            transaction.handled,
            transaction.lateness,
            transaction.runner.refusal_codes,
            transaction.incidents,
        )

    def _write(self) -> Write:
        transaction, record = self._transaction, self._record
        if not transaction.dirty:
            return Write(self._room, record.version)
        if not record.version and not record.bindings and not record.opened_by:
            # Its key has expired, or never existed. Only the indexes may still name it.
            return Write(self._room, 0, operations=self._removal_from_indexes())

        if transaction.runner.events and record.bindings:
            self._entry = log.append(record.log, transaction.runner.events, self._version)
        self._store_pins()
        self._update_indexes()
        if record.state.seats is not transaction.seats_before or not record.has_indexed_users:
            self._index_users()
            self._choose_format()
            transaction.seats.shorten_needless_waits()
        if transaction.policy.indexes_names or record.has_indexed_names:
            self._index_names()
        if _uses_newer_fields(record.state):
            record.format = EXTENDED_FORMAT
        if transaction.runner.results or transaction.runner.notifications:
            self._operations += outboxes.operations(transaction, self._keys)
        for action in transaction.actions:
            key = actions_key(self._keys.prefix, self._tag)
            self._operations.append(("ZADD", key, action.issued, action.entry))
            self._operations.append(("ZREMRANGEBYRANK", key, 0, -1 - MAX_ACTIONS))
        if record.bindings:
            self._trim_log()
            self._schedule_wake()
        else:
            self._leave_tombstone()
        expected, record.version = record.version, self._version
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
        return [
            (gateway, encode(Update(game, code, seats, head, commit))) for gateway, seats in listeners.items()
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
            if transaction.phase_before is not None:
                self._operations.append(("ZREM", self._keys.phases(self._tag, game), code))
        elif state.phase != transaction.phase_before:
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
        before, after = _users(transaction.seats_before), _users(record.state.seats)
        for user in sorted(before - after):
            self._operations.append(("ZREM", self._keys.seats(self._tag, user), room))
        for user in sorted(after - before if record.has_indexed_users else after):
            self._operations.append(("ZADD", self._keys.seats(self._tag, user), transaction.now, room))
        record.has_indexed_users = True

    def _index_names(self) -> None:
        """A room in the index keeps it true even once the console is off, so that nothing is left in it."""
        record, seats_before = self._record, self._transaction.seats_before
        if record.has_indexed_names and record.state.seats is seats_before:
            return
        key, room = self._keys.names(self._tag), str(self._room)
        before, after = names.of_seats(seats_before, room), names.of_seats(record.state.seats, room)
        for entry in sorted(before - after):
            self._operations.append(("ZREM", key, entry))
        for entry in sorted(after - before if record.has_indexed_names else after):
            self._operations.append(("ZADD", key, 0, entry))
        record.has_indexed_names = True

    def _choose_format(self) -> None:
        record, game = self._record, self._transaction.runner.game
        players = [seat.player for seat in record.state.seats]
        if (
            record.opened_by
            or game.away_ms
            or game.table
            or any(p.claims or p.team is not None for p in players)
        ):
            record.format = EXTENDED_FORMAT

    def _trim_log(self) -> None:
        transaction, record, now = self._transaction, self._record, self._transaction.now
        # After a rollback, a receipt may be for a commit of the same number that no longer exists.
        if log.checkpoint(record.log, now) and not transaction.health.lost_writes_recently:
            self._delete_fields(log.trim_delivered(record.log, now, record.bindings))
        # Just after an outage the old entries are still needed, and only a wake is sure to know of one.
        if transaction.woken and now >= transaction.health.grace_until:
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
        """Keep only the dedup entries, for as long as a command could still be on its way."""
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


def _uses_newer_fields(state: RoomState) -> bool:
    is_plain_pair = state.matched is None or (not state.matched.mode and state.matched.size == 2)
    return state.version > 1 or bool(state.turns or state.handed_over) or not is_plain_pair


def _users(seats: Iterable[Seat]) -> set[str]:
    return {seat.player.user for seat in seats if seat.player.user and seat.is_played}
