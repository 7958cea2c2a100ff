"""What each command does to a room. No I/O.

Gateways resend a command until it is answered, so any of them may be a repeat. Invariants:
- A numbered command takes effect only if its number is past the last that the room has of its connection.
  For events that check is in `_handle_events`, and for a join or a resume in `joins._answer_if_repeat`.
- A repeat gets the same answer, and every gateway is told where the log stands, so that it can catch up.
"""

from functools import partial

from salas.engine import absence, play, turns
from salas.engine.state import Callback, Seat
from services.rooms.incidents import Incident
from services.rooms.transaction import backend, joins, log, quarantine, sends, wakes
from services.rooms.transaction.room import RoomTransaction
from services.rooms.watchdog import RuleFailed
from shared.logs import describe
from shared.messages import (
    SEND,
    ClientEvent,
    Close,
    CloseRoom,
    Command,
    Done,
    FetchLog,
    HandleEvents,
    HandleServerEvent,
    Join,
    Leave,
    LogPage,
    Notice,
    OpenRoom,
    OperatorCommand,
    ReadRoom,
    Refused,
    Release,
    Resume,
    Unseated,
    Wake,
)
from shared.store.records import SeatBinding

RoomCommands = list[tuple[str, Command]]
"""Commands for one room, each with the gateway that sent it."""


def apply(transaction: RoomTransaction, commands: RoomCommands) -> None:
    runner = transaction.runner
    # A room is closed before any of its rules can run, since they may be why it is closed.
    for gateway, command in commands:
        if type(command) is Close and command.is_for(runner.room):
            _list_action(transaction, command)
            runner.close("room_closed")
        elif type(command) is CloseRoom:
            backend.close(transaction, gateway, command)
    if not runner.game.is_known and runner.room.exists:
        wakes.wait_for_game(transaction)
        return
    if runner.room.turns and runner.room.turns.clocks:
        # A room that has slept was last checked long before any outage.
        can_sleep = (runner.game.away_ms or 0) > absence.GUEST_MS
        is_awake = not can_sleep or any(binding.connection for binding in transaction.record.bindings)
        is_outage = is_awake and transaction.now < transaction.seats.grace_until()
        turns.check_clocks(runner.room, transaction.now, is_outage=is_outage)

    for gateway, command in commands:
        match command:
            case HandleEvents():
                _handle_events(transaction, gateway, command)
            case Wake() if not transaction.unfinished:  # It must not overtake a move that has to wait.
                wakes.wake(transaction)
            case Join():
                joins.join(transaction, gateway, command)
            case Resume():
                joins.resume(transaction, gateway, command)
            case Leave():
                _leave(transaction, gateway, command)
            case FetchLog():
                _fetch_log(transaction, gateway, command)
            case OpenRoom() | HandleServerEvent() | ReadRoom():
                backend.apply(transaction, gateway, command)
            case Release() if command.is_for(runner.room):
                _list_action(transaction, command)
                quarantine.forget_failures(transaction)
        transaction.watchdog.sender = None
        play.close_if_done(runner)
        if runner.faults:
            sender = transaction.seats.of_connection(getattr(command, "connection", "-"))
            _take_faults(transaction, sender.player if sender else "")
    play.finish(runner, transaction.match_id if transaction.is_recorded else None)
    if transaction.answers:
        sends.add_answers(transaction)
    if runner.faults:
        _take_faults(transaction, "")
    quarantine.charge_room(transaction)
    wakes.postpone_idleness(transaction)


def _list_action(transaction: RoomTransaction, command: OperatorCommand) -> None:
    transaction.dirty = True
    if command.action:
        transaction.actions.append(command.action)


