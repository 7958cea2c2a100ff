"""From rules' faults to incidents for the log, and to failures that an operator can replay. No I/O."""

from salas.engine.recording import Entry, Fault, Recording
from services.rooms.incidents import Incident
from services.rooms.transaction.room import RoomTransaction
from services.rooms.watchdog import RuleFailed
from shared.logs import describe
from shared.messages import encode
from shared.store.failures import Failure, Summary
from shared.store.records import SeatBinding

MAX_MESSAGE_LENGTH = 1000
MAX_KEPT = 3
"""Of one transaction, since each holds the whole room."""


def take(transaction: RoomTransaction, sender: SeatBinding | None, user: str = "") -> None:
    """`user` is that of a sender who has no seat."""
    runner, output = transaction.runner, transaction.output
    if seat := sender and (runner.room.seat(sender.seat) or runner.initial.seat(sender.seat)):
        user = seat.player.user
    for rule, fault in runner.faults:
        failure = runner.failure_id(rule, fault)
        if isinstance(fault, RuleFailed):
            cause, details, message = fault.cause, {"stack": fault.stack}, ""
        else:
            cause, details, message = "exception", describe(fault), _message(fault)  # type: ignore[assignment]
        known = {"failure": failure, "user": user, **details}
        output.incidents.append(Incident(cause, rule, sender.player if sender else "", known))
        summary = Summary(
            failure, transaction.now, str(transaction.room), rule, message.partition(":")[0] or cause, user
        )
        output.faults.setdefault(failure, (summary, Fault(failure, rule, cause, message)))
    runner.faults.clear()


def failures(transaction: RoomTransaction) -> list[Failure]:
    recording, found = Recording.before(transaction.runner, transaction.pinned), []
    recording.entries = [Entry.of(transaction.runner, transaction.inputs)]
    for summary, recording.fault in list(transaction.output.faults.values())[:MAX_KEPT]:
        found.append(Failure(summary, recording.users, encode(recording), recording.former_users))
    return found


def _message(fault: Exception) -> str:
    try:
        text = str(fault)
    except Exception:
        text = ""
    return f"{type(fault).__name__}: {text}"[:MAX_MESSAGE_LENGTH].encode(errors="replace").decode()
