"""What each command does to a room. No I/O.

Gateways resend a command until it is answered, so any of them may be one of the `repeats`. Every gateway is
told where the log stands even then, so that it can catch up.
"""

from functools import partial

from salas.engine import inputs, play
from salas.engine.state import Callback, Seat
from salas.engine.views import EVENT as VIEW
from services.rooms.incidents import Incident
from services.rooms.transaction import (
    attach,
    backend,
    deadlines,
    faults,
    log,
    quarantine,
    repeats,
    seats,
    sends,
    views,
    wakes,
)
from services.rooms.transaction.room import RoomTransaction
from shared.messages import (
    CONFIRM,
    SEND,
    ClientEvent,
    Close,
    CloseRoom,
    Command,
    Decline,
    Done,
    FetchLog,
    HandleEvents,
    HandleServerEvent,
    Join,
    Leave,
    LogPage,
    OpenRoom,
    OperatorCommand,
    ReadRoom,
    Refused,
    Release,
    Resume,
    Settled,
    TaskDone,
    Unseated,
    Wake,
)
from shared.store.records import SeatBinding

RoomCommands = list[tuple[str, Command]]
"""Commands for one room, each with the gateway that sent it."""


def apply(transaction: RoomTransaction, commands: RoomCommands) -> None:
    runner = transaction.runner
    if transaction.record.downtime != transaction.health.downtime:
        deadlines.note_outages(transaction)
    # A room is closed before any of its other rules can run, since they may be why it is closed.
    for gateway, command in commands:
        if type(command) is Close and command.is_for(runner.room):
            _list_action(transaction, command)
            transaction.take(inputs.Close("room_closed", "operator"))
        elif type(command) is CloseRoom:
            backend.close(transaction, gateway, command)
    if not runner.game.is_known and runner.room.exists:
        wakes.wait_for_game(transaction)
        return

    for gateway, command in commands if len(commands) == 1 else _players_first(transaction, commands):
        match command:
            case HandleEvents():
                _handle_events(transaction, gateway, command)
            case Wake():
                transaction.woken = True
            case Join() | Resume():
                attach.apply(transaction, gateway, command)
            case Leave():
                _leave(transaction, gateway, command)
            case FetchLog():
                _fetch_log(transaction, gateway, command)
            case OpenRoom() | HandleServerEvent() | ReadRoom() | Decline():
                backend.apply(transaction, gateway, command)
            case TaskDone() | Settled() if not transaction.stop_if_full():
                _take_outcome(transaction, command)
            case Release() if command.is_for(runner.room):
                _list_action(transaction, command)
                quarantine.forget_failures(transaction)
        transaction.watchdog.sender = None
        if runner.closes or runner.room.seats is not runner.initial.seats:
            transaction.take(inputs.CloseIfDone())
        if runner.faults:
            sender = transaction.binding_of(getattr(command, "connection", "-"))
            faults.take(transaction, sender, command.player.user if type(command) is Join else "")
    if transaction.woken and not transaction.output.unfinished:
        wakes.wake(transaction)
    transaction.take(inputs.Finish())
    has_id = runner.results and transaction.is_recorded
    views.push(transaction, play.finish(runner, transaction.match_id if has_id else None))
    if transaction.output.log_requests:
        transaction.output.page_views = views.for_pages(transaction)
    if transaction.output.answers:
        sends.add_answers(transaction)
    if runner.faults:
        faults.take(transaction, None)
    quarantine.charge_room(transaction)
    wakes.postpone_idleness(transaction)


def _players_first(transaction: RoomTransaction, commands: RoomCommands) -> RoomCommands:
    """A transaction may not reach them all, and however much spectators ask, no move must wait for that."""
    seats = {seat.number for seat in transaction.runner.room.seats if seat.spectator}
    if not seats:
        return commands
    watching = {binding.connection for binding in transaction.record.bindings if binding.seat in seats}
    return sorted(commands, key=lambda each: type(each[1]) is HandleEvents and each[1].connection in watching)


def _list_action(transaction: RoomTransaction, command: OperatorCommand) -> None:
    if command.action:
        transaction.output.actions.append(command.action)


