"""`salas:send`: an event that a client numbers, so that it can repeat it on any connection. No I/O.

A client has one send under way, and repeats it until it has the answer. Invariants:
- A send runs only if its number is past the last that the seat has of that client. The number is stored
  in the commit that holds the effect.
- The answer is an event in the log, since a callback dies with its connection. A repeat gets it again.
- The answer follows the views that show the effect.
"""

from collections.abc import Callable
from typing import Annotated

import msgspec

from salas.engine import play
from salas.engine.encoding import PAYLOAD_ERRORS, ack_text, event_text
from salas.engine.runner import RuleRunner
from salas.engine.state import Callback, Seat, ServerEvent
from salas.refusal import Refusal
from services.rooms.transaction.room import RoomTransaction
from shared.store.records import EXTENDED_FORMAT, LastSend, SeatBinding

ANSWER = "salas:answer"
MAX_CLIENTS = 8
"""A seat remembers this many clients, of which each page load makes one."""

_CAPTURE: Callback = ("", 0)
"""No connection's callback. It finds the rule's answer among the events."""


class Send(msgspec.Struct):
    client: Annotated[str, msgspec.Meta(min_length=1, max_length=32)]
    number: Annotated[int, msgspec.Meta(ge=1, le=2**53)]
    room: str
    """`GAME:CODE`. By the time that a repeat comes, its connection may be in another room."""
    event: str
    payload: msgspec.Raw = msgspec.Raw(b"null")


_decode = msgspec.json.Decoder(Send).decode

Run = Callable[[str, bytes, Callback], None]
"""Applies an event, with its payload and its callback."""


def handle(
    transaction: RoomTransaction,
    binding: SeatBinding,
    seat: Seat,
    payload: bytes,
    ack: Callback | None,
    run: Run,
) -> None:
    runner = transaction.runner
    try:
        send = _decode(payload)
    except PAYLOAD_ERRORS as error:
        return _refuse(transaction, seat, "bad_payload", f": {str(error)[:200]}", ack)
    if send.room != str(transaction.room):
        return _refuse(transaction, seat, "no_seat", "", ack)

    last = (binding.sends or {}).get(send.client)
    if last is None or send.number > last.number:
        last = _run_once(transaction, seat, send, run)
        others = [item for item in (binding.sends or {}).items() if item[0] != send.client]
        binding.sends = dict([*others[1 - MAX_CLIENTS :], (send.client, last)])
        transaction.record.format = EXTENDED_FORMAT
    if send.number == last.number:
        outcome = {"refusal" if last.is_refusal else "value": msgspec.Raw(last.answer)}
        answer = {"client": send.client, "number": send.number, **outcome}
        transaction.answers.append(ServerEvent([seat.number], event_text(ANSWER, answer)))
    if ack:
        runner.events.append(ServerEvent([seat.number], ack_text(None), ack))
    return None


def add_answers(transaction: RoomTransaction) -> None:
    """Each comes last, or just before the end of its seat, after which the client is sent nothing."""
    events = transaction.runner.events
    for answer in transaction.answers:
        ends = (n for n, event in enumerate(events) if event.dismissal and answer.to[0] in event.to)
        events.insert(next(ends, len(events)), answer)


def _run_once(transaction: RoomTransaction, seat: Seat, send: Send, run: Run) -> LastSend:
    runner = transaction.runner
    start, runner.last_refused = len(runner.events), None
    if play.knows_event(runner.game, send.event):
        run(send.event, bytes(send.payload), _CAPTURE)
    else:
        _refuse(transaction, seat, "bad_payload", f": there is no event {send.event[:64]!r}", _CAPTURE)
    position = next(n for n in range(start, len(runner.events)) if runner.events[n].ack == _CAPTURE)
    arguments = runner.events.pop(position).text
    if refusal := _captured_refusal(runner):
        return LastSend(
            send.number, msgspec.json.encode({"code": refusal.code, "message": refusal.message}), True
        )
    return LastSend(send.number, arguments[1:-1], False)


def _captured_refusal(runner: RuleRunner) -> Refusal | None:
    callback, refusal = runner.last_refused or (None, None)
    return refusal if callback == _CAPTURE else None


def _refuse(transaction: RoomTransaction, seat: Seat, code: str, detail: str, ack: Callback | None) -> None:
    runner = transaction.runner
    runner.refusal_codes.append(code)
    runner.refuse([seat.number], runner.game.refusal(code, detail), ack)
