"""Seasons, balances, the ledger, escrows and journals."""

import sqlalchemy as sa
from alembic import op

from services.history.sql.migrations.versions.v1_history import ID, TIME, part_of, required

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "salas_seasons",
        sa.Column("id", sa.Integer, primary_key=True),
        *required(sa.Text, "game", "name"),
        *required(TIME, "started_at"),
        sa.Column("ended_at", TIME),
    )
    op.create_table(
        "salas_season_ratings",
        part_of("user_id", "salas_players.user_id"),
        *required(sa.Integer, "season_id"),
        *required(sa.Text, "game", "mode"),
        *required(sa.Integer, "won", "drawn", "lost", "won_with_bots", "drawn_with_bots", "lost_with_bots"),
        *required(sa.Double, "mu", "sigma"),
        sa.Column("rating", sa.Integer),
        sa.PrimaryKeyConstraint("user_id", "season_id", "game", "mode"),
    )
    best_first = ["season_id", "game", "mode", sa.text("rating DESC"), "user_id"]
    op.create_index("salas_season_ratings_best_first", "salas_season_ratings", best_first)  # type: ignore[arg-type]
    op.create_table(
        "salas_season_rating_counts",
        *required(sa.Integer, "season_id"),
        *required(sa.Text, "game", "mode"),
        *required(sa.Integer, "rating", "players"),
        sa.PrimaryKeyConstraint("season_id", "game", "mode", "rating"),
    )
    op.create_table(
        "salas_balances",
        *required(ID, "user_id", "asset"),
        *required(sa.BigInteger, "amount"),
        sa.PrimaryKeyConstraint("user_id", "asset"),
        sa.CheckConstraint("amount >= 0", "salas_balances_are_not_negative"),
    )
    op.create_table(
        "salas_ledger",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *required(ID, "id"),
        *required(TIME, "at"),
        sa.Column("user_id", ID),
        *required(ID, "asset"),
        *required(sa.BigInteger, "amount", "balance"),
        *required(sa.Text, "reason"),
        *(sa.Column(name, sa.Text) for name in ("note", "game", "code")),
        sa.Index("salas_ledger_by_id", "id", unique=True),
        sa.Index("salas_ledger_by_user", "user_id", "number"),
    )
    op.create_table(
        "salas_escrows",
        sa.Column("id", ID, primary_key=True),
        *required(sa.Text, "prefix", "room"),
        *required(sa.Boolean, "closed"),
        *required(sa.Text, "state"),
        sa.Index("salas_escrows_open", "prefix", "closed", "id"),
    )
    op.create_table(
        "salas_journals",
        part_of("match_id", "salas_matches.id"),
        *required(sa.LargeBinary, "journal"),
        sa.PrimaryKeyConstraint("match_id"),
    )
    op.create_table(
        "salas_journal_users",
        part_of("match_id", "salas_journals.match_id"),
        *required(ID, "user_id"),
        sa.PrimaryKeyConstraint("match_id", "user_id"),
        sa.Index("salas_journal_users_by_user", "user_id"),
    )
