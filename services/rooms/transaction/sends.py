"""`salas:send`: an event that a client numbers, so that it can repeat it on any connection. No I/O.

A client repeats a send until it has the answer (see `repeats`). Invariants:
- A client's sends run in order. One that comes before the send that it names as `after` is passed over.
- The answer is an event in the log, since a callback dies with its connection. A repeat gets it again.
- The answer follows the views that show the effect.
"""

from collections.abc import Callable

import msgspec

from salas.engine import play, views
from salas.engine.encoding import EMPTY_ACK, PAYLOAD_ERRORS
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
_encode = msgspec.json.Encoder().encode
"""The value is JSON already, and has been checked."""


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
    if send.room != ":".join(transaction.room):
        return _refuse(transaction, seat, "no_seat", "", ack)

    sender = f"{seat.number}/{send.client}"
    last = repeats.earlier(transaction, sender, send.number)
    if last is None and (not send.after or repeats.earlier(transaction, sender, send.after)):
        last = _run_once(transaction, seat, send, run)
        repeats.remember(transaction, sender, last)
    if last and send.number == last.number:
        if last.refusal:
            refusal = {"code": last.refusal[0], "message": last.refusal[1]}
            answer = {"client": send.client, "number": send.number, "refusal": refusal}
        else:
            answer = {"client": send.client, "number": send.number, "value": msgspec.Raw(last.answer)}
        transaction.output.answers.append(ServerEvent([seat.number], _encode((ANSWER, answer))))
    if ack:
        runner.events.append(ServerEvent([seat.number], EMPTY_ACK, ack))
    return None


def add_answers(transaction: RoomTransaction) -> None:
    """Each comes last, or just before the end of its seat, after which the client is sent nothing."""
    events = transaction.runner.events
    for answer in transaction.output.answers:
        place = 0
        for event in events:
            if event.dismissal and answer.to[0] in event.to:
                break
            place += 1
        events.insert(place, answer)


def _run_once(transaction: RoomTransaction, seat: Seat, send: Send, run: Run) -> LastCommand:
    runner = transaction.runner
    start, runner.last_refused = len(runner.events), None
    if not play.knows_event(runner.game, send.event):
        _refuse(transaction, seat, "bad_payload", f": there is no event {send.event[:64]!r}", _CAPTURE)
    elif send.expect and not _is_shown(transaction, seat, send.expect):
        _refuse(transaction, seat, "too_late", "", _CAPTURE)
    else:
        run(send.event, bytes(send.payload), _CAPTURE)
    while runner.events[start].ack != _CAPTURE:
        start += 1
    arguments = runner.events.pop(start).text
    if refusal := _captured_refusal(runner):
        return LastCommand(send.number, (refusal.code, refusal.message), owner=seat.number)
    return LastCommand(send.number, answer=arguments[1:-1], owner=seat.number)


def _is_shown(transaction: RoomTransaction, seat: Seat, fields: dict[str, object]) -> bool:
    """It goes by the sender's own view, so the answer tells them nothing that is hidden."""
    watchdog = transaction.watchdog
    sender, watchdog.sender = watchdog.sender, None  # A view that fails is not the sender's fault.
    state = views.state_for(transaction.runner, seat)
    watchdog.sender = sender
    return isinstance(state, dict) and all(state.get(name) == value for name, value in fields.items())


def _captured_refusal(runner: RuleRunner) -> Refusal | None:
    callback, refusal = runner.last_refused or (None, None)
    return refusal if callback == _CAPTURE else None


def _refuse(transaction: RoomTransaction, seat: Seat, code: str, detail: str, ack: Callback | None) -> None:
    runner = transaction.runner
    runner.refusal_codes.append(code)
    runner.refuse([seat.number], runner.game.refusal(code, detail), ack)
