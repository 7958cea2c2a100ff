"""What time does to a room: its timers fire, absent players' seats end, and an idle room closes. No I/O.

During a rolling deploy, a game or a timer that this worker does not know may be known to a newer one, so the
room is woken again each second. If no such worker turns up, the deploy has removed it, and it is given up.
"""

from salas.engine import inputs, play
from services.rooms.incidents import Incident
from services.rooms.transaction import deadlines, repeats, seats
from services.rooms.transaction.room import RoomTransaction
from shared.timing import UNKNOWN_MS

IDLE_DEADLINES = 11
"""A room is not idle before its longest running timer could have run out this many times."""
LONGEST_IDLE_MS = 30 * 86_400_000
"""Nor before its game would give up on an absent player, up to this."""
IDLE_AFTER_LOST_TIMER_MS = 120_000
"""The match may be unable to go on without that timer. Any move shows that it can."""


def wake(transaction: RoomTransaction) -> None:
    runner = transaction.runner
    runner.may_copy_pins = True
    seats.sweep(transaction)
    repeats.forget_old(transaction)
    transaction.take(inputs.CloseIfDone())
    _wait_for_timers(transaction)
    transaction.output.lateness += transaction.take(inputs.FireTimers(deadlines.confirmed_until(transaction)))
    is_idle = not transaction.player_acted and transaction.now >= transaction.record.idle_at
    if is_idle and runner.room.exists:
        runner.refusal_codes.append("room_idle")
        transaction.take(inputs.Close("room_idle", "idle"))


def postpone_idleness(transaction: RoomTransaction) -> None:
    record, now = transaction.record, transaction.now
    if transaction.player_acted:
        record.acted_at, record.idle_at = now, now + transaction.policy.idle_ms
        if away_ms := transaction.runner.game.away_ms:
            record.idle_at = max(record.idle_at, now + min(away_ms, LONGEST_IDLE_MS))
    for due in transaction.runner.room.timers.values():
        if (idle_at := record.acted_at + IDLE_DEADLINES * (due - now)) > record.idle_at:
            record.idle_at = idle_at


def wait_for_game(transaction: RoomTransaction) -> None:
    """In place of any command, for a room of a game that this worker does not know."""
    if not transaction.record.unknown_since:
        transaction.output.incidents.append(Incident("unknown"))
    if _has_waited_enough(transaction):
        transaction.take(inputs.Close("room_closed", "unknown_game"))
        transaction.record.unknown_since = 0
        transaction.output.incidents.append(Incident("unknown_game"))


def _wait_for_timers(transaction: RoomTransaction) -> None:
    record, runner, now = transaction.record, transaction.runner, transaction.now
    timers = runner.room.timers
    unknown = [
        timer for timer, due in timers.items() if due <= now and not play.knows_timer(runner.game, timer)
    ]
    if not unknown:
        # A wake for another timer can come between two tries.
        if record.unknown_since and all(play.knows_timer(runner.game, timer) for timer in timers):
            record.unknown_since = 0
    elif _has_waited_enough(transaction):
        transaction.take(inputs.MoveTimers(unknown, None))
        transaction.output.incidents.append(Incident("unknown_timer", unknown[0].partition("/")[0]))
        record.unknown_since, record.idle_at = 0, min(record.idle_at, now + IDLE_AFTER_LOST_TIMER_MS)
    else:
        transaction.take(inputs.MoveTimers(unknown, now + play.RETRY_MS))


def _has_waited_enough(transaction: RoomTransaction) -> bool:
    record, now = transaction.record, transaction.now
    record.unknown_since = record.unknown_since or now
    return now >= record.unknown_since + UNKNOWN_MS
