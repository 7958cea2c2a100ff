"""How a connection gets a seat, or gets one back. No I/O.

Whoever comes back proves their right to the seat, and `_attach` moves it to their connection:

    proof                                       then
    the seat's secret pid, in a `Resume`        the gateway replays the log from the client's position
    the seat's user, in a `Join`                a fresh view; `salas.engine.attach` chooses the seat
    the number of a `Join` that has seated it   a fresh view

The latest to ask holds the seat. If Redis has lost the position, the gateway rolls its client back, as it
does for one that takes views if the position has been trimmed. A `Join` with no such proof is a newcomer's.
"""

import msgspec

from salas import Refusal
from salas.engine import absence, attach, inputs, play, views
from salas.engine.routing import RESUME, WATCH
from services.rooms.incidents import Incident
from services.rooms.transaction import log, repeats, seats
from services.rooms.transaction.room import RoomTransaction
from shared.messages import OVERTAKEN, TAKEN, ClientEvent, Join, Refused, Resume, Seated, Unseated
from shared.sealing import Sealer
from shared.store import memory
from shared.store.records import LastCommand, SeatBinding
from shared.timing import LATE_MS


class _ResumeOptions(msgspec.Struct, rename="camel"):
    if_away: msgspec.Raw = msgspec.Raw(b"false")


def apply(transaction: RoomTransaction, gateway: str, command: Join | Resume) -> None:
    if isinstance(command, Join) and not play.knows_entry(transaction.runner.game, command.event.name):
        return transaction.output.incidents.append(Incident("unknown", command.event.name))
    last, created = repeats.earlier(transaction, command.connection, command.number), False
    if last is None:
        if transaction.stop_if_full():
            return None
        last = LastCommand(command.number)
        try:
            if isinstance(command, Resume):
                _resume(transaction, gateway, command)
            else:
                created = _join(transaction, gateway, command)
        except Refusal as refusal:
            last.refusal = refusal.code, refusal.message
        # With no room there is nothing to remember it in, so guessing codes creates no keys.
        if transaction.record.bindings:
            repeats.remember(transaction, command.connection, last)
    if not last.refusal and (binding := transaction.binding_of(command.connection)):
        is_sealed = binding.recovery and transaction.runner.game.seals_offsets
        key = transaction.health.offset_key if is_sealed else b""
        seated = Seated(
            command.connection, command.number, binding.seat, binding.since, transaction.now, created, key
        )
        return transaction.notify(gateway, seated)
    code, message = last.refusal or ("seat_lost", transaction.runner.game.texts["seat_lost"])
    return transaction.notify(gateway, Refused(command.connection, command.number, code, message))


def _resume(transaction: RoomTransaction, gateway: str, command: Resume) -> None:
    runner, binding, start = (
        transaction.runner,
        _binding_of_player(transaction, command.player),
        command.position,
    )
    if command.sealed and (place := Sealer(transaction.health.offset_key).open(command.sealed)):
        start = place.position
    if not (
        binding and binding.recovery and (start or (not command.sealed and runner.room.seat(binding.seat)))
    ):
        raise Refusal("", "seat_lost")
    seen = (start or binding.since).number
    if _is_overtaken(binding, command):
        raise Refusal("", OVERTAKEN)
    seat = runner.room.seat(binding.seat)
    needs_log = not (seat and views.is_pushed_to(seat))
    if seen < binding.since.number or (needs_log and seen < transaction.record.log.trimmed):
        raise Refusal("", "seat_lost")
    _attach(transaction, gateway, command, binding)
    transaction.take(inputs.Attach(binding.seat, seen))


def _join(transaction: RoomTransaction, gateway: str, command: Join) -> bool:
    """Returns whether it has opened the room."""
    runner, event, own = transaction.runner, command.event, transaction.binding_of(command.connection)
    transaction.watchdog.sender = (command.connection, command.number)
    runner.may_copy_pins = log.may_copy_pins(transaction, own, spectator=event.name == WATCH)
    if (binding := _held(transaction, command, own)) is None:
        return _admit(transaction, gateway, command)
    if binding is not own:
        if _is_overtaken(binding, command):
            raise runner.game.refusal("unavailable")
        if _is_only_if_away(event) and _is_served(transaction, binding):
            raise Refusal("Another connection holds this seat", "seat_taken")
        if own:
            seats.end(transaction, own)
        seen = max(binding.delivered, binding.since.number)
        binding.player, binding.since = command.player.id, transaction.record.log.head
        binding.recovery = command.recovery
        _attach(transaction, gateway, command, binding)
        transaction.take(inputs.Attach(binding.seat, seen, command.player))
    transaction.take(inputs.WelcomeBack(binding.seat, event.name, event.callback(command.connection)))
    transaction.output.handled.append((runner.game.name, event.name))
    transaction.output.actors.append(binding.seat)
    transaction.player_acted = True
    return False


