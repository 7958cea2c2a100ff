"""The queues of webhooks, one under each tag. A webhook leaves its queue only once it has been delivered."""

from collections import deque
from typing import NamedTuple

from shared.store import Script, Store
from shared.store.records import Webhook, decode_webhook

_CLAIM = Script("claim", __package__)
_DROP = Script("drop", __package__)
_SETTLE = Script("settle", __package__)


class Claimed(NamedTuple):
    key: str
    stored: bytes
    webhook: Webhook
    age_ms: int


class WebhookQueues:
    def __init__(self, store: Store) -> None:
        self.length = 0
        """As of the last claim."""
        self._store = store
        self._tags = deque(range(store.keys.tags))

    async def claim(self, count: int, milliseconds: int) -> list[Claimed]:
        """About `count` of those that are due: on a Cluster, at least one from each queue, unless it is 0."""
        self._tags.rotate()  # So that no queue is always the last.
        queues = self._keys()
        limits = milliseconds, count and max(1, count // len(queues))
        replies = await self._store.run(_CLAIM, [(keys, limits) for keys in queues], replicated=True)
        self.length = sum(length for _, length, _ in replies)
        return [
            Claimed(keys[position - 1], stored, webhook, now - webhook.created)
            for keys, (now, _, taken) in zip(queues, replies, strict=True)
            for position, stored in taken
            if (webhook := decode_webhook(stored))
        ]

    async def remove(self, claimed: Claimed) -> None:
        await self._store.run_one(_SETTLE, [claimed.key], claimed.stored, 0)

    async def put_off(self, claimed: Claimed, milliseconds: int) -> None:
        await self._store.run_one(_SETTLE, [claimed.key], claimed.stored, milliseconds)

    async def drop_overdue(self, milliseconds: int) -> tuple[int, int]:
        """Returns how many it dropped, and how many are left."""
        replies = await self._store.run(_DROP, [(keys, (milliseconds,)) for keys in self._keys()])
        return sum(dropped for dropped, _ in replies), sum(left for _, left in replies)

    def _keys(self) -> list[list[str]]:
        groups = self._store.split(self._tags, lambda tag: tag)
        return [[self._store.keys.webhooks(tag) for tag in group] for group in groups]
