"""A room's log: its recent commits, from which gateways repair gaps and replay to a resumed player. No I/O.

Each commit has a number, a random id and its parent's id, so a reader notices both a gap and a history that a
Redis failover has rewritten. Pinned events, such as a canvas, are kept beside the log and outlive it. Views
are not kept at all. A full log drops its oldest entries, and whoever still needed those starts from a view.
"""

from itertools import chain

import msgspec

from salas.engine.state import View
from services.rooms.transaction.room import RoomTransaction
from shared.messages import Commit, FetchLog, LogPage, Position, encode
from shared.store.records import Log, SeatBinding

# Past these shares of its cap the log takes no more of what anyone can ask for, which would push out moves.
SPECTATORS_SHARE = 0.25
PIN_COPIES_SHARE = 0.5
CHECKPOINTS_IN_CAP = 8

CHECKPOINT_MS = 15_000
BUSY_CHECKPOINT_MS = 2000
BUSY_CHECKPOINT_COMMITS = 4
MAX_BUSY_CHECKPOINTS = 8
"""A busy room has them more often, unless they pile up because some player's receipts do not come."""
KEEP_DELIVERED_MS = 4000
"""For a gateway's request that is still on its way, and a page that stores its offset a moment late."""
UNNOTICED_MS = 65_000
"""How old an offset can be when its client drops: a missed heartbeat (45 s) and its refresh (20 s)."""

_decode_pins = msgspec.msgpack.Decoder(list[bytes]).decode


def may_copy_pins(transaction: RoomTransaction, binding: SeatBinding | None, *, spectator: bool) -> bool:
    """A player may always have one copy in the log, since one who has been reset needs it."""
    if spectator:
        return not transaction.log_exceeds(SPECTATORS_SHARE)
    has_copy = binding is not None and binding.viewed > transaction.record.log.trimmed
    return not (has_copy and transaction.log_exceeds(PIN_COPIES_SHARE))


def append(log: Log, commit: Commit) -> bytes:
    """Extend the log by one commit, and return that entry."""
    entry = encode(commit)
    log.head, log.at = Position(commit.number, commit.id), commit.at
    log.size += len(entry)
    return entry


def checkpoint(log: Log, now: int, cap: int) -> bool:
    """Now and then note where the log stands, so that it can be trimmed unread. Returns whether it did."""
    at, number, size = log.checkpoints[-1] if log.checkpoints else (0, log.trimmed, 0)
    if now - at < BUSY_CHECKPOINT_MS and (log.size - size) * CHECKPOINTS_IN_CAP <= cap:
        return False
    commits = log.head.number - number
    is_busy = commits >= BUSY_CHECKPOINT_COMMITS and len(log.checkpoints) < MAX_BUSY_CHECKPOINTS
    is_old = now - at >= (BUSY_CHECKPOINT_MS if is_busy else CHECKPOINT_MS)
    if is_due := commits > 0 and (is_old or (log.size - size) * CHECKPOINTS_IN_CAP > cap):
        log.checkpoints.append((now, log.head.number, log.size))
    return is_due


def trim_expired(log: Log, now: int, away_ms: int) -> range:
    """Drop the entries that are too old for any player to come back for, and return their numbers."""
    return _trim(log, now - away_ms - UNNOTICED_MS, log.head.number)


def trim_delivered(log: Log, now: int, bindings: list[SeatBinding]) -> range:
    """Drop the entries that every seat is known to have, and return their numbers.

    That becomes known with a seat's next event, so a silent player or a spectator keeps the whole log.
    """
    delivered = min(max(binding.delivered, binding.since.number) for binding in bindings)
    return _trim(log, now - KEEP_DELIVERED_MS, delivered)


def trim_to_size(log: Log, now: int, cap: int) -> range:
    """Drop the oldest entries until the log fits, and return their numbers."""
    fitting = (number for _, number, size in log.checkpoints if log.size - size <= cap)
    return _trim(log, now + 1, next(fitting, log.head.number))


def _trim(log: Log, before: int, last: int) -> range:
    first = log.trimmed + 1
    while log.checkpoints and log.checkpoints[0][0] < before and log.checkpoints[0][1] <= last:
        _, number, size = log.checkpoints.pop(0)
        log.trimmed, log.size = number, log.size - size
        log.checkpoints = [(at, later, held - size) for at, later, held in log.checkpoints]
    return range(first, log.trimmed + 1)


def next_trim(log: Log, away_ms: int) -> int:
    """When a room that has checkpoints, and that nothing else wakes, should be trimmed."""
    return log.checkpoints[0][0] + away_ms + UNNOTICED_MS + CHECKPOINT_MS


def clear(log: Log) -> range:
    """Drop every entry, and return their numbers."""
    dropped = range(log.trimmed + 1, log.head.number + 1)
    log.trimmed, log.size, log.checkpoints = log.head.number, 0, []
    return dropped


def page(request: FetchLog, commits: list[Commit], head: Position, view: View | None) -> LogPage:
    """The answer to a request. It has no commits if the log does not go on from where the gateway is."""
    if commits[0].parent == request.position.id if commits else request.position == head:
        return LogPage(request, commits, head, view=view)
    if not commits and request.position.number < head.number:
        return LogPage(request, None, head, "trimmed" if view else "")
    return LogPage(request, None, head, "commits")


def pinned_events(fields: list[bytes]) -> list[bytes]:
    return list(chain.from_iterable(map(_decode_pins, fields)))
