"""The read API's queries to matchmakers. However many requests come, they make few of these."""

import asyncio
from weakref import WeakValueDictionary

from services.gateway.api import calls
from services.gateway.connection.registry import ConnectionRegistry
from shared.messages import Document

PER_ADDRESS = 16
"""Under way at once. An address's other requests wait, so that they keep no other address's waiting."""

Key = tuple[str, frozenset[tuple[str, str]]]


class SharedQueries:
    """Equal requests share the next query that is sent. So an answer is never older than its request."""

    def __init__(self, registry: ConnectionRegistry) -> None:
        self._registry = registry
        self._next: dict[Key, asyncio.Task[Document]] = {}
        self._one_at_a_time: WeakValueDictionary[Key, asyncio.Lock] = WeakValueDictionary()
        self._by_address: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def ask(self, address: str | None, name: str, parameters: dict[str, str]) -> Document:
        """An address of None is exempt."""
        key = name, frozenset(parameters.items())
        async with calls.answered_within(calls.QUERY_SECONDS):
            if address is not None and key not in self._next:
                turn = self._by_address.setdefault(address, asyncio.Semaphore(PER_ADDRESS))
                await turn.acquire()
                # The query goes on even if this request is given up.
                self._share(key).add_done_callback(lambda _: turn.release())
            return await asyncio.shield(self._share(key))

    def _share(self, key: Key) -> asyncio.Task[Document]:
        if key not in self._next:
            self._next[key] = task = asyncio.create_task(self._send(key))
            # All who wait for it may have given up.
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return self._next[key]

    async def _send(self, key: Key) -> Document:
        async with self._one_at_a_time.setdefault(key, asyncio.Lock()):
            del self._next[key]
            return await calls.query(self._registry, key[0], dict(key[1]))
