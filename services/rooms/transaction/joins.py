"""The two commands that give a connection a seat: Join and Resume. No I/O.

A Resume recovers a connection by its secret, and replays what it missed. A Join seats a newcomer, or gives a
user their own seat back with a fresh view.

If a gateway dies after its Join is committed, the seat is bound to a connection that no longer exists. A
client with recovery was told the room beforehand (see `gateway/connection/flows/join.py`), and resumes the seat.
Otherwise `Seats.sweep` ends it, once the gateway has been silent for long enough.
"""

import msgspec
from msgspec.structs import replace

from salas import Refusal
from salas.engine import absence, play, views
from salas.engine.routing import RESUME, WATCH
from services.rooms.incidents import Incident
from services.rooms.transaction import log
from services.rooms.transaction.room import RoomTransaction
from services.rooms.transaction.seats import SeatState, state_of
from shared.messages import OVERTAKEN, TAKEN, ClientEvent, Join, Refused, Resume, Seated, Unseated
from shared.sealing import Sealer
from shared.store.records import SeatBinding


class _ResumeOptions(msgspec.Struct, rename="camel"):
    if_away: msgspec.Raw = msgspec.Raw(b"false")


def join(transaction: RoomTransaction, gateway: str, command: Join) -> None:
    if not play.knows_entry(transaction.runner.game, command.event.name):
        transaction.incidents.append(Incident("unknown", command.event.name))
        return
    if _answer_if_repeat(transaction, gateway, command) or transaction.stop_if_full():
        return
    transaction.watchdog.sender = (command.connection, command.number)
    try:
        if held := _held_by_user(transaction, command):
            _take_back(transaction, gateway, command, held)
        else:
            binding, created = _admit(transaction, command)
            _take_seat(transaction, gateway, command, binding, created=created)
    except Refusal as refusal:
        # With no room there is nothing to remember it in, so guessing codes creates no keys.
        if transaction.runner.room.exists:
            transaction.seats.remember(command.connection, command.number, (refusal.code, refusal.message))
            transaction.dirty = True
        transaction.notify(gateway, _refused(command, refusal.code, refusal.message))


def resume(transaction: RoomTransaction, gateway: str, command: Resume) -> None:
    if _answer_if_repeat(transaction, gateway, command):
        return
    if command.sealed and (place := Sealer(transaction.health.offset_key).open(command.sealed)):
        command = replace(command, position=place.position, sealed=b"")
    binding = None if command.sealed else transaction.seats.of_player(command.player)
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
        transaction.notify(gateway, _seated(transaction, command, binding))
    else:
        return False
    return True


def _held_by_user(transaction: RoomTransaction, command: Join) -> SeatBinding | None:
    """The seat that this join takes back.

    It is any of the user's for `salas:resume`, and for a client with the `resume` flag that comes to play.
    For others it is one that is kept for them.
    """
    if command.room == "new" or command.event.name == play.MATCHED:
        return None
    seats = transaction.seats
    held = [
        b for s in transaction.runner.room.seats_of(command.player.user) if (b := seats.of_seat(s.number))
    ]
    held.sort(key=lambda binding: (binding.connection != command.connection, not binding.expires))
    if not held or command.event.name == RESUME:
        return next(iter(held), None)
    follows_user = command.event.name != WATCH and absence.RESUME_FLAG in command.player.flags
    if follows_user and held[0].connection != command.connection:
        return held[0]
    is_kept = held[0].resumable or seats.is_kept(held[0], dropped=False)
    return held[0] if is_kept and held[0].expires else None


def _take_back(transaction: RoomTransaction, gateway: str, command: Join, binding: SeatBinding) -> None:
    """Raises a Refusal."""
    runner, event, is_new_client = transaction.runner, command.event, binding.connection != command.connection
    if is_new_client and binding.connection and command.issued < binding.resumed:
        raise runner.game.refusal("unavailable")
    if is_new_client and not binding.expires and _is_only_if_away(event):
        raise Refusal("Another connection holds this seat", "seat_taken")
    if transaction.log_exceeds(log.MOVES_SHARE):
        raise runner.game.refusal("room_bytes")
    seen = max(binding.delivered, binding.since.number)
    if is_new_client:
        if other := transaction.seats.of_connection(command.connection):
            transaction.seats.end(other)
        binding.player, binding.since = command.player.id, transaction.record.log.head
        binding.recovery, binding.resumed = command.recovery, command.issued
        runner.change_client(binding.seat, command.player)
    binding.resumable = True
    runner.may_copy_pins = not transaction.log_exceeds(log.PIN_COPIES_SHARE)
    _take_seat(transaction, gateway, command, binding)
    if is_new_client:
        runner.resume(binding.seat, seen)
    play.welcome_back(
        runner, binding.seat, event.name, None if event.ack is None else (command.connection, event.ack)
    )
    transaction.handled.append(event.name)
    transaction.player_acted = True


def _is_only_if_away(event: ClientEvent) -> bool:
    """A client that comes back by itself must not displace the device that its user has moved to."""
    options = msgspec.json.decode(event.payload, type=_ResumeOptions | None) if event.name == RESUME else None
    return options is not None and bytes(options.if_away) == b"true"


def _admit(transaction: RoomTransaction, command: Join) -> tuple[SeatBinding, bool]:
    """Run the game's entry rule. Returns the binding, and whether the room is new. Raises a Refusal."""
    runner, record, event = transaction.runner, transaction.record, command.event
    ack = None if event.ack is None else (command.connection, event.ack)
    runner.may_copy_pins = not transaction.log_exceeds(log.PIN_COPIES_SHARE)

    own = None if event.name == RESUME else _own_binding(transaction, command)
    own_seat = runner.room.seat(own.seat) if own else None
    if own and own_seat and command.room != "new" and play.rejoin(runner, own_seat, event.name, ack):
        if event.name in runner.game.entries and absence.RESUME_FLAG in command.player.flags:
            # Nothing else would tell such a client that its entry has led anywhere.
            play.handle_event(runner, own_seat, views.EVENT, b"null", None)
        return own, False

    if not own and event.name != RESUME and any(s.player.id == command.player.id for s in runner.room.seats):
        # Its user holds that seat on another connection now.
        raise runner.game.refusal("unavailable")
    is_new = not runner.room.exists
    _check_admission(transaction, command, is_new)
    seat = play.join(runner, command.player, event.name, event.payload, ack)
    transaction.count_event(event.name, seat)
    if own:
        transaction.seats.end(own)
    if is_new:
        record.test = command.test
    binding = SeatBinding(seat.number, command.player.id, "", "", 0, record.log.head, command.recovery)
    binding.resumable = bool(command.player.user) and absence.RESUME_FLAG in command.player.flags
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
    elif is_new and transaction.health.why_no_new_room:
        code = transaction.health.why_no_new_room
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
    transaction.notify(gateway, _seated(transaction, command, binding, created))


def _seated(
    transaction: RoomTransaction, command: Join | Resume, binding: SeatBinding, created: bool = False
) -> Seated:
    is_sealed = (
        binding.recovery and transaction.runner.game.seals_offsets and transaction.policy.seals_offsets
    )
    # The gateway needs the key to open the offset that it was given, even if it is not to seal any more.
    key = transaction.health.offset_key if is_sealed or isinstance(command, Resume) else b""
    return Seated(command.connection, command.number, binding.seat, binding.since, created, key, is_sealed)


def _refused(command: Join | Resume, code: str, message: str = "") -> Refused:
    return Refused(command.connection, command.number, code, message)
