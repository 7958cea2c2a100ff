"""`salas:send`: an event that a client numbers, so that it can repeat it on any connection. No I/O.

A client has one send under way, and repeats it until it has the answer (see `repeats`). Invariants:
- The answer is an event in the log, since a callback dies with its connection. A repeat gets it again.
- The answer follows the views that show the effect.
"""

from collections.abc import Callable

import msgspec

from salas.engine import play
from salas.engine.encoding import PAYLOAD_ERRORS, ack_text, event_text
from salas.engine.runner import RuleRunner
from salas.engine.state import Callback, Seat, ServerEvent
from salas.refusal import Refusal
from services.rooms.transaction import repeats
from services.rooms.transaction.room import RoomTransaction
from shared.messages import Send, decode_send
from shared.store.records import LastCommand

ANSWER = "salas:answer"
_CAPTURE: Callback = ("", 0)
"""No connection's callback. It finds the rule's answer among the events."""


Run = Callable[[str, bytes, Callback], None]
"""Applies an event, with its payload and its callback."""


def handle(
    transaction: RoomTransaction,
    seat: Seat,
    payload: bytes,
    ack: Callback | None,
    run: Run,
) -> None:
    runner = transaction.runner
    try:
        send = decode_send(payload)
    except PAYLOAD_ERRORS as error:
        return _refuse(transaction, seat, "bad_payload", f": {str(error)[:200]}", ack)
    if send.room != str(transaction.room):
        return _refuse(transaction, seat, "no_seat", "", ack)

    sender = f"{seat.number}/{send.client}"
    if (last := repeats.earlier(transaction, sender, send.number)) is None:
        last = _run_once(transaction, seat, send, run)
        repeats.remember(transaction, sender, last)
    if send.number == last.number:
        refusal = last.refusal and {"code": last.refusal[0], "message": last.refusal[1]}
        outcome = {"refusal": refusal} if refusal else {"value": msgspec.Raw(last.answer)}
        answer = {"client": send.client, "number": send.number, **outcome}
        transaction.output.answers.append(ServerEvent([seat.number], event_text(ANSWER, answer)))
    if ack:
        runner.events.append(ServerEvent([seat.number], ack_text(None), ack))
    return None


def add_answers(transaction: RoomTransaction) -> None:
    """Each comes last, or just before the end of its seat, after which the client is sent nothing."""
    events = transaction.runner.events
    for answer in transaction.output.answers:
        ends = (n for n, event in enumerate(events) if event.dismissal and answer.to[0] in event.to)
        events.insert(next(ends, len(events)), answer)


def _run_once(transaction: RoomTransaction, seat: Seat, send: Send, run: Run) -> LastCommand:
    runner = transaction.runner
    start, runner.last_refused = len(runner.events), None
    if play.knows_event(runner.game, send.event):
        run(send.event, bytes(send.payload), _CAPTURE)
    else:
        _refuse(transaction, seat, "bad_payload", f": there is no event {send.event[:64]!r}", _CAPTURE)
    position = next(n for n in range(start, len(runner.events)) if runner.events[n].ack == _CAPTURE)
    arguments = runner.events.pop(position).text
    if refusal := _captured_refusal(runner):
        return LastCommand(send.number, (refusal.code, refusal.message), owner=seat.number)
    return LastCommand(send.number, answer=arguments[1:-1], owner=seat.number)


def _captured_refusal(runner: RuleRunner) -> Refusal | None:
    callback, refusal = runner.last_refused or (None, None)
    return refusal if callback == _CAPTURE else None


def _refuse(transaction: RoomTransaction, seat: Seat, code: str, detail: str, ack: Callback | None) -> None:
    runner = transaction.runner
    runner.refusal_codes.append(code)
    runner.refuse([seat.number], runner.game.refusal(code, detail), ack)
