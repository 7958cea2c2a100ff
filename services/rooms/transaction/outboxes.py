"""What a commit leaves for other services: finished matches for history, and webhooks. No I/O."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import astuple

from salas.engine.state import Result
from services.rooms.incidents import Incident
from services.rooms.transaction.room import RoomTransaction
from shared.api import moment
from shared.messages import encode
from shared.server_api import (
    MatchData,
    MatchFinished,
    NotificationData,
    RankedMember,
    RoomNotification,
    member,
)
from shared.store import Keys
from shared.store.records import FORMAT, Match, Webhook
from shared.store.rooms import Operation


def operations(transaction: RoomTransaction, keys: Keys) -> Iterator[Operation]:
    if transaction.record.test:
        return
    runner, policy, tag = transaction.runner, transaction.policy, keys.tag(transaction.room)
    now, random = transaction.now, policy.config.random
    matches = [
        Match(FORMAT, transaction.match_id(position), runner.game.name, now, result)
        for position, result in enumerate(runner.results)
    ]
    if matches and transaction.is_recorded:
        yield from (("RPUSH", keys.outbox(tag), encode(match)) for match in matches)
    if transaction.sends_webhooks:
        for body in _webhooks(transaction, matches):
            name = body.data.id if isinstance(body, MatchFinished) else random.randbytes(12).hex()
            webhook = Webhook(FORMAT, f"msg_{name}", now, msgspec.json.encode(body))
            yield "ZADD", keys.webhooks(tag), now, encode(webhook)
    elif runner.notifications:
        transaction.output.incidents.append(Incident("webhook"))


def _webhooks(
    transaction: RoomTransaction, matches: list[Match]
) -> Iterator[MatchFinished | RoomNotification]:
    room, now = transaction.room, moment(transaction.now)
    for each in transaction.runner.notifications:
        players = [member(player) for player in each.players]
        data = NotificationData(*room, each.event, msgspec.Raw(each.payload), players)
        yield RoomNotification("room.notification", now, data)
    for match in matches:
        result = match.result
        started, rated = moment(result.started), result.is_rated
        finished = MatchData(
            *room, match.id, result.mode or None, started, now, result.reason, rated, _ranks(result)
        )
        yield MatchFinished("match.finished", now, finished)


def _ranks(result: Result) -> list[RankedMember]:
    return [RankedMember(*astuple(member(each.player)), each.rank) for each in result.standings]  # type: ignore[call-arg]
