"""The users who were erased lately, so that a match still in Redis does not bring them back."""

from collections.abc import Collection

from services.history.schema import NO_REPLAY, MatchSummary, users_of
from shared.store import Script, Store, erased

MEMORY_MS = 30 * 86_400_000

_ERASE = Script("erase", __package__)


class Erasures:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._keys = [store.keys.erased]

    async def add(self, user: str) -> None:
        await self._store.run_one(_ERASE, self._keys, user, MEMORY_MS, replicated=True)

    async def times(self, users: Collection[str]) -> dict[str, int]:
        return await erased.times(self._store, users)

    async def apply(self, matches: list[tuple[MatchSummary, bytes]]) -> list[tuple[MatchSummary, bytes]]:
        """Take each user out of the matches that ended before their erasure, and drop those replays."""
        for user, at in (await self.times(users_of(match for match, _ in matches))).items():
            matches = [
                (match.without(user), NO_REPLAY)
                if match.ended <= at and user in users_of([match])
                else (match, replay)
                for match, replay in matches
            ]
        return matches
