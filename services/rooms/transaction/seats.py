"""Which connection holds which seat, and for how long one that has none is kept. No I/O.

A seat's state is not stored. It follows from two fields of its binding:

    state         connection  expires  meaning
    connected     set         0        A live gateway holds the player's connection.
    unreachable   set         set      That gateway has gone silent. It may only be frozen or cut off.
    disconnected  empty       set      The player has dropped or has yet to come, and may resume.

Invariants:
- A player has at most one binding in a room, and so has a connection.
- The rules see a player as away in exactly the states that have `expires`.
- A player whom Salas has lost is waited for (see `deadlines`) before their away time begins.
"""

from salas.engine import absence, inputs
from salas.engine.clock import GRACE_MS
from salas.engine.state import Seat
from services.rooms.transaction import deadlines, repeats
from services.rooms.transaction.room import RoomTransaction
from shared.store.records import SeatBinding
from shared.timing import SILENT_MS, gateway_wait_ms

CHANGES_PER_SWEEP = 500
"""The seats of thousands of spectators end over several wakes, each well within a rule's budget."""


def add(transaction: RoomTransaction, seat: Seat, *, recovery: bool) -> SeatBinding:
    """A reserved seat begins as disconnected. Any other is connected next."""
    binding = SeatBinding(seat.number, seat.player.id, transaction.record.log.head, recovery)
    if seat.player.away:
        binding.expires = transaction.now + max(_away_time(transaction, binding), absence.RESERVATION_MS)
    transaction.record.bindings.append(binding)
    return binding


def add_reserved(transaction: RoomTransaction) -> None:
    """For a room that has just opened."""
    room = transaction.runner.room
    for seat in room.seats:
        if seat.player.id in room.unarrived:
            add(transaction, seat, recovery=False)


def connect(transaction: RoomTransaction, binding: SeatBinding, gateway: str, connection: str) -> None:
    """Give the seat to this connection, in place of any other. The caller tells the rules."""
    deadlines.end_wait(transaction, binding, is_back=True)
    _release(transaction, binding)
    binding.gateway, binding.connection, binding.expires = gateway, connection, 0


def mark_reachable(transaction: RoomTransaction, binding: SeatBinding) -> None:
    """Its gateway was silent, and has been heard again."""
    connect(transaction, binding, binding.gateway, binding.connection)
    transaction.take(inputs.SetAway(binding.seat, False))


def disconnect(transaction: RoomTransaction, binding: SeatBinding, *, dropped: bool, sent_away: bool) -> None:
    """The connection has ended. So does the seat, unless its player can come back to it."""
    runner, now = transaction.runner, transaction.now
    is_kept = absence.is_kept_for_user(runner.game, runner.room.seat(binding.seat))
    if not (_away_time(transaction, binding) if dropped else is_kept):
        return end(transaction, binding)
    _release(transaction, binding)
    if sent_away or binding.awaited_until:
        deadlines.begin_wait(binding, now, now + GRACE_MS)
    return _start_absence(transaction, binding)


def end(transaction: RoomTransaction, binding: SeatBinding) -> None:
    if binding.awaited_until:
        deadlines.end_wait(transaction, binding, is_back=False)
    _release(transaction, binding)
    transaction.record.bindings.remove(binding)
    transaction.take(inputs.Leave(binding.seat))


def sweep(transaction: RoomTransaction) -> None:
    """Follow gateways' deaths and returns, and end what has expired."""
    changes = 0
    for binding in list(transaction.record.bindings):
        changes += _follow(transaction, binding)
        if changes == CHANGES_PER_SWEEP:
            break


def note_returns(transaction: RoomTransaction) -> None:
    """A newcomer may be the first sign of a gateway that was silent, and must not find its players away."""
    for binding in transaction.record.bindings:
        if _is_heard_again(transaction, binding):
            mark_reachable(transaction, binding)


def shorten_needless_waits(transaction: RoomTransaction) -> None:
    """A binding whose seat the game has ended waits only as long as a replay could tell its player."""
    away_ms = transaction.policy.away_ms
    latest = transaction.now + gateway_wait_ms(away_ms) + away_ms
    for binding in transaction.record.bindings:
        if binding.expires > latest and not transaction.runner.room.seat(binding.seat):
            binding.expires = latest


def _follow(transaction: RoomTransaction, binding: SeatBinding) -> bool:
    """Returns whether anything has changed."""
    health, now = transaction.health, transaction.now
    silence = health.silence(binding.gateway)
    if not binding.expires:
        # After an outage, every gateway has the usual time in which to be heard.
        if silence < SILENT_MS or health.now < health.back_at + SILENT_MS:
            return False
        deadlines.begin_wait(binding, now - silence, now + gateway_wait_ms(transaction.policy.away_ms))
        _start_absence(transaction, binding)
    elif _is_heard_again(transaction, binding):
        mark_reachable(transaction, binding)
    elif 0 < binding.awaited_until <= now:
        deadlines.end_wait(transaction, binding, is_back=False)
    elif binding.expires <= now:
        _expire(transaction, binding)
    elif binding.connection and binding.expires - _away_time(transaction, binding) + absence.GUEST_MS <= now:
        # A seat may be kept for weeks, and its room should not look for a dead gateway all that time.
        _release(transaction, binding)
    else:
        return False
    return True


def _is_heard_again(transaction: RoomTransaction, binding: SeatBinding) -> bool:
    is_unreachable = bool(binding.expires and binding.connection)
    return is_unreachable and transaction.health.silence(binding.gateway) < SILENT_MS


def _release(transaction: RoomTransaction, binding: SeatBinding) -> None:
    connection, binding.connection = binding.connection, ""
    repeats.renew(transaction, connection)


def _start_absence(transaction: RoomTransaction, binding: SeatBinding) -> None:
    expires = max(transaction.now, binding.awaited_until) + _away_time(transaction, binding)
    binding.expires = min(binding.expires or expires, expires)
    transaction.take(inputs.SetAway(binding.seat, True))


def _expire(transaction: RoomTransaction, binding: SeatBinding) -> None:
    if binding.recovery or not binding.connection or not transaction.runner.room.seat(binding.seat):
        end(transaction, binding)
    else:
        # The binding stays a while, to tell this client why if its gateway comes back.
        transaction.take(inputs.Leave(binding.seat, "seat_lost"))
        binding.expires = transaction.now + transaction.policy.away_ms


def _away_time(transaction: RoomTransaction, binding: SeatBinding) -> int:
    """Zero for a client that has no way to come back."""
    runner = transaction.runner
    seat = runner.room.seat(binding.seat)
    if binding.recovery or (seat and seat.resumable) or absence.is_kept_for_user(runner.game, seat):
        return absence.away_ms(runner.game, runner.config, runner.room, seat, transaction.policy.away_ms)
    return 0
