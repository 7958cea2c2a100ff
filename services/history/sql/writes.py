"""The changes to history. Each needs the write lock, and keeps the counts of ratings true."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

from services.history.schema import NO_REPLAY, MatchSummary, Profile
from services.history.sql.tables import (
    ALL_TIME,
    COUNTS,
    IN_SEASONS,
    Boards,
    boards_of,
    match_players,
    matches,
    players,
    replays,
)

BATCH = 500
LARGEST = 2**31 - 1

Row = dict[str, Any]


async def add_matches(connection: AsyncConnection, added: Sequence[tuple[MatchSummary, bytes]]) -> None:
    rows = {
        matches: [_match_row(match) for match, _ in added],
        match_players: [row for match, _ in added for row in _player_rows(match)],
        replays: [{"match_id": match.id, "replay": replay.decode()} for match, replay in added],
    }
    for table, values in rows.items():
        if values:
            await connection.execute(table.insert(), values)


async def save_profiles(connection: AsyncConnection, profiles: Collection[Profile]) -> None:
    names = [{"user_id": p.user, "name": text(p.name), "last_played_at": p.ended} for p in profiles]
    await upsert(connection, players, names)
    await save_ratings(connection, profiles, 0)


async def save_ratings(connection: AsyncConnection, profiles: Collection[Profile], season: int) -> None:
    """Of one season, or with 0 of all time."""
    boards, key = boards_of(season), {"season_id": season} if season else {}
    changes = await _ratings_of(connection, boards, [profile.user for profile in profiles], season)
    rows = [row | key for profile in profiles for row in _rating_rows(profile)]
    columns = boards.counts.primary_key.columns.keys()
    changes.update(tuple(row[column] for column in columns) for row in rows if row["rating"] is not None)
    await upsert(connection, boards.ratings, rows)
    await _change_counts(connection, boards, changes)


async def rename(connection: AsyncConnection, user: str, name: str) -> None:
    await connection.execute(players.update().where(players.c.user_id == user).values(name=text(name)))


async def remove_players(connection: AsyncConnection, users: Sequence[str]) -> None:
    for boards in (ALL_TIME, IN_SEASONS):
        await _change_counts(connection, boards, await _ratings_of(connection, boards, users))
    await connection.execute(players.delete().where(players.c.user_id.in_(users)))


async def anonymise(connection: AsyncConnection, user: str) -> bool:
    """Take a user out of some of their matches. Returns whether more may remain."""
    is_theirs = match_players.c.user_id == user
    ids = (await connection.scalars(sa.select(match_players.c.match_id).where(is_theirs).limit(BATCH))).all()
    seats = match_players.update().where(is_theirs, match_players.c.match_id.in_(ids))
    await connection.execute(seats.values(user_id=None, name=""))
    await connection.execute(
        replays.update().where(replays.c.match_id.in_(ids)).values(replay=NO_REPLAY.decode())
    )
    return len(ids) == BATCH


async def remove_older(connection: AsyncConnection, cutoff: int, spared: Collection[str]) -> bool:
    """Remove some old matches, but not the `spared`, and idle players. Returns whether more may remain."""
    old = sa.select(matches.c.id).where(matches.c.ended_at < cutoff, matches.c.id.not_in(list(spared)))
    idle = sa.select(players.c.user_id).where(players.c.last_played_at < cutoff)
    ids, users = [(await connection.scalars(query.limit(BATCH))).all() for query in (old, idle)]
    await connection.execute(matches.delete().where(matches.c.id.in_(ids)))
    await remove_players(connection, users)
    return BATCH in (len(ids), len(users))


async def _ratings_of(
    connection: AsyncConnection, boards: Boards, users: Sequence[str], season: int = 0
) -> Counter[tuple[Any, ...]]:
    """The change to the counts if these users' ratings went: in one season, or in all."""
    rated = boards.ratings.c
    query = sa.select(*rated[tuple(boards.counts.primary_key.columns.keys())])
    query = query.where(rated.user_id.in_(users), rated.rating.is_not(None))
    changes: Counter[tuple[Any, ...]] = Counter()
    changes.subtract(
        map(tuple, await connection.execute(query.where(rated.season_id == season) if season else query))
    )
    return changes


async def _change_counts(
    connection: AsyncConnection, boards: Boards, changes: Counter[tuple[Any, ...]]
) -> None:
    columns = boards.counts.c.keys()
    rows = [dict(zip(columns, (*key, change), strict=True)) for key, change in changes.items() if change]
    await upsert(connection, boards.counts, rows, add=True)


async def upsert(connection: AsyncConnection, table: sa.Table, rows: list[Row], *, add: bool = False) -> None:
    """Where a row exists, its values are replaced, or with `add` added to."""
    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    values = {
        column.name: column + insert.excluded[column.name] if add else insert.excluded[column.name]
        for column in table.c
        if not column.primary_key
    }
    if rows:
        await connection.execute(
            insert.on_conflict_do_update(index_elements=table.primary_key, set_=values), rows
        )


def _match_row(match: MatchSummary) -> Row:
    same = {name: getattr(match, name) for name in ("id", "game", "mode", "rated", "abandoned", "private")}
    return same | {"started_at": match.started, "ended_at": match.ended, "reason": text(match.reason)}


def _player_rows(match: MatchSummary) -> list[Row]:
    return [
        {
            "match_id": match.id,
            "seat": seat,
            "user_id": each.user or None,
            "name": text(each.name),
            "bot": each.bot or None,
            "team": each.team,
            "rank": max(-LARGEST, min(each.rank, LARGEST)),
            "ended_at": match.ended,
        }
        for seat, each in enumerate(match.participants)
    ]


def _rating_rows(profile: Profile) -> list[Row]:
    rows = []
    for board, stats in profile.stats.items():
        game, _, mode = board.partition("/")
        row: Row = {"user_id": profile.user, "game": game, "mode": mode}
        row |= {name: getattr(stats, name) for name in (*COUNTS, "mu", "sigma")}
        rows.append(row | {"rating": stats.rating if stats.rated else None})
    return rows


def text(typed: str) -> str:
    """PostgreSQL refuses a NUL, and one match that it refused would hold up all the rest."""
    return typed.replace("\0", "\ufffd")
