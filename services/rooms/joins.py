"""The two commands that give a connection a seat: Join and Resume. No I/O.

If a gateway dies after its Join is committed, the seat is bound to a connection that no longer exists. A
client with recovery was told the room beforehand (see `gateway/flows/join.py`), and resumes the seat.
Otherwise `Seats.sweep` ends it, once the gateway has been silent for long enough.
"""

from salas import Refusal
from salas.engine import play
from salas.engine.routing import WATCH
from services.rooms import log
from services.rooms.incidents import Incident
from services.rooms.seats import SeatState, state_of
from services.rooms.transaction import RoomTransaction
from shared.messages import OVERTAKEN, TAKEN, Join, Refused, Resume, Seated, Unseated
from shared.store.records import SeatBinding


def join(transaction: RoomTransaction, gateway: str, command: Join) -> None:
    if not play.knows_entry(transaction.runner.game, command.event.name):
        transaction.incidents.append(Incident("unknown", command.event.name))
        return
    if _answer_if_repeat(transaction, gateway, command) or transaction.stop_if_full():
        return
    transaction.watchdog.sender = (command.connection, command.number)
    try:
        binding, created = _admit(transaction, command)
    except Refusal as refusal:
        # With no room there is nothing to remember it in, so guessing codes creates no keys.
        if transaction.runner.room.exists:
            transaction.seats.remember(command.connection, command.number, (refusal.code, refusal.message))
            transaction.dirty = True
        transaction.notify(gateway, _refused(command, refusal.code, refusal.message))
    else:
        _take_seat(transaction, gateway, command, binding, created=created)


def resume(transaction: RoomTransaction, gateway: str, command: Resume) -> None:
    if _answer_if_repeat(transaction, gateway, command):
        return
    binding = transaction.seats.of_player(command.player)
    if binding and binding.connection and command.issued < binding.resumed:
        transaction.notify(gateway, _refused(command, OVERTAKEN))
    elif binding and _can_replay(transaction, binding, command):
        binding.resumed = command.issued
        _take_seat(transaction, gateway, command, binding)
        transaction.runner.resume(binding.seat, seen=(command.position or binding.since).number)
    else:
        transaction.notify(gateway, _refused(command, "seat_lost"))


def _answer_if_repeat(transaction: RoomTransaction, gateway: str, command: Join | Resume) -> bool:
    binding = transaction.seats.of_connection(command.connection)
    entry = transaction.record.dedup.get(command.connection)
    if entry and command.number <= entry.last_command:
        refusal = entry.refusal or ("seat_lost", transaction.runner.game.texts["seat_lost"])
        transaction.notify(gateway, _refused(command, *refusal))
    elif binding and command.number <= binding.last_command:
        transaction.notify(gateway, _seated(command, binding))
    else:
        return False
    return True


def _admit(transaction: RoomTransaction, command: Join) -> tuple[SeatBinding, bool]:
    """Run the game's entry rule. Returns the binding, and whether the room is new. Raises a Refusal."""
    runner, record, event = transaction.runner, transaction.record, command.event
    ack = None if event.ack is None else (command.connection, event.ack)
    runner.may_copy_pins = not transaction.log_exceeds(log.PIN_COPIES_SHARE)

    own = _own_binding(transaction, command)
    own_seat = runner.room.seat(own.seat) if own else None
    if own and own_seat and command.room != "new" and play.rejoin(runner, own_seat, event.name, ack):
        return own, False

    is_new = not runner.room.exists
    _check_admission(transaction, command, is_new)
    seat = play.join(runner, command.player, event.name, event.payload, ack)
    transaction.count_event(event.name, seat)
    if own:
        transaction.seats.end(own)
    if is_new:
        record.test = command.test
    binding = SeatBinding(seat.number, command.player.id, "", "", 0, record.log.head, command.recovery)
    record.bindings.append(binding)
    return binding, is_new


def _own_binding(transaction: RoomTransaction, command: Join) -> SeatBinding | None:
    """The sender's binding in this room, if it has one. A seat that the player has forgotten is ended."""
    binding = transaction.seats.of_player(command.player.id)
    if binding is None or binding.connection == command.connection:
        return binding
    # The player has two connections, and one is stale. It is the sender, unless the seat's holder is away
    # and the sender has never held a seat here.
    entry = transaction.record.dedup.get(command.connection)
    if state_of(binding) is SeatState.CONNECTED or (entry and not entry.refusal):
        raise transaction.runner.game.refusal("unavailable")
    transaction.seats.end(binding)
    transaction.runner.close_if_empty()
    transaction.dirty = True
    return None


def _check_admission(transaction: RoomTransaction, command: Join, is_new: bool) -> None:
    if command.room == "new" and not is_new:
        raise Refusal("", TAKEN)
    if is_new and command.room == "existing":
        code = command.if_missing
    elif is_new and transaction.health.maintenance:
        code = "maintenance"
    elif is_new and transaction.health.short_of_memory:
        code = "overloaded"
    elif transaction.log_exceeds(log.SPECTATORS_SHARE if command.event.name == WATCH else log.JOINS_SHARE):
        code = "room_bytes"
    else:
        return
    transaction.runner.refusal_codes.append(code)
    raise transaction.runner.game.refusal(code)


def _can_replay(transaction: RoomTransaction, binding: SeatBinding, command: Resume) -> bool:
    if not binding.recovery or not (command.position or transaction.runner.room.seat(binding.seat)):
        return False
    extent, start = transaction.record.log, command.position or binding.since
    if start.number > extent.head.number:
        return transaction.health.lost_writes_recently
    return max(binding.since.number, extent.trimmed) <= start.number


def _take_seat(
    transaction: RoomTransaction,
    gateway: str,
    command: Join | Resume,
    binding: SeatBinding,
    *,
    created: bool = False,
) -> None:
    if binding.connection not in ("", command.connection):
        displaced = Unseated(*transaction.room, binding.connection, binding.last_command, displaced=True)
        transaction.notify(binding.gateway, displaced)
    transaction.seats.connect(binding, gateway, command.connection, command.number)
    transaction.dirty = True
    transaction.notify(gateway, _seated(command, binding, created))


def _seated(command: Join | Resume, binding: SeatBinding, created: bool = False) -> Seated:
    return Seated(command.connection, command.number, binding.seat, binding.since, created)


def _refused(command: Join | Resume, code: str, message: str = "") -> Refused:
    return Refused(command.connection, command.number, code, message)
