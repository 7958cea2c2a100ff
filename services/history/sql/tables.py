"""The tables of history. Analysts query them, so a change only adds, and needs a file in `migrations`."""

from datetime import datetime, timedelta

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

players = sa.Table(
    "salas_players",
    metadata,
    sa.Column("user_id", ID, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("last_played_at", Milliseconds, nullable=False),
    sa.Index("salas_players_by_last_match", "last_played_at"),
)

COUNTS = ("won", "drawn", "lost", "won_with_bots", "drawn_with_bots", "lost_with_bots")

ratings = sa.Table(
    "salas_ratings",
    metadata,
    sa.Column("user_id", ID, sa.ForeignKey(players.c.user_id, ondelete="CASCADE"), primary_key=True),
    sa.Column("game", sa.Text, primary_key=True),
    sa.Column("mode", sa.Text, primary_key=True),
    *(sa.Column(count, sa.Integer, nullable=False) for count in COUNTS),
    sa.Column("mu", sa.Double, nullable=False),
    sa.Column("sigma", sa.Double, nullable=False),
    sa.Column("rating", sa.Integer),
)
sa.Index(
    "salas_ratings_best_first", ratings.c.game, ratings.c.mode, ratings.c.rating.desc(), ratings.c.user_id
)

rating_counts = sa.Table(
    "salas_rating_counts",
    metadata,
    sa.Column("game", sa.Text, primary_key=True),
    sa.Column("mode", sa.Text, primary_key=True),
    sa.Column("rating", sa.Integer, primary_key=True),
    sa.Column("players", sa.Integer, nullable=False),
)
"""How many players have each rating, so that a rank is a sum over ratings and not a count of players."""
