"""All that is left of a sitting while its commit is on the way.

A batch has hundreds of rooms. Keeping only this, mostly bytes, lets each room be run in the memory that the
last one has just freed, which is still in the processor's cache.
"""

from collections import Counter
from collections.abc import Iterable

import structlog
from msgspec import Struct

from services.rooms import metrics
from services.rooms.commit import CommitBuilder
from services.rooms.transaction import RoomTransaction
from shared.logs import describe
from shared.messages import FetchLog, Position, RoomId, encode
from shared.metrics import RULE_ERRORS, count_refusal
from shared.store import Keys
from shared.store.rooms import Write

log = structlog.get_logger()


class Outcome(Struct, gc=False):
    room: RoomId
    write: Write
    dirty: bool
    head: Position
    replies: list[tuple[str, bytes]]
    """Encoded notices, and the gateway that each is for."""
    replays: list[tuple[str, FetchLog]]
    applied: list[str]
    lateness: list[int]
    refused: list[str]
    faults: list[tuple[str, Exception]]


def conclude(transaction: RoomTransaction, keys: Keys, version: int) -> Outcome:
    minutes = CommitBuilder(transaction, keys, version)
    replies = [(gateway, encode(notice)) for gateway, notice in transaction.notices]
    # A replay says where the log stands. To tell the other listeners too would only make them ask.
    if replies or transaction.dirty or not transaction.replays:
        replies += minutes.updates()
    return Outcome(
        transaction.room,
        minutes.write,
        transaction.dirty,
        transaction.record.log.head,
        replies,
        transaction.replays,
        transaction.applied,
        transaction.lateness,
        transaction.runner.refused,
        transaction.faults,
    )


def report(committed: Iterable[Outcome]) -> None:
    applied = []
    for outcome in committed:
        game = outcome.room.game
        for event in outcome.applied:
            applied.append((game, event))
        for late in outcome.lateness:
            metrics.LATENESS.observe(late / 1000)
        for code in outcome.refused:
            count_refusal(code)
        for player, fault in outcome.faults:
            log.error("a rule raised", room=str(outcome.room), socket=player, **describe(fault))
            RULE_ERRORS.labels(game).inc()
    for labels, count in Counter(applied).items():
        metrics.COMMANDS.labels(*labels).inc(count)
