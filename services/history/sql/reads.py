"""The queries of history. Each follows an index, so its cost does not grow with what is stored."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from services.history import schema
from services.history.schema import MatchSummary, Outcome, Participant, PlayerStats, Position, Profile
from services.history.sql import tables
from services.history.sql.tables import COUNTS, Milliseconds, boards_of, match_players, players

TOP = 10**12
"""A leaderboard's order counts down from here, so that the best comes first."""

E = TypeVar("E", MatchSummary, Profile)
Parameter = sa.BindParameter[Any]

_MATCHES = (
    sa.select(
        *tables.matches.c["id", "game", "started_at", "ended_at", "reason", "rated", "private", "mode"],
        *match_players.c["user_id", "name", "bot", "rank", "team"],
        players.c.name,
    )
    .outerjoin_from(tables.matches, match_players)
    .outerjoin(players, players.c.user_id == match_players.c.user_id)
    .order_by(match_players.c.seat)
)
_MATCHES_BY_ID = _MATCHES.where(tables.matches.c.id.in_(sa.bindparam("ids", expanding=True)))


class Board(NamedTuple):
    """A leaderboard: that of a game's mode, in one season or with 0 in all time."""

    name: str
    season: int = 0

    def has(self, table: sa.Table) -> sa.ColumnElement[bool]:
        game, _, mode = self.name.partition("/")
        season = [table.c.season_id == self.season] if self.season else []
        return sa.and_(*season, table.c.game == game, table.c.mode == mode)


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


async def list_matches(
    connection: AsyncConnection, wanted: MatchFilter, limit: int, after: Position | None, *, backwards: bool
) -> Page[MatchSummary]:
    values = {name: value for name, value in wanted._asdict().items() if value}
    values |= after._asdict() if after else {}
    found = await _read_matches(connection, _page(frozenset(values), limit, backwards), values)
    entries = sorted(found.values(), key=lambda match: (match.ended, match.id), reverse=backwards)
    following = Position(entries[limit - 1].ended, entries[limit - 1].id) if len(entries) > limit else None
    return Page(entries[:limit], 0, following)


@lru_cache(maxsize=256)
def _page(given: frozenset[str], limit: int, backwards: bool) -> sa.Executable:
    """For the fields of a filter and a position that are `given`, since building costs more than running.

    The limit is in the statement's text, or PostgreSQL would plan it anew each time.
    """
    user, game, viewer = (
        sa.bindparam(name, type_=sa.Text) if name in given else None for name in ("user", "game", "viewer")
    )
    # No one index has both the public matches and a viewer's own, so each kind is read apart.
    queries = [_matches_of(user, game)]
    if "public_only" in given:
        queries = [queries[0].where(tables.matches.c.private == sa.false())]
        if viewer is not None:
            own = _matches_of(viewer, game)
            queries.append(own if user is None else own.where(_was_played_by(user)))
    pages = []
    for query in queries:
        order = sa.tuple_(*query.selected_columns)
        page = query.order_by(*(column.desc() if backwards else column for column in query.selected_columns))
        if "order" in given:
            place = sa.tuple_(sa.bindparam("order", type_=Milliseconds), sa.bindparam("id", type_=sa.Text))
            page = page.where(order < place if backwards else order > place)
        pages.append(sa.select(page.limit(sa.literal_column(f"{limit + 1:d}")).subquery().c[1]))
    return _MATCHES.where(tables.matches.c.id.in_(sa.union(*pages)))


def _matches_of(user: Parameter | None, game: Parameter | None) -> sa.Select[int, str]:
    """Their ends and ids, from the index that has them in that order."""
    match, seat = tables.matches.c, match_players.c
    query = sa.select(match.ended_at, match.id)
    if user is not None:
        query = (
            sa.select(seat.ended_at, seat.match_id)
            .join(tables.matches)
            .where(seat.user_id == user)
            .distinct()
        )
    return query if game is None else query.where(match.game == game)


def _was_played_by(user: Parameter | str) -> sa.ColumnElement[bool]:
    seat = match_players.alias().c
    return sa.exists().where(seat.match_id == tables.matches.c.id, seat.user_id == user)


async def matches(connection: AsyncConnection, ids: Collection[str]) -> dict[str, MatchSummary]:
    return await _read_matches(connection, _MATCHES_BY_ID, {"ids": list(ids)})


async def _read_matches(
    connection: AsyncConnection, query: sa.Executable, values: dict[str, Any]
) -> dict[str, MatchSummary]:
    found: dict[str, MatchSummary] = {}
    for row in (await connection.execute(query, values)).all():
        key, game, started, ended, reason, rated, private, mode, user, name, bot, rank, team, latest = row
        if key not in found:
            found[key] = MatchSummary(key, game, started, ended, reason, rated, [], private, mode)
        if rank is not None:
            latest = latest if latest and latest != name else None
            found[key].participants.append(Participant(user or "", name, bot or "", rank, team, latest))
    return found


