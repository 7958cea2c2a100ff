"""What each command does to a room. No I/O.

Gateways resend a command until it is answered, so any of them may be a repeat. Invariants:
- A numbered command takes effect only if its number is past the last that the room has of its connection.
  For events that check is in `_handle_events`, and for a join or a resume in `joins._answer_if_repeat`.
- A repeat gets the same answer, and every gateway is told where the log stands, so that it can catch up.
"""

from salas.engine import play
from services.rooms import joins, log
from services.rooms.transaction import RoomTransaction
from shared.messages import (
    ClientEvent,
    Close,
    Command,
    Done,
    FetchLog,
    HandleEvents,
    Join,
    Leave,
    LogPage,
    Notice,
    Refused,
    Resume,
    Unseated,
    Wake,
)
from shared.store.records import SeatBinding, UnknownFormat

IDLE_DEADLINES = 11
"""A room is not idle before its longest running timer could have run out this many times."""

RoomCommands = list[tuple[str, Command]]
"""Commands for one room, each with the gateway that sent it."""


def apply(transaction: RoomTransaction, commands: RoomCommands) -> None:
    """Raises UnknownFormat for a command that only a newer release can run."""
    runner = transaction.runner
    for gateway, command in commands:
        match command:
            case HandleEvents():
                _handle_events(transaction, gateway, command)
            case Wake():
                _wake(transaction)
            case Join():
                joins.join(transaction, gateway, command)
            case Resume():
                joins.resume(transaction, gateway, command)
            case Leave():
                _leave(transaction, gateway, command)
            case FetchLog():
                _fetch_log(transaction, gateway, command)
            case Close():
                transaction.dirty = True
                runner.close("room_closed")
        runner.close_if_empty()
        if runner.faults:
            sender = transaction.seats.of_connection(getattr(command, "connection", "-"))
            _take_faults(transaction, sender.player if sender else "")
    play.finish(runner)
    if runner.faults:
        _take_faults(transaction, "")
    transaction.record.state = runner.room
    _postpone_idleness(transaction)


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

    for number, event in enumerate(command.events, start=command.number - len(command.events) + 1):
        if number <= binding.last_command:
            continue  # A repeat.
        if transaction.is_full:
            return None
        if not _handle_event(transaction, binding, event):
            answer = Refused(command.connection, command.number, "room_bytes", "")
        binding.last_command, transaction.dirty = number, True
    return transaction.notify(gateway, answer)


def _handle_event(transaction: RoomTransaction, binding: SeatBinding, event: ClientEvent) -> bool:
    """Returns False for a spectator who must be refused outside the log, which they would otherwise fill."""
    runner, game = transaction.runner, transaction.runner.game
    rule = game.events.get(event.name)
    if rule is None and not play.knows_event(game, event.name):
        raise UnknownFormat
    if (seat := runner.room.seat(binding.seat)) is None:
        return True
    if seat.spectator and transaction.log_exceeds(log.SPECTATORS_SHARE):
        return False
    ack = None if event.ack is None else (binding.connection, event.ack)
    runner.may_copy_pins = not transaction.log_exceeds(log.PIN_COPIES_SHARE)
    share = log.RELAYS_SHARE if rule and rule.relay else log.MOVES_SHARE
    if not runner.may_copy_pins and transaction.log_exceeds(share):
        runner.refusal_codes.append("room_bytes")
        runner.refuse([seat.number], game.refusal("room_bytes"), ack)
    else:
        play.handle_event(runner, seat, event.name, event.payload, ack)
    transaction.count_event(event.name, seat)
    return True


def _leave(transaction: RoomTransaction, gateway: str, command: Leave) -> None:
    binding = transaction.seats.of_connection(command.connection)
    if binding and binding.seat == command.seat:
        transaction.dirty = True
        if command.dropped and binding.recovery:
            transaction.seats.disconnect(binding)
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


def _wake(transaction: RoomTransaction) -> None:
    runner = transaction.runner
    if not all(play.knows_timer(runner.game, timer) for timer in runner.room.timers):
        raise UnknownFormat
    transaction.woken = transaction.dirty = True
    runner.may_copy_pins = not transaction.log_exceeds(log.PIN_COPIES_SHARE)
    transaction.seats.sweep()
    grace_until = transaction.seats.grace_until()
    runner.close_if_empty()
    transaction.lateness += play.fire_timers(runner, grace_until)
    is_idle = not transaction.player_acted and transaction.now >= max(transaction.record.idle_at, grace_until)
    if is_idle and runner.room.exists:
        runner.refusal_codes.append("room_idle")
        runner.close("room_idle")


def _postpone_idleness(transaction: RoomTransaction) -> None:
    record, now = transaction.record, transaction.now
    if transaction.player_acted:
        record.acted_at, record.idle_at = now, now + transaction.policy.idle_ms
    if timers := record.state.timers:
        record.idle_at = max(record.idle_at, record.acted_at + IDLE_DEADLINES * (max(timers.values()) - now))


def _take_faults(transaction: RoomTransaction, player: str) -> None:
    transaction.faults += [(player, fault) for fault in transaction.runner.faults]
    transaction.runner.faults.clear()
