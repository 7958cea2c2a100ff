"""Matches and players' profiles, as history works on them and as the API shows them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from salas.engine.state import ABANDONED
from shared import api

SQLITE_FILE = "history.sqlite"
NO_REPLAY = b"null"
INITIAL_MU, INITIAL_SIGMA = 25.0, 25 / 3

Outcome = Literal["won", "drawn", "lost"]


class Position(NamedTuple):
    """Where an entry is in a list. The HTTP API uses it as a cursor."""

    order: int
    id: str


def board_of(game: str, mode: str) -> str:
    """The name under which a game's mode has its statistics and its leaderboard."""
    return f"{game}/{mode}" if mode else game


class Participant(msgspec.Struct):
    """A player's part in a match. A guest or a bot has no user."""

    user: str
    name: str
    bot: str
    rank: int
    team: int | None = None
    latest_name: str | None = None
    """Their user's name now, if that is another. It is read with the match, and not stored."""

    def against(self, rival: "Participant") -> Outcome | None:
        """None for a partner."""
        if self.team is not None and self.team == rival.team:
            return None
        return "won" if self.rank < rival.rank else "lost" if self.rank > rival.rank else "drawn"

    def public(self) -> api.Participant:
        user, bot = self.user or None, self.bot or None
        return api.Participant(user, self.name, bot, self.rank, self.team, self.latest_name)


class MatchSummary(msgspec.Struct):
    """A match without its replay, which lists never need."""

    id: str
    game: str
    started: int
    ended: int
    reason: str
    rated: bool
    participants: list[Participant]
    private: bool = False
    mode: str = ""

    @property
    def board(self) -> str:
        return board_of(self.game, self.mode)

    @property
    def abandoned(self) -> bool:
        """Nobody has won, lost or drawn it."""
        return self.reason == ABANDONED and len({each.rank for each in self.participants}) <= 1

    def without(self, user: str) -> "MatchSummary":
        """The match with this user as a nameless guest."""
        replace = msgspec.structs.replace
        others = [replace(p, user="", name="") if p.user == user else p for p in self.participants]
        return replace(self, participants=others)

    def public(self) -> api.FinishedMatch:
        players = [each.public() for each in self.participants]
        started, ended = api.moment(self.started), api.moment(self.ended)
        return api.FinishedMatch(
            self.id, self.game, started, ended, self.reason, self.rated, players, self.mode
        )

    def with_replay(self, replay: bytes) -> api.ReplayedMatch:
        return api.ReplayedMatch(**msgspec.structs.asdict(self.public()), replay=msgspec.Raw(replay))


class PlayerStats(msgspec.Struct):
    """A player's results in one game or mode."""

    won: int = 0
    drawn: int = 0
    lost: int = 0
    rated: bool = False
    mu: float = INITIAL_MU
    sigma: float = INITIAL_SIGMA
    # The part of the three counts that is from matches with bots
    won_with_bots: int = 0
    drawn_with_bots: int = 0
    lost_with_bots: int = 0

    @property
    def played(self) -> int:
        return self.won + self.drawn + self.lost

    @property
    def rating(self) -> int:
        """The skill that the player almost surely has, on a scale that starts at 1000."""
        return round(1000 + 40 * (self.mu - 3 * self.sigma))

    @property
    def with_bots(self) -> api.Results:
        counts = self.won_with_bots, self.drawn_with_bots, self.lost_with_bots
        return api.Results(sum(counts), *counts)

    def public(self) -> api.Statistics:
        rating, bots = self.rating if self.rated else None, self.with_bots
        return api.Statistics(
            self.played, self.won, self.drawn, self.lost, rating, bots if bots.played else None
        )


class Profile(msgspec.Struct):
    user: str
    name: str = ""
    ended: int = 0
    """When the player's latest match ended."""
    stats: dict[str, PlayerStats] = msgspec.field(default_factory=dict)

    def as_leader(self, board: str, rank: int) -> api.Leader:
        stats, bots = self.stats[board], self.stats[board].with_bots
        return api.Leader(
            rank, self.user, self.name, stats.rating, stats.played - bots.played, stats.won - bots.won
        )

    def public(self) -> api.PlayerRecord:
        games = {game: stats.public() for game, stats in self.stats.items()}
        return api.PlayerRecord(self.user, self.name, games)


def users_of(matches: Iterable[MatchSummary]) -> list[str]:
    return list(dict.fromkeys(each.user for match in matches for each in match.participants if each.user))
