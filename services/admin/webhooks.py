"""The webhooks that wait to be delivered. Their bodies may hold secrets, and are not shown."""

import re

import msgspec

from shared.api import ApiError, Body
from shared.store import Script, Store
from shared.store.records import Webhook, decode_work

MAX_WEBHOOKS = 50

_FIRST = Script("first", __package__)
_RETRY = Script("retry", __package__)
_RESUME = Script("resume", __package__)


class Waiting(Body):
    id: str
    type: str
    room: str
    age_seconds: float
    seconds_left: float
    """Until its next attempt."""


class Backlog(Body):
    total: int
    items: list[Waiting]


async def waiting(store: Store) -> Backlog:
    """Those that are next to be tried, oldest first."""
    groups = store.tag_groups
    calls = [([store.keys.webhooks(tag) for tag in group], (MAX_WEBHOOKS,)) for group in groups]
    replies = await store.run(_FIRST, calls)
    by_due = sorted((due - now, now, stored) for now, _, first in replies for stored, due in first)
    items = [
        _describe(webhook, left, now)
        for left, now, stored in by_due[:MAX_WEBHOOKS]
        if (webhook := decode_work(stored, Webhook))
    ]
    return Backlog(sum(total for _, total, _ in replies), sorted(items, key=lambda item: -item.age_seconds))


async def retry(store: Store, webhook_id: str | None) -> int:
    """Have one webhook, or all, tried again now, which ends any pause. Returns how many."""
    if webhook_id is not None and not re.fullmatch(r"msg_[0-9a-f]{24}", webhook_id):
        raise ApiError("bad_request", "a webhook's id is msg_ and 24 hexadecimal digits")
    count, cursors = 0, dict.fromkeys(map(store.keys.webhooks, range(store.keys.tags)), b"0")
    while cursors:
        key, cursor = cursors.popitem()
        cursor, matched = await store.run_one(_RETRY, [key], cursor, f"*{webhook_id}*" if webhook_id else "*")
        count += matched
        if int(cursor):
            cursors[key] = cursor
    if webhook_id and not count:
        raise ApiError("not_found", f"no webhook {webhook_id} is waiting: it may have been delivered")
    await store.run_one(_RESUME, [store.keys.webhook_pauses])
    return count


def _describe(webhook: Webhook, left_ms: int, now: int) -> Waiting:
    body = msgspec.json.decode(webhook.body)
    room = f"{body['data']['game']}:{body['data']['code']}"
    return Waiting(webhook.id, body["type"], room, (now - webhook.created) / 1000, max(0, left_ms) / 1000)
