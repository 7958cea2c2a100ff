"""Turns a sitting into one atomic write, and the updates to publish once it has succeeded. No I/O."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import cast

import msgspec

from salas.engine import play
from services.rooms.transaction import RoomTransaction
from shared.messages import Commit, Position, Update, encode
from shared.store import Keys
from shared.store.records import FORMAT, Match
from shared.store.rooms import Operation, Write

ROOM_TTL_MS = 7 * 86_400_000
"""Renewed at every wake. It clears up only after a deployment that has stopped for good."""
OUTBOX_MATCHES = 2000
"""For each tag. While no matchmaker drains them, further matches go unrecorded rather than fill Redis."""
MARK_MS = 15_000
UNNOTICED_MS = 65_000
"""How old an offset can be when its client drops: a missed heartbeat (45 s) and its refresh (20 s)."""

# A room is woken this long after a commit, to tell gateways where its log stands and to check that they live.
AFTER_TIMER_MS = 1000  # No gateway would resend what a timer did.
AFTER_COMMAND_MS = 5000
WHEN_QUIET_MS = 10_000
SLACK_MS = 1000
"""Waking early is harmless, so the index is not rewritten for a deadline that is only this much later."""

decode_pins = msgspec.msgpack.Decoder(list[bytes]).decode


class CommitBuilder:
    def __init__(self, transaction: RoomTransaction, keys: Keys, version: int) -> None:
        self.transaction = transaction
        self._keys = keys
        self._entry = b""
        self._operations: list[Operation] = []
        record = transaction.record
        if not transaction.dirty:
            self.write = Write(transaction.room, record.version)
            return
        if not record.version and transaction.phase_before is None and not record.links:
            # Its key expired, or never was: only the indexes may still name it.
            self.write = Write(transaction.room, 0, operations=list(self._strike_off()))
            return

        self._append(version)
        self._pin()
        self._index()
        self._post_results()
        if record.links:
            self._trim()
            self._schedule()
        else:
            self._bury()
        expected, record.version = record.version, version
        self.write = Write(
            transaction.room, expected, encode(record), record.log.head.number, self._entry, self._operations
        )

    def updates(self) -> list[tuple[str, bytes]]:
        """An encoded `Update` for each gateway that has a listener."""
        (game, code), record = self.transaction.room, self.transaction.record
        listeners: dict[str, list[tuple[str, int]]] = {}
        for link in record.links:
            if link.connection:
                listeners.setdefault(link.gateway, []).append((link.connection, link.seat))
        commit = cast(Commit, msgspec.Raw(self._entry)) if self._entry else None
        head = record.log.head
        return [
            (gateway, encode(Update(game, code, seats, head, commit))) for gateway, seats in listeners.items()
        ]

    @property
    def _key(self) -> str:
        return self._keys.room(self.transaction.room)

    @property
    def _tag(self) -> int:
        return self._keys.tag(self.transaction.room)

    def _append(self, version: int) -> None:
        record, events = self.transaction.record, self.transaction.runner.events
        if events and record.links:
            log = record.log
            self._entry = encode(Commit(log.head.number + 1, version, log.head.id, events))
            log.head = Position(log.head.number + 1, version)
            log.size += len(self._entry)

    def _pin(self) -> None:
        record, runner = self.transaction.record, self.transaction.runner
        if runner.unpinned:
            self._delete(f"p{n}" for n in range(1, record.pins + 1))
            record.pins = 0
        if runner.new_pins:
            record.pins += 1
            self._operations.append(("HSET", self._key, f"p{record.pins}", encode(runner.new_pins)))

    def _index(self) -> None:
        transaction, record = self.transaction, self.transaction.record
        (game, code), table = transaction.room, record.table
        if table.state and table.phase != transaction.phase_before:
            phases = transaction.runner.game.phases
            phase = phases.index(table.phase) if table.phase in phases else 0
            self._operations.append(("ZADD", self._keys.census(self._tag, game), phase, code))
        elif not table.state and transaction.phase_before is not None:
            self._operations.append(("ZREM", self._keys.census(self._tag, game), code))

        record.listed_at = (record.listed_at or transaction.runner.now) if table.listing else 0
        if (is_open := play.is_open(transaction.runner)) != record.in_lobby:
            lobby = self._keys.lobby(self._tag, game, record.test)
            self._operations.append(
                ("ZADD", lobby, record.listed_at, code) if is_open else ("ZREM", lobby, code)
            )
            record.in_lobby = is_open

    def _post_results(self) -> None:
        transaction, runner = self.transaction, self.transaction.runner
        if not runner.results or transaction.record.test or "history" in runner.config.disabled:
            return
        for result in runner.results:
            match = Match(
                FORMAT, runner.config.random.randbytes(12).hex(), transaction.room.game, runner.now, result
            )
            self._operations.append(("RPUSH", self._keys.outbox(self._tag), encode(match)))
        self._operations.append(("LTRIM", self._keys.outbox(self._tag), 0, OUTBOX_MATCHES - 1))

    def _trim(self) -> None:
        transaction, log, now = self.transaction, self.transaction.record.log, self.transaction.runner.now
        at, number, _ = log.marks[-1] if log.marks else (0, log.trimmed, 0)
        if now - at >= MARK_MS and log.head.number > number:
            log.marks.append((now, log.head.number, log.size))
        horizon = now - transaction.policy.away_ms - UNNOTICED_MS
        # Only a wake has a fresh outlook, and just after an outage the old entries are still needed.
        while (
            log.marks
            and log.marks[0][0] < horizon
            and transaction.woken
            and now >= transaction.outlook.steady_at
        ):
            _, number, size = log.marks.pop(0)
            self._delete(range(log.trimmed + 1, number + 1))
            log.trimmed, log.size = number, log.size - size
            log.marks = [(at, later, held - size) for at, later, held in log.marks]

    def _schedule(self) -> None:
        transaction, record, now = self.transaction, self.transaction.record, self.transaction.runner.now
        if not transaction.woken:
            due = now + AFTER_COMMAND_MS
        else:
            due = now + (AFTER_TIMER_MS if self._entry else WHEN_QUIET_MS)
        due = min((due, *record.table.timers.values()))
        for link in record.links:
            if link.expires:
                due = min(due, link.expires)
            elif link.gateway not in transaction.outlook.gateways:
                due = min(due, now + SLACK_MS if transaction.woken else record.due or due)
        if record.table.state:
            due = min(due, max(record.idle_at, transaction.outlook.steady_at))
        if record.log.marks:
            stale = record.log.marks[0][0] + transaction.policy.away_ms + UNNOTICED_MS + MARK_MS
            due = min(due, max(stale, transaction.outlook.steady_at))

        if transaction.woken or not record.due <= due <= record.due + SLACK_MS:
            self._operations.append(("ZADD", self._keys.due(self._tag), due, str(transaction.room)))
            if transaction.woken or not record.due:
                self._operations.append(("PEXPIRE", self._key, ROOM_TTL_MS))
            record.due = due

    def _bury(self) -> None:
        """Leave a tombstone: the memos, for as long as a command could still be on its way."""
        record, log = self.transaction.record, self.transaction.record.log
        self._delete(range(log.trimmed + 1, log.head.number + 1))
        log.trimmed, log.size, log.marks = log.head.number, 0, []
        record.due = 0
        self._operations.append(("ZREM", self._keys.due(self._tag), str(self.transaction.room)))
        self._operations.append(("PEXPIRE", self._key, self.transaction.policy.retention_ms))

    def _strike_off(self) -> Iterator[Operation]:
        room, keys, tag = self.transaction.room, self._keys, self._tag
        yield "ZREM", keys.due(tag), str(room)
        for index in (
            keys.census(tag, room.game),
            keys.lobby(tag, room.game),
            keys.lobby(tag, room.game, True),
        ):
            yield "ZREM", index, room.code

    def _delete(self, fields: Iterable[str | int]) -> None:
        # Lua can pass only so many arguments in one call.
        remaining = iter(fields)
        while chunk := tuple(islice(remaining, 1000)):
            self._operations.append(("HDEL", self._key, *chunk))


def pinned_events(fields: list[bytes]) -> list[bytes]:
    return list(chain.from_iterable(map(decode_pins, fields)))