def _take_outcome(transaction: RoomTransaction, command: TaskDone | Settled) -> None:
    if isinstance(command, TaskDone):
        transaction.output.trace = command.trace or transaction.output.trace
        transaction.take(inputs.TaskOutcome(command.id, command.result, command.error))
    else:
        transaction.take(inputs.Settlement(command.escrow, command.last, command.accepted, command.is_void))


def _handle_events(transaction: RoomTransaction, gateway: str, command: HandleEvents) -> None:
    connection, watchdog, is_refused = command.connection, transaction.watchdog, False
    if (binding := transaction.binding_of(connection)) is None:
        gone = not transaction.record.version
        transaction.notify(gateway, Unseated(*transaction.room, connection, command.number, gone=gone))
        return transaction.notify(gateway, Done(connection, command.number))
    if binding.expires:
        seats.mark_reachable(transaction, binding)
    if command.trace:
        transaction.output.trace = command.trace
    if binding.delivered < command.delivered <= transaction.record.log.head.number:
        binding.delivered = command.delivered

    number = command.number - len(command.events)
    for event in command.events:
        if repeats.earlier(transaction, connection, number := number + 1):
            continue
        if transaction.stop_if_full():
            return None
        if event.name not in (SEND, CONFIRM) and not play.knows_event(transaction.runner.game, event.name):
            # The gateway has newer rules, and its resend will find a worker that has them too.
            return transaction.output.incidents.append(Incident("unknown", event.name))
        if event is command.events[0]:
            deadlines.note_command(transaction, binding, command)
        watchdog.sender = (connection, number)
        is_refused |= not _handle_event(transaction, binding, event)
        repeats.advance(transaction, connection, number)
        if watchdog.is_sender_at_fault():
            quarantine.charge_sender(transaction, binding)
    if is_refused:
        return transaction.notify(gateway, Refused(connection, command.number, "room_bytes", ""))
    done = transaction.output.done
    if connection not in done or done[connection][1] < command.number:
        done[connection] = gateway, command.number
    return None


def _handle_event(transaction: RoomTransaction, binding: SeatBinding, event: ClientEvent) -> bool:
    """Returns False for a spectator who must be refused outside the log, which they would otherwise fill."""
    if (seat := transaction.runner.room.seat(binding.seat)) is None:
        return True
    if seat.spectator and event.name != VIEW and transaction.log_exceeds(log.SPECTATORS_SHARE):
        return False
    ack = event.callback(binding.connection)
    if event.name == CONFIRM:
        deadlines.confirm(transaction, binding, event.payload)
    elif event.name == SEND:
        sends.handle(transaction, seat, event.payload, ack, partial(_run_event, transaction, binding, seat))
    else:
        _run_event(transaction, binding, seat, event.name, event.payload, ack)
    return True


def _run_event(
    transaction: RoomTransaction,
    binding: SeatBinding,
    seat: Seat,
    name: str,
    payload: bytes,
    ack: Callback | None,
) -> None:
    runner = transaction.runner
    deadlines.note_waits(transaction)
    if name == VIEW:
        transaction.watchdog.sender = None  # Whoever asks for a view that fails has not caused that.
    if runner.room.pinned_bytes:
        runner.may_copy_pins = log.may_copy_pins(transaction, binding, spectator=seat.spectator)
    transaction.take(inputs.Event(seat.number, name, payload, ack))
    transaction.count_event(name, seat)


def _leave(transaction: RoomTransaction, gateway: str, command: Leave) -> None:
    binding = transaction.binding_of(command.connection)
    is_repeat = command.number and repeats.earlier(transaction, command.connection, command.number)
    if binding and binding.seat == command.seat and not is_repeat:
        if command.for_good:
            seats.end(transaction, binding)
        else:
            seats.disconnect(transaction, binding, dropped=command.dropped, sent_away=command.sent_away)
    transaction.notify(gateway, Done(command.connection, command.number))


def _fetch_log(transaction: RoomTransaction, gateway: str, command: FetchLog) -> None:
    binding = transaction.binding_of(command.connection)
    if binding and binding.seat == command.seat and command.position.number >= binding.since.number:
        transaction.output.log_requests.append((gateway, command))
    else:
        record = transaction.record
        transaction.notify(gateway, LogPage(command, None, record.log.head, "" if record.version else "room"))
