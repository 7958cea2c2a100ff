"""The commands of a studio's backend, and of a user who declines a seat. No I/O.

Each request is a sender of its own, with one command (see `repeats`).
"""

from hashlib import sha256

import msgspec
from msgspec.structs import astuple

from salas import Refusal
from salas.engine import inputs, views
from services.rooms.incidents import Incident
from services.rooms.transaction import repeats, seats
from services.rooms.transaction.room import RoomTransaction
from shared.messages import (
    TAKEN,
    BackendCommand,
    CloseRoom,
    Decline,
    Done,
    HandleServerEvent,
    Notice,
    OpenRoom,
    Refused,
    Report,
)
from shared.server_api import RoomReport, listed_room
from shared.store.records import BACKEND, LastCommand

OPENING_MS = 86_400_000
"""For as long as its idempotency key lasts, a room remembers the request that opened it."""


def apply(transaction: RoomTransaction, gateway: str, command: BackendCommand) -> None:
    game = transaction.runner.game
    if not game.is_known or (
        isinstance(command, HandleServerEvent) and command.name not in game.server_events
    ):
        # The gateway has newer rules, and its resend will find a worker that has them too.
        transaction.output.incidents.append(Incident("unknown"))
        return
    if transaction.stop_if_full():
        return
    transaction.watchdog.sender = (command.connection, command.number)
    try:
        answer = _answer(transaction, command)
    except Refusal as refusal:
        answer = Refused(command.connection, command.number, refusal.code, refusal.message)
    transaction.notify(gateway, answer)


def close(transaction: RoomTransaction, gateway: str, command: CloseRoom) -> None:
    runner, answer = transaction.runner, Done(command.connection, command.number)
    if repeats.earlier(transaction, command.connection, command.number):
        transaction.notify(gateway, answer)
    elif runner.room.exists:
        transaction.take(inputs.Close("room_closed", "backend"))
        repeats.remember(transaction, command.connection, LastCommand(command.number, owner=BACKEND))
        transaction.notify(gateway, answer)
    else:
        transaction.notify(gateway, Refused(command.connection, command.number, "no_room", ""))


def _answer(transaction: RoomTransaction, command: BackendCommand) -> Notice:
    if last := repeats.earlier(transaction, command.connection, command.number):
        if isinstance(command, HandleServerEvent) and last.answer not in (b"", _fingerprint(command)):
            raise Refusal("This Idempotency-Key was used for a different event", "key_reused")
        if last.refusal:
            raise Refusal(last.refusal[1], last.refusal[0])
    elif isinstance(command, Decline):
        transaction.take(inputs.Decline(command.user))
    elif isinstance(command, OpenRoom):
        _open(transaction, command)
    elif not transaction.runner.room.exists:
        raise transaction.runner.game.refusal("no_room")
    elif isinstance(command, HandleServerEvent):
        _handle_event(transaction, command)
    else:
        return Report(command.connection, command.number, _describe(transaction))
    return Done(command.connection, command.number)


def _open(transaction: RoomTransaction, command: OpenRoom) -> None:
    runner, record = transaction.runner, transaction.record
    if runner.room.exists:
        raise Refusal("", TAKEN)
    if code := transaction.health.why_no_new_room:
        raise runner.game.refusal(code)
    transaction.take(inputs.Open(command.reservation))
    seats.add_reserved(transaction)
    opening = LastCommand(command.number, owner=BACKEND, expires=transaction.now + OPENING_MS)
    repeats.remember(transaction, command.connection, opening)
    record.test, transaction.player_acted = False, True


def _handle_event(transaction: RoomTransaction, command: HandleServerEvent) -> None:
    last = LastCommand(command.number, answer=_fingerprint(command), owner=BACKEND)
    repeats.remember(transaction, command.connection, last)
    try:
        transaction.take(inputs.BackendEvent(command.name, command.payload))
    except Refusal as refusal:
        last.refusal = refusal.code, refusal.message
        raise
    transaction.player_acted = True


def _fingerprint(command: HandleServerEvent) -> bytes:
    """A backend that repeats a request may write an object's keys in another order."""
    event = [command.name, msgspec.json.decode(command.payload)]
    return sha256(msgspec.json.encode(event, order="sorted")).digest()[:8]


def _describe(transaction: RoomTransaction) -> bytes:
    runner = transaction.runner
    try:
        runner.before_rule(views.EVENT)
        room = runner.new_draft()
        listed = listed_room(transaction.room, runner.room, room.phase)
        spectators = len(runner.room.seats) - len(listed.players)
        return msgspec.json.encode(RoomReport(*astuple(listed), spectators, views.of_game(room, None)))  # type: ignore[call-arg]
    except Exception as fault:
        raise runner.refusal_for(views.EVENT, fault) from None
