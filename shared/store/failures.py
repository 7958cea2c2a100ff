"""The rules that have lately failed, each with its room and its inputs. Only operators read them."""

import time
from collections.abc import Sequence

import msgspec

from shared.messages import ArrayStruct
from shared.store import erased
from shared.store.client import Script, Store

KEPT_MS = 7 * 86_400_000
MAX_FAILURES = 1000
MAX_BYTES = 32 << 20
ROOM_SHARES = 4
"""All of them together get as much of what Redis has spare as this many rooms."""

REPEAT_SECONDS = 60

_ADD = Script("failure_add")
_LIST = Script("failure_list")
_ERASE = Script("failure_erase")


class Summary(msgspec.Struct):
    """It holds no secret."""

    id: str
    at: int
    room: str
    rule: str
    error: str
    user: str


class Failure(ArrayStruct):
    summary: Summary
    users: list[str]
    recording: bytes
    former_users: Sequence[str] = ()


class Failures:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = store.keys.failures
        self._added: dict[str, float] = {}
        """When each was last sent, so that a player who repeats one keeps no batch waiting."""

    async def add(self, failures: list[Failure]) -> None:
        """The first of each id is kept, for as long after its last repeat. The oldest make way."""
        now, budget = time.monotonic(), min(MAX_BYTES, ROOM_SHARES * self._store.memory.room_bytes)
        self._added = {each: at for each, at in self._added.items() if now - at < REPEAT_SECONDS}
        failures = [f for f in failures if f.summary.id not in self._added and len(f.recording) <= budget]
        gone = await erased.times(self._store, sorted({u for each in failures for u in each.former_users}))
        calls = [
            (
                [self._index, f"{self._index}:{each.summary.id}"],
                (
                    *(msgspec.json.encode(each.summary), f" {' '.join(each.users)} ", each.recording),
                    *(KEPT_MS, MAX_FAILURES, budget),
                ),
            )
            for each in failures
            if gone.keys().isdisjoint(each.former_users)
        ]
        await self._store.run(_ADD, calls)
        self._added |= {each.summary.id: now for each in failures}

    async def latest(self, count: int) -> list[Summary]:
        found = await self._store.run_one(_LIST, [self._index], count)
        return [msgspec.json.decode(each, type=Summary) for each in found]

    async def recording(self, failure: str) -> bytes | None:
        return (await self._store.fields([(0, f"{self._index}:{failure}", "recording")]))[0]

    async def erase(self, user: str) -> None:
        await self._store.run_one(_ERASE, [self._index], f" {user} ", replicated=True)
