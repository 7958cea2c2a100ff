"""What a commit leaves for other services: finished matches, webhooks, tasks and statements. No I/O."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw
from msgspec.structs import astuple

from salas.engine.escrow import Statement
from salas.engine.state import Closed, Funds, Result, Task, TaskEnded
from services.rooms.incidents import Incident
from services.rooms.transaction.room import RoomTransaction
from shared.api import moment
from shared.messages import encode
from shared.server_api import (
    ClosingData,
    MatchData,
    MatchFinished,
    NotificationData,
    RankedMember,
    RoomClosed,
    RoomNotification,
    member,
)
from shared.store import Keys, outbox
from shared.store.records import (
    ESCROW_FIELD,
    FORMAT,
    Match,
    QueuedStatement,
    QueuedTask,
    Webhook,
    escrow_entry,
)
from shared.store.rooms import Operation
from shared.timing import AUDIT_MS


def operations(transaction: RoomTransaction, keys: Keys) -> Iterator[Operation]:
    runner, tag, now = transaction.runner, keys.tag(transaction.room), transaction.now
    yield from _tasks_and_statements(transaction, keys)
    if transaction.record.test:
        return
    matches = [
        Match(FORMAT, transaction.match_id(position), runner.game.name, now, result)
        for position, result in enumerate(runner.results)
    ]
    for match, journal in zip(matches, transaction.output.journals, strict=False):
        match.journal = journal
    if matches and transaction.is_recorded:
        yield from (("RPUSH", keys.outbox(tag), encode(match)) for match in matches)
    if transaction.sends_webhooks:
        for name, body in _webhooks(transaction, matches):
            webhook = Webhook(FORMAT, f"msg_{name}", now, msgspec.json.encode(body), transaction.output.trace)
            yield "ZADD", keys.webhooks(tag), now, encode(webhook)
    elif runner.notifications:
        transaction.output.incidents.append(Incident("webhook"))


def _tasks_and_statements(transaction: RoomTransaction, keys: Keys) -> Iterator[Operation]:
    runner, room, now = transaction.runner, transaction.room, transaction.now
    for each in runner.work:
        if isinstance(each, Task):
            queued = encode(
                QueuedTask(FORMAT, room.code, runner.game.version, now, each, transaction.output.trace)
            )
            yield from outbox.adding(keys.tasks(keys.tag(room), room.game), each.id, queued, now)
        elif isinstance(each, TaskEnded):
            yield from outbox.removing(keys.tasks(keys.tag(room), room.game), each.id)
        elif each.room.funds:
            yield from _statement(transaction, keys, each.room.funds, closed=True)
    before, after = runner.initial.funds, runner.room.funds
    if after and (before is None or (before.id, before.movements) != (after.id, after.movements)):
        yield "HSET", keys.room(room), ESCROW_FIELD, after.id
        yield from _statement(transaction, keys, after, closed=False)


def _statement(transaction: RoomTransaction, keys: Keys, funds: Funds, *, closed: bool) -> list[Operation]:
    """With nothing to settle it stays in the outbox, so that after a rollback the ledger sees it again."""
    room, due = transaction.room, transaction.now + (0 if closed or funds.movements else AUDIT_MS)
    body = encode(QueuedStatement(FORMAT, Statement.of(funds, closed=closed)))
    return outbox.adding(keys.statements(keys.tag(room)), escrow_entry(funds.id, room), body, due)


def _webhooks(transaction: RoomTransaction, matches: list[Match]) -> Iterator[tuple[str, object]]:
    """Each with its id. Those of a match and of a room's end stay the same if Redis loses that end."""
    room, now, runner = transaction.room, moment(transaction.now), transaction.runner
    for each in runner.notifications:
        players = [member(player) for player in each.players]
        data = NotificationData(*room, each.event, Raw(each.payload), players, Raw(each.metadata or b"null"))
        yield runner.config.new_id(), RoomNotification("room.notification", now, data)
    for match in matches:
        result = match.result
        started, metadata = moment(result.started), Raw(result.metadata or b"null")
        finished = MatchData(
            *room,
            match.id,
            result.mode or None,
            started,
            now,
            result.reason,
            result.is_rated,
            _ranks(result),
            metadata,
        )
        yield match.id, MatchFinished("match.finished", now, finished)
    for position, closed in enumerate(each for each in runner.work if isinstance(each, Closed)):
        opened = transaction.record.opened_at if runner.initial.exists and not position else transaction.now
        closing = ClosingData(*room, closed.reason, Raw(closed.room.metadata or b"null"))
        yield transaction.event_id("closed:", opened, position), RoomClosed("room.closed", now, closing)


def _ranks(result: Result) -> list[RankedMember]:
    return [RankedMember(*astuple(member(each.player)), each.rank) for each in result.standings]  # type: ignore[call-arg]
