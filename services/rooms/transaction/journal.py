"""A match's journal, for a game that keeps them. No I/O.

It is a hash beside the room's: field 0 is the room before the match began, and each further one is a
transaction. Its match names it, and the recorder moves it to the database.
"""

from collections.abc import Iterator

from salas.engine import inputs, views
from salas.engine.draft import PinsNeeded
from salas.engine.recording import Entry, Recording
from services.rooms.transaction.room import RoomTransaction
from shared.messages import encode
from shared.store import Keys
from shared.store.records import Journal
from shared.store.rooms import Operation

MAX_BYTES = 4 << 20
MAX_BYTES_IN_VAIN = 128 << 10
TTL_MS = 60 * 86_400_000
"""From its last entry. It clears up only after a room or a recorder that is gone for good."""


def operations(transaction: RoomTransaction, keys: Keys) -> Iterator[Operation]:
    """Each result takes the open journal, and a match that begins in the same transaction gets a new one."""
    runner, record = transaction.runner, transaction.record
    is_kept = runner.game.keeps_journal and transaction.is_recorded
    for _ in runner.results if is_kept else ():
        yield from _append(transaction, keys)
        transaction.output.journals.append(record.journal)
        record.journal = None
    if record.journal and not (is_kept and runner.room.started):
        yield "DEL", keys.journal(keys.tag(transaction.room), record.journal.id)
        record.journal = None
    elif is_kept and runner.room.started and (record.journal is None or _is_news(transaction)):
        yield from _append(transaction, keys)


def _append(transaction: RoomTransaction, keys: Keys) -> Iterator[Operation]:
    runner, record = transaction.runner, transaction.record
    journal = record.journal = record.journal or Journal(runner.config.new_id())
    if not journal.length and runner.initial.pinned_bytes and transaction.pinned is None:
        raise PinsNeeded
    values = [] if journal.length else [encode(Recording.before(runner, transaction.pinned))]
    values.append(encode(Entry.of(runner, transaction.inputs, has_fault=bool(transaction.output.faults))))
    size = journal.size + sum(map(len, values))
    journal.is_full |= size > transaction.health.memory.log_cap(record.holders, MAX_BYTES)
    if not journal.is_full:
        key = keys.journal(keys.tag(transaction.room), journal.id)
        yield from (("HSET", key, number, value) for number, value in enumerate(values, journal.length))
        yield "PEXPIRE", key, TTL_MS
        journal.length, journal.size = journal.length + len(values), size


def _is_news(transaction: RoomTransaction) -> bool:
    """An event that changes nothing counts too, since other rules may accept it. But it must not fill up."""
    runner, journal = transaction.runner, transaction.record.journal
    if runner.room != runner.initial:
        return True
    return bool(journal and journal.size < MAX_BYTES_IN_VAIN) and any(
        type(each) is inputs.Event
        and each.event != views.EVENT
        and (seat := runner.room.seat(each.seat))
        and not seat.spectator
        for each in transaction.inputs
    )
