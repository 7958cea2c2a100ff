"""What every store of history offers. Any method may raise `StoreError` or `UnknownFormat`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Generic, NamedTuple, TypeVar

from services.history.outbox import Entry, Outboxes
from services.history.schema import MatchSummary, Outcome, Position, Profile
from shared.store.records import Match

E = TypeVar("E", MatchSummary, Profile)

DAY_MS = 86_400_000
NO_REPLAY = b"null"


class Page(NamedTuple, Generic[E]):
    entries: list[E]
    before: int
    """In a leaderboard, how many entries precede these."""
    next: Position | None


class MatchFilter(NamedTuple):
    """It names a game, or a user, or neither."""

    game: str = ""
    user: str = ""
    public_only: bool = False
    viewer: str = ""
    """The user whose own private matches pass in spite of `public_only`."""

    def shows(self, match: MatchSummary) -> bool:
        return not (self.public_only and match.private) or bool(
            self.viewer and any(match.parts_of(self.viewer))
        )


class Conflict(Exception):
    """Another process has changed history meanwhile, and so this change was not made."""


class Recording(ABC):
    """One atomic addition to history. What is read while it is open is still true if it succeeds."""

    @abstractmethod
    async def unrecorded(self, heads: Mapping[Entry, Match | None]) -> list[Match]:
        """The matches that history has never held, among the heads of the outboxes."""

    @abstractmethod
    async def profiles(self, users: Collection[str]) -> dict[str, Profile]:
        """Those that exist. Each must be saved again."""

    @abstractmethod
    async def save(
        self, matches: Sequence[tuple[MatchSummary, bytes]], profiles: Collection[Profile]
    ) -> None:
        """Each match comes with its replay."""


class History(ABC):
    @abstractmethod
    async def list_matches(
        self, wanted: MatchFilter, limit: int, after: Position | None = None, *, backwards: bool = False
    ) -> Page[MatchSummary]:
        """Oldest first, unless `backwards`. A page may be short although more follow."""

    @abstractmethod
    async def matches(self, ids: Collection[str]) -> dict[str, MatchSummary]: ...

    @abstractmethod
    async def replays(self, ids: Sequence[str]) -> dict[str, bytes]: ...

    @abstractmethod
    async def profiles(self, users: Collection[str]) -> dict[str, Profile]: ...

    @abstractmethod
    async def leaders(self, board: str, limit: int, after: Position | None = None) -> Page[Profile]:
        """Best first, and among equals by user."""

    @abstractmethod
    async def rank(self, board: str, profile: Profile) -> int:
        """One more than the number of players with a higher rating, so that equals share a rank."""

    @abstractmethod
    async def head_to_head(self, wanted: MatchFilter, rival: str) -> Counter[tuple[str, Outcome]]:
        """The outcomes of the filter's user against the rival, by board."""

    @abstractmethod
    def recording(self) -> AbstractAsyncContextManager[Recording]:
        """Its end commits it, or raises `Conflict`."""

    @abstractmethod
    async def trim(self, outboxes: Outboxes) -> None:
        """Remove what is past the operator's limits. The recorder calls this often. Raises `Conflict`."""

    @abstractmethod
    async def erase(self, user: str) -> None:
        """Remove a user's profile, their name and id from matches, and the replays of those."""

    async def prepare(self) -> None:  # noqa: B027
        """Check that the store can be used. Reads need this at first, and after a failure."""

    def report_success(self) -> None:  # noqa: B027
        """A whole round of the recorder has succeeded, so no problem with the store remains."""

    async def close(self) -> None:  # noqa: B027
        pass
