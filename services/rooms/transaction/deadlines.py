"""When a deadline is put off. No I/O.

A room's clock runs only while Salas serves all its players. So:

1. A deadline counts once each player's gateway has confirmed it, behind all that the player sent before it
   (`confirmed_until`). A player who has dropped is not asked: their clock runs.
2. Time that Salas has lost is added to every deadline, once (`_give_back`). It is known from
   - a command, which says when its player sent it and how late the room's events reached them;
   - a seat's gateway, which has fallen silent or has sent its player away (`begin_wait`, `end_wait`);
   - the heartbeats, which add up the time in which no gateway was served, for rooms that sleep.
3. Someone who has had to reconnect has a grace in which to act. That too is given once for each loss.

Every wait is bounded, since a dead gateway looks just like one that is cut off.
"""

from salas.engine import clock, inputs
from salas.engine.clock import GRACE_MS
from services.rooms.transaction.room import RoomTransaction
from shared.messages import HandleEvents
from shared.store.records import SeatBinding
from shared.timing import GATEWAY_WAIT_MS, LATE_MS

REMEMBERED_SPANS = 4


def confirmed_until(transaction: RoomTransaction) -> int:
    """The time up to which deadlines count. Gateways that have yet to confirm a due one are asked to."""
    runner, now = transaction.runner, transaction.now
    due = [
        at for timer, at in runner.room.timers.items() if at <= now and clock.is_deadline(runner.game, timer)
    ]
    until = now
    for binding in transaction.record.bindings if due else ():
        if not transaction.is_playing(binding):
            continue
        if binding.awaited_until:
            until = min(until, binding.confirmed)
        elif not binding.expires and binding.confirmed < max(due):
            transaction.output.to_confirm[binding.connection] = max(due)
            until = min(until, max(binding.confirmed, now - GATEWAY_WAIT_MS))
    return until


def confirm(transaction: RoomTransaction, binding: SeatBinding, deadline: bytes) -> None:
    if deadline.isdigit():
        binding.confirmed = min(int(deadline[:15]), transaction.now)
        transaction.woken = True


def note_command(transaction: RoomTransaction, binding: SeatBinding, command: HandleEvents) -> None:
    has_waited = command.sent and transaction.now - command.sent > LATE_MS
    if (has_waited or command.late) and transaction.is_playing(binding):
        if command.late:
            _give_back(transaction, *command.late)
        if has_waited:
            _give_back(transaction, command.sent, transaction.now)


def begin_wait(binding: SeatBinding, since: int, until: int) -> None:
    """Salas has lost this player. Their seat, and every deadline, waits for them."""
    binding.awaited_since = binding.awaited_since or since
    binding.awaited_until = min(binding.awaited_until or until, until)


def end_wait(transaction: RoomTransaction, binding: SeatBinding, *, is_back: bool) -> None:
    """Also for a player who is back before the room had noticed that their gateway was gone."""
    now, since = transaction.now, binding.awaited_since
    if binding.connection and not binding.expires and transaction.health.silence(binding.gateway) > LATE_MS:
        since = now - transaction.health.silence(binding.gateway)
    if since and transaction.is_playing(binding):
        _give_back(transaction, since, now, with_grace=is_back)
    binding.awaited_since = binding.awaited_until = 0


def note_waits(transaction: RoomTransaction) -> None:
    """Before a player's event, or a timer that it starts would gain the earlier part of a wait."""
    for binding in transaction.record.bindings:
        if binding.awaited_since and transaction.is_playing(binding):
            _give_back(transaction, binding.awaited_since, transaction.now)


def note_outages(transaction: RoomTransaction) -> None:
    """Nobody could come back in an outage either, so it also puts off all else that the room waits for."""
    record, health = transaction.record, transaction.health
    lost, record.downtime = health.downtime - record.downtime, health.downtime
    if lost <= 0 or not record.bindings:
        return
    grace = health.back_at + GRACE_MS
    someone_is_away = any(binding.expires and transaction.is_playing(binding) for binding in record.bindings)
    _give_back(transaction, health.back_at - lost, health.back_at, with_grace=someone_is_away)
    for binding in record.bindings:
        binding.expires = binding.expires and max(binding.expires + lost, grace)
        binding.awaited_until = binding.awaited_until and binding.awaited_until + lost
    for entry in record.last_commands.values():
        entry.expires += lost
    record.idle_at, record.acted_at = record.idle_at + lost, record.acted_at + lost
    record.unknown_since = record.unknown_since and record.unknown_since + lost
    record.log.checkpoints = [(at + lost, number, size) for at, number, size in record.log.checkpoints]


def _give_back(transaction: RoomTransaction, since: int, until: int, *, with_grace: bool = False) -> None:
    """Several players may report the same span, so the room remembers the latest that it has given back."""
    record, lost, others = transaction.record, until - since, []
    first, last = since, until
    for start, end in record.given_back:
        if start <= until and since <= end:
            lost -= min(end, until) - max(start, since)
            first, last = min(first, start), max(last, end)
        else:
            others.append((start, end))
    record.given_back = (*others, (first, last))[-REMEMBERED_SPANS:]
    not_before = 0
    if with_grace and record.grace_at <= since:
        # For those who come back later from the same loss, the time given back moves this grace on.
        record.grace_at, not_before = until, until + GRACE_MS
    if lost > 0 or not_before:
        transaction.take(inputs.PutOff(lost, not_before))
        transaction.output.lost_ms += lost