def _held(transaction: RoomTransaction, command: Join, own: SeatBinding | None) -> SeatBinding | None:
    """The seat that this join takes back."""
    if command.send and (last := repeats.earlier(transaction, *command.send)):
        number = last.owner
    elif command.room != "new" and (
        seat := attach.seat_of_user(
            transaction.runner, command.player, command.event.name, own.seat if own else None
        )
    ):
        number = seat.number
    else:
        return None
    bindings = transaction.record.bindings if transaction.runner.room.seat(number) else ()
    return next((binding for binding in bindings if binding.seat == number), None)


def _attach(transaction: RoomTransaction, gateway: str, command: Join | Resume, binding: SeatBinding) -> None:
    if binding.connection not in ("", command.connection):
        number = repeats.last_number(transaction, binding.connection)
        transaction.notify(
            binding.gateway, Unseated(*transaction.room, binding.connection, number, displaced=True)
        )
    seats.connect(transaction, binding, gateway, command.connection)
    binding.attached = command.issued


def _admit(transaction: RoomTransaction, gateway: str, command: Join) -> bool:
    """Run the game's entry rule. Returns whether the room is new."""
    runner, event, ack = transaction.runner, command.event, command.event.callback(command.connection)
    own = None if event.name == RESUME else _own_binding(transaction, command)
    own_seat = runner.room.seat(own.seat) if own else None
    if (
        own_seat
        and command.room != "new"
        and transaction.take(inputs.Rejoin(own_seat.number, event.name, ack))
    ):
        if event.name in runner.game.entries and absence.RESUME_FLAG in command.player.flags:
            # Nothing else would tell such a client that its entry has led anywhere.
            transaction.take(inputs.Event(own_seat.number, views.EVENT, b"null"))
        return False
    is_new = not runner.room.exists
    if command.room == "new" and not is_new:
        raise Refusal("", TAKEN)
    if not own and event.name != RESUME and any(s.player.id == command.player.id for s in runner.room.seats):
        # Its user holds that seat on another connection now.
        raise runner.game.refusal("unavailable")
    holders = memory.holders(transaction.health.offset_key, command.address, command.player.user)
    if is_new and (code := _why_not_opened(transaction, command, holders)):
        runner.refusal_codes.append(code)
        raise runner.game.refusal(code)

    seats.note_returns(transaction)
    payload = (
        b"null" if event.name == WATCH else event.payload
    )  # No rule reads it, so no journal need hold it.
    seat = transaction.take(inputs.Join(command.player, event.name, payload, ack))
    transaction.count_event(event.name, seat)
    if own:
        seats.end(transaction, own)
    if is_new:
        transaction.record.test, transaction.output.holders = command.test, holders
    binding = seats.add(transaction, seat, recovery=command.recovery)
    seats.connect(transaction, binding, gateway, command.connection)
    if is_new and runner.room.unarrived:
        seats.add_reserved(transaction)
    if command.send:
        repeats.remember(transaction, command.send[0], LastCommand(command.send[1], owner=seat.number))
    return is_new


def _why_not_opened(transaction: RoomTransaction, command: Join, holders: tuple[str, ...]) -> str:
    if command.room == "existing":
        return command.if_missing
    health = transaction.health
    return health.why_no_new_room or ("fair_share" if health.memory.is_heavy(holders) else "")


def _own_binding(transaction: RoomTransaction, command: Join) -> SeatBinding | None:
    """The sender's binding in this room, if it has one. A seat that the player has forgotten is ended."""
    binding = _binding_of_player(transaction, command.player.id)
    if binding is None or binding.connection == command.connection:
        return binding
    # The player has two connections, and one is stale. It is the sender, unless the seat's holder is away
    # and the sender has never held a seat here.
    last = transaction.record.last_commands.get(command.connection)
    if not binding.expires or (last and not last.refusal):
        raise transaction.runner.game.refusal("unavailable")
    seats.end(transaction, binding)
    transaction.take(inputs.CloseIfDone())
    return None


def _binding_of_player(transaction: RoomTransaction, player: str) -> SeatBinding | None:
    return next((binding for binding in transaction.record.bindings if binding.player == player), None)


def _is_overtaken(binding: SeatBinding, command: Join | Resume) -> bool:
    """A request that was held up must not take the seat from the client's next try."""
    return bool(binding.connection) and command.issued < binding.attached


def _is_served(transaction: RoomTransaction, binding: SeatBinding) -> bool:
    return not binding.expires and transaction.health.silence(binding.gateway) <= LATE_MS


def _is_only_if_away(event: ClientEvent) -> bool:
    """A client that comes back by itself must not displace the device that its user has moved to."""
    options = msgspec.json.decode(event.payload, type=_ResumeOptions | None) if event.name == RESUME else None
    return options is not None and bytes(options.if_away) == b"true"
