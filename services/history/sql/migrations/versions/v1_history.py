"""Matches, replays, players and ratings."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.DateTime(timezone=True)


def required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def part_of(name: str, parent: str) -> sa.Column[str]:
    return sa.Column(name, ID, sa.ForeignKey(parent, ondelete="CASCADE"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "salas_matches",
        sa.Column("id", ID, primary_key=True),
        *required(sa.Text, "game", "mode"),
        *required(TIME, "started_at", "ended_at"),
        *required(sa.Text, "reason"),
        *required(sa.Boolean, "rated", "abandoned", "private"),
        sa.Index("salas_matches_by_end", "ended_at", "id"),
        sa.Index("salas_matches_by_game", "game", "ended_at", "id"),
        sa.Index("salas_matches_by_privacy", "private", "ended_at", "id"),
        sa.Index("salas_matches_by_game_and_privacy", "game", "private", "ended_at", "id"),
    )
    op.create_table(
        "salas_match_players",
        part_of("match_id", "salas_matches.id"),
        *required(sa.Integer, "seat"),
        sa.Column("user_id", ID),
        *required(sa.Text, "name"),
        sa.Column("bot", sa.Text),
        sa.Column("team", sa.Integer),
        *required(sa.Integer, "rank"),
        *required(TIME, "ended_at"),
        sa.PrimaryKeyConstraint("match_id", "seat"),
        sa.Index("salas_match_players_by_user", "user_id", "ended_at", "match_id"),
    )
    op.create_table(
        "salas_replays",
        part_of("match_id", "salas_matches.id"),
        *required(sa.Text, "replay"),
        sa.PrimaryKeyConstraint("match_id"),
    )
    op.create_table(
        "salas_players",
        sa.Column("user_id", ID, primary_key=True),
        *required(sa.Text, "name"),
        *required(TIME, "last_played_at"),
        sa.Index("salas_players_by_last_match", "last_played_at"),
    )
    op.create_table(
        "salas_ratings",
        part_of("user_id", "salas_players.user_id"),
        *required(sa.Text, "game", "mode"),
        *required(sa.Integer, "won", "drawn", "lost", "won_with_bots", "drawn_with_bots", "lost_with_bots"),
        *required(sa.Double, "mu", "sigma"),
        sa.Column("rating", sa.Integer),
        sa.PrimaryKeyConstraint("user_id", "game", "mode"),
    )
    op.create_index(
        "salas_ratings_best_first", "salas_ratings", ["game", "mode", sa.text("rating DESC"), "user_id"]
    )
    op.create_table(
        "salas_rating_counts",
        *required(sa.Text, "game", "mode"),
        *required(sa.Integer, "rating", "players"),
        sa.PrimaryKeyConstraint("game", "mode", "rating"),
    )