async def known_matches(connection: AsyncConnection, ids: Collection[str]) -> set[str]:
    return set(
        await connection.scalars(sa.select(tables.matches.c.id).where(tables.matches.c.id.in_(list(ids))))
    )


async def replays(connection: AsyncConnection, ids: Collection[str]) -> dict[str, bytes]:
    query = sa.select(tables.replays).where(tables.replays.c.match_id.in_(list(ids)))
    return {row.match_id: row.replay.encode() for row in await connection.execute(query)}


async def profiles(
    connection: AsyncConnection, users: Collection[str], season: int = 0
) -> dict[str, Profile]:
    found: dict[str, Profile] = {}
    for row in await connection.execute(_profiles(bool(season)), {"users": list(users), "season": season}):
        profile = found.setdefault(row.user_id, Profile(row.user_id, row.name, row.last_played_at))
        profile.stats[schema.board_of(row.game, row.mode)] = _stats(row)
    return found


@lru_cache
def _profiles(in_season: bool) -> sa.Executable:
    ratings = boards_of(in_season).ratings
    query = (
        sa.select(ratings, players.c.name, players.c.last_played_at)
        .join(players)
        .where(ratings.c.user_id.in_(sa.bindparam("users", expanding=True)))
        .order_by(ratings.c.game, ratings.c.mode)
    )
    return query.where(ratings.c.season_id == sa.bindparam("season")) if in_season else query


async def seasons_played(connection: AsyncConnection, user: str) -> list[tuple[int, str, PlayerStats]]:
    """Each season and mode, with the user's statistics there."""
    ratings = tables.IN_SEASONS.ratings
    query = sa.select(ratings).where(ratings.c.user_id == user).order_by(ratings.c.season_id, ratings.c.mode)
    return [(row.season_id, row.mode, _stats(row)) for row in await connection.execute(query)]


def _stats(row: sa.Row[Any]) -> PlayerStats:
    counts: dict[str, Any] = {count: getattr(row, count) for count in COUNTS}
    return PlayerStats(rated=row.rating is not None, mu=row.mu, sigma=row.sigma, **counts)


async def leaders(
    connection: AsyncConnection, board: Board, limit: int, after: Position | None
) -> Page[Profile]:
    """Best first, and among equals by user."""
    ratings = boards_of(board.season).ratings
    rating, user = ratings.c.rating, ratings.c.user_id
    query = sa.select(user).where(board.has(ratings), rating.is_not(None)).order_by(rating.desc(), user)
    if after:
        last = sa.literal(TOP - after.order, sa.BigInteger)
        query = query.where(rating <= last, sa.or_(rating < last, user > after.id))
    users = (await connection.scalars(query.limit(limit + 1))).all()
    found = await profiles(connection, users[:limit], board.season)
    page = [found[each] for each in users[:limit] if each in found]
    before = await _count_before(connection, board, page[0]) if page and after else 0
    if not page or len(users) <= limit:
        return Page(page, before, None)
    return Page(page, before, Position(TOP - page[-1].stats[board.name].rating, page[-1].user))


async def rank(connection: AsyncConnection, board: Board, profile: Profile) -> int:
    """One more than the number of players with a higher rating, so that equals share a rank."""
    return int(await connection.scalar(_count_above(board, profile.stats[board.name].rating)) or 0) + 1


async def _count_before(connection: AsyncConnection, board: Board, profile: Profile) -> int:
    ratings, rating = boards_of(board.season).ratings, profile.stats[board.name].rating
    equal = sa.select(sa.func.count()).where(
        board.has(ratings), ratings.c.rating == rating, ratings.c.user_id < profile.user
    )
    both = _count_above(board, rating).scalar_subquery() + equal.scalar_subquery()
    return int(await connection.scalar(sa.select(both)) or 0)


def _count_above(board: Board, rating: int) -> sa.Select[Any]:
    counts = boards_of(board.season).counts
    return sa.select(sa.func.coalesce(sa.func.sum(counts.c.players), 0)).where(
        board.has(counts), counts.c.rating > rating
    )


async def head_to_head(
    connection: AsyncConnection, wanted: MatchFilter, rival: str
) -> Counter[tuple[str, Outcome]]:
    user = wanted.user
    match, own, other = tables.matches.c, match_players.alias().c, match_players.alias().c
    groups = match.game, match.mode, own.rank, own.team, other.rank, other.team
    query = (
        sa.select(sa.func.count(), *groups)
        .where(
            own.user_id == user, other.user_id == rival, own.match_id == match.id, other.match_id == match.id
        )
        .where(
            ~match.abandoned,
            ~match.private | _was_played_by(wanted.viewer) if wanted.public_only else sa.true(),
        )
        .group_by(*groups)
    )
    outcomes: Counter[tuple[str, Outcome]] = Counter()
    for count, game, mode, *places in await connection.execute(query):
        if outcome := Participant(user, "", "", *places[:2]).against(Participant(rival, "", "", *places[2:])):
            outcomes[schema.board_of(game, mode), outcome] += count
    return outcomes
