"""Who answers for a rule that keeps failing: the player who sent its event, or else the room. No I/O.

A rule fails if it runs past its budget or ends its process, and a timer's rule also if it raises. An
exception in a player's move is only refused: it costs the worker nothing, and the match can go on.
"""

from salas.engine import inputs
from services.rooms.incidents import Incident
from services.rooms.transaction.room import RoomTransaction
from shared.store.records import Record, SeatBinding

MAX_FAILURES = 3
MEMORY_MS = 300_000


def recent(failures: tuple[int, ...], now: int) -> tuple[int, ...]:
    return tuple(at for at in failures if now - at < MEMORY_MS)


def is_suspect(record: Record, now: int) -> bool:
    failures = record.failures
    for binding in record.bindings:
        failures += binding.failures
    return bool(failures and recent(failures, now))


def charge_sender(transaction: RoomTransaction, binding: SeatBinding) -> None:
    """If it were the room that closed, a player could void a match that they are losing."""
    binding.failures = (*recent(binding.failures, transaction.now), transaction.now)
    if len(binding.failures) >= MAX_FAILURES and transaction.runner.room.seat(binding.seat):
        transaction.watchdog.sender = None
        transaction.take(inputs.Disqualify(binding.seat))


def charge_room(transaction: RoomTransaction) -> None:
    """After a transaction's commands. All its timers, hooks and views that failed count as one."""
    runner, record = transaction.runner, transaction.record
    rule = transaction.watchdog.failed_rule or runner.failed_timer
    if rule and runner.room.exists and not transaction.watchdog.failed_sender:
        record.failures = (*recent(record.failures, transaction.now), transaction.now)
        if len(record.failures) >= MAX_FAILURES:
            close(transaction, rule)


def forget_failures(transaction: RoomTransaction) -> None:
    transaction.record.failures = ()
    for binding in transaction.record.bindings:
        binding.failures = ()


def close(transaction: RoomTransaction, rule: str) -> None:
    if transaction.runner.room.exists:
        transaction.take(inputs.Close("room_failed", "quarantined"))
        transaction.record.failures = ()
        transaction.output.incidents.append(Incident("quarantine", rule))
