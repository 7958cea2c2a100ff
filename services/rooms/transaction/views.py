"""Who is sent a view, and when. No I/O.

At a small table everyone is, after each change. At a large one that would cost the square of its size. So
there a change is shown at once only to those who have just acted or been given a turn, and to the others at
the next of some fixed instants. No action moves those, so a hidden one cannot be told from a delay.
"""

from zlib import crc32

import msgspec

from salas.engine import turns, views
from salas.engine.state import RoomState, View
from services.rooms.transaction.room import RoomTransaction
from shared.messages import encode
from shared.store.records import Unshown

SMALL_TABLE = 12
MS_PER_VIEWER = 8
"""From one of those instants to the next, for each player who is sent views."""

_decode_state = msgspec.msgpack.Decoder(RoomState).decode


def push(transaction: RoomTransaction, has_changed: bool) -> None:
    record, runner, room = transaction.record, transaction.runner, transaction.runner.room
    if not record.unshown and len(room.seats) <= SMALL_TABLE:
        for seat in room.seats if has_changed else ():
            if seat.spectator or seat.player.flags:
                return views.push_to_all(runner)
        return None
    viewers = [s for s in room.seats if views.is_pushed_to(s) and (s.spectator or not s.player.away)]
    players, unshown = sum(not seat.spectator for seat in viewers), record.unshown
    if unshown is None:
        if not has_changed:
            return None
        if players <= SMALL_TABLE or room.phase != runner.initial.phase:
            return views.push_to_all(runner)
        interval = players * MS_PER_VIEWER
        wait = interval - (transaction.now + crc32(runner.code.encode())) % interval
        unshown = record.unshown = Unshown(encode(runner.initial), transaction.now + wait)
    if has_changed and not unshown.compared_at:
        unshown.compared_at = views.earlier_room(runner)[1]
    if room.phase != runner.initial.phase or (transaction.woken and transaction.now >= unshown.due):
        record.unshown = None
    else:
        involved = _involved(transaction)
        viewers = [seat for seat in viewers if seat.number in involved]
    if viewers:
        earlier = _decode_state(unshown.room), unshown.compared_at
        unshown.ahead.update(views.push(runner, viewers, earlier, unshown.ahead))
    return None


def for_pages(transaction: RoomTransaction) -> dict[int, View]:
    """By seat, for the gateways that have missed a view. The log has none."""
    room, head = transaction.runner.room, transaction.record.log.head
    viewed = {binding.seat: binding.viewed for binding in transaction.record.bindings}
    seats, whole = [], set()
    for _, request in transaction.output.log_requests:
        if (seat := room.seat(request.seat)) is None:
            continue
        is_pushed = views.is_pushed_to(seat)
        if (is_pushed and request.is_first) or viewed.get(seat.number, 0) > request.position.number:
            whole.add(seat.number)
        if seat.number in whole or (is_pushed and (request.position != head or transaction.runner.events)):
            seats.append(seat)
    return {
        seat.number: View(parts, seat.number in whole)
        for audience, parts, _ in views.render(transaction.runner, seats)
        for seat in audience
    }


def _involved(transaction: RoomTransaction) -> set[int]:
    runner, output = transaction.runner, transaction.output
    involved = {*output.actors, *(request.seat for _, request in output.log_requests)}
    before, after = runner.initial.turns, runner.room.turns
    if after and after is not before:
        was_active, timers, old = before.active if before else (), runner.room.timers, runner.initial.timers
        given = {
            player
            for player in after.active
            if player not in was_active or timers.get(timer := turns.timer_of(player)) != old.get(timer)
        }
        involved.update(seat.number for seat in runner.room.seats if seat.player.id in given)
    return involved
