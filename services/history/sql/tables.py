"""The database's tables. Analysts query them, so a change only adds, and needs a file in `migrations`."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from shared.api import EPOCH, moment

_NAIVE_EPOCH, _MILLISECOND = EPOCH.replace(tzinfo=None), timedelta(milliseconds=1)


class Milliseconds(sa.TypeDecorator[int]):
    """A timestamp in the database, and milliseconds since 1970 in Python."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else moment(value)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        # SQLite returns the time that it was given, without its zone.
        return None if value is None else (value - (EPOCH if value.tzinfo else _NAIVE_EPOCH)) // _MILLISECOND


ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""Ids sort by their bytes, as they do in SQLite."""

metadata = sa.MetaData()

matches = sa.Table(
    "salas_matches",
    metadata,
    sa.Column("id", ID, primary_key=True),
    sa.Column("game", sa.Text, nullable=False),
    sa.Column("mode", sa.Text, nullable=False),
    sa.Column("started_at", Milliseconds, nullable=False),
    sa.Column("ended_at", Milliseconds, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    *(sa.Column(flag, sa.Boolean, nullable=False) for flag in ("rated", "abandoned", "private")),
    sa.Index("salas_matches_by_end", "ended_at", "id"),
    sa.Index("salas_matches_by_game", "game", "ended_at", "id"),
    sa.Index("salas_matches_by_privacy", "private", "ended_at", "id"),
    sa.Index("salas_matches_by_game_and_privacy", "game", "private", "ended_at", "id"),
)

match_players = sa.Table(
    "salas_match_players",
    metadata,
    sa.Column("match_id", ID, sa.ForeignKey(matches.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("seat", sa.Integer, primary_key=True),
    sa.Column("user_id", ID),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("bot", sa.Text),
    sa.Column("team", sa.Integer),
    sa.Column("rank", sa.Integer, nullable=False),
    sa.Column("ended_at", Milliseconds, nullable=False),
    sa.Index("salas_match_players_by_user", "user_id", "ended_at", "match_id"),
)

replays = sa.Table(
    "salas_replays",
    metadata,
    sa.Column("match_id", ID, sa.ForeignKey(matches.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("replay", sa.Text, nullable=False),
)

journals = sa.Table(
    "salas_journals",
    metadata,
    sa.Column("match_id", ID, sa.ForeignKey(matches.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("journal", sa.LargeBinary, nullable=False),
)
"""Each is a `Recording`, as MessagePack in zlib."""

journal_users = sa.Table(
    "salas_journal_users",
    metadata,
    sa.Column("match_id", ID, sa.ForeignKey(journals.c.match_id, ondelete="CASCADE"), primary_key=True),
    sa.Column("user_id", ID, primary_key=True),
    sa.Index("salas_journal_users_by_user", "user_id"),
)
"""Spectators and former players too, for erasure."""

players = sa.Table(
    "salas_players",
    metadata,
    sa.Column("user_id", ID, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("last_played_at", Milliseconds, nullable=False),
    sa.Index("salas_players_by_last_match", "last_played_at"),
)

COUNTS = ("won", "drawn", "lost", "won_with_bots", "drawn_with_bots", "lost_with_bots")


class Boards(NamedTuple):
    """The leaderboards of all time, or those of seasons, whose rows also have a `season_id`."""

    ratings: sa.Table
    counts: sa.Table
    """How many players have each rating, so that a rank is a sum over ratings and not a count of players."""


def _boards(name: str, *season: str) -> Boards:
    def board() -> list[sa.Column[Any]]:
        columns = [*((each, sa.Integer) for each in season), ("game", sa.Text), ("mode", sa.Text)]
        return [sa.Column(column, kind, primary_key=True) for column, kind in columns]

    rated = sa.Table(
        f"{name}s",
        metadata,
        sa.Column("user_id", ID, sa.ForeignKey(players.c.user_id, ondelete="CASCADE"), primary_key=True),
        *board(),
        *(sa.Column(count, sa.Integer, nullable=False) for count in COUNTS),
        sa.Column("mu", sa.Double, nullable=False),
        sa.Column("sigma", sa.Double, nullable=False),
        sa.Column("rating", sa.Integer),
    )
    sa.Index(
        f"{name}s_best_first", *rated.c[(*season, "game", "mode")], rated.c.rating.desc(), rated.c.user_id
    )
    counted = (
        sa.Column("rating", sa.Integer, primary_key=True),
        sa.Column("players", sa.Integer, nullable=False),
    )
    return Boards(rated, sa.Table(f"{name}_counts", metadata, *board(), *counted))


ALL_TIME, IN_SEASONS = _boards("salas_rating"), _boards("salas_season_rating", "season_id")
ratings, rating_counts = ALL_TIME


def boards_of(season: int) -> Boards:
    """The season 0 is all time."""
    return IN_SEASONS if season else ALL_TIME


seasons = sa.Table(
    "salas_seasons",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("game", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("started_at", Milliseconds, nullable=False),
    sa.Column("ended_at", Milliseconds),
)

balances = sa.Table(
    "salas_balances",
    metadata,
    sa.Column("user_id", ID, primary_key=True),
    sa.Column("asset", ID, primary_key=True),
    sa.Column("amount", sa.BigInteger, nullable=False),
    sa.CheckConstraint("amount >= 0", "salas_balances_are_not_negative"),
)

ledger = sa.Table(
    "salas_ledger",
    metadata,
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("id", ID, nullable=False),
    sa.Column("at", Milliseconds, nullable=False),
    sa.Column("user_id", ID),
    sa.Column("asset", ID, nullable=False),
    sa.Column("amount", sa.BigInteger, nullable=False),
    sa.Column("balance", sa.BigInteger, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    *(sa.Column(name, sa.Text) for name in ("note", "game", "code")),
    sa.Index("salas_ledger_by_id", "id", unique=True),
    sa.Index("salas_ledger_by_user", "user_id", "number"),
)

escrows = sa.Table(
    "salas_escrows",
    metadata,
    sa.Column("id", ID, primary_key=True),
    sa.Column("prefix", sa.Text, nullable=False),
    sa.Column("room", sa.Text, nullable=False),
    sa.Column("closed", sa.Boolean, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Index("salas_escrows_open", "prefix", "closed", "id"),
)
"""`room` and `state` are JSON. A closed one is kept, since a restored Redis may bring its room back."""