def _handle_events(transaction: RoomTransaction, gateway: str, command: HandleEvents) -> None:
    answer: Notice = Done(command.connection, command.number)
    binding = transaction.seats.of_connection(command.connection)
    if binding is None:
        gone = not transaction.record.version
        transaction.notify(
            gateway, Unseated(*transaction.room, command.connection, command.number, gone=gone)
        )
        return transaction.notify(gateway, answer)
    if binding.expires:
        # Its gateway was taken for dead, and has just shown that it is not.
        transaction.seats.mark_reachable(binding)
        transaction.dirty = True
    if binding.delivered < command.delivered <= transaction.record.log.head.number:
        binding.delivered = command.delivered

    for number, event in enumerate(command.events, start=command.number - len(command.events) + 1):
        if number <= binding.last_command:
            continue  # A repeat.
        if transaction.stop_if_full():
            return None
        if not play.knows_event(transaction.runner.game, event.name) and event.name != SEND:
            # The gateway is of a newer release, and its resend will find a worker that is too.
            return transaction.incidents.append(Incident("unknown", event.name))
        transaction.watchdog.sender = (command.connection, number)
        if not _handle_event(transaction, binding, event):
            answer = Refused(command.connection, command.number, "room_bytes", "")
        binding.last_command, transaction.dirty = number, True
        if transaction.watchdog.failed_sender == (command.connection, number):
            quarantine.charge_sender(transaction, binding)
    return transaction.notify(gateway, answer)


def _handle_event(transaction: RoomTransaction, binding: SeatBinding, event: ClientEvent) -> bool:
    """Returns False for a spectator who must be refused outside the log, which they would otherwise fill."""
    if (seat := transaction.runner.room.seat(binding.seat)) is None:
        return True
    if seat.spectator and transaction.log_exceeds(log.SPECTATORS_SHARE):
        return False
    ack = None if event.ack is None else (binding.connection, event.ack)
    if event.name == SEND:
        sends.handle(transaction, binding, seat, event.payload, ack, partial(_run_event, transaction, seat))
    else:
        _run_event(transaction, seat, event.name, event.payload, ack)
    return True


def _run_event(
    transaction: RoomTransaction, seat: Seat, name: str, payload: bytes, ack: Callback | None
) -> None:
    runner, game = transaction.runner, transaction.runner.game
    rule = game.events.get(name)
    runner.may_copy_pins = not transaction.log_exceeds(log.PIN_COPIES_SHARE)
    share = log.RELAYS_SHARE if rule and rule.relay else log.MOVES_SHARE
    if not runner.may_copy_pins and transaction.log_exceeds(share):
        runner.refusal_codes.append("room_bytes")
        runner.refuse([seat.number], game.refusal("room_bytes"), ack)
    else:
        play.handle_event(runner, seat, name, payload, ack)
    transaction.count_event(name, seat)


def _leave(transaction: RoomTransaction, gateway: str, command: Leave) -> None:
    binding = transaction.seats.of_connection(command.connection)
    if binding and binding.seat == command.seat:
        transaction.dirty = True
        if not command.for_good and transaction.seats.is_kept(binding, dropped=command.dropped):
            transaction.seats.disconnect(binding, drained=command.drained)
        else:
            transaction.seats.end(binding)
    transaction.notify(gateway, Done(command.connection, command.number))


def _fetch_log(transaction: RoomTransaction, gateway: str, command: FetchLog) -> None:
    binding = transaction.seats.of_connection(command.connection)
    if binding and binding.seat == command.seat and command.position.number >= binding.since.number:
        transaction.log_requests.append((gateway, command))
    else:
        record = transaction.record
        transaction.notify(gateway, LogPage(command, None, record.log.head, "" if record.version else "room"))


def _take_faults(transaction: RoomTransaction, player: str) -> None:
    for rule, fault in transaction.runner.faults:
        if isinstance(fault, RuleFailed):
            transaction.incidents.append(Incident(fault.cause, rule, player, {"stack": fault.stack}))
        else:
            transaction.incidents.append(Incident("exception", rule, player, describe(fault)))
    transaction.runner.faults.clear()
