"""A game's seasons. Each lasts until the next begins, and has the matches that end within it."""

import time
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from salas import fold
from services.history.schema import MatchSummary
from services.history.sql.tables import seasons
from shared import api

_OF_GAMES = (
    sa.select(seasons)
    .where(seasons.c.game.in_(sa.bindparam("games", expanding=True)))
    .order_by(seasons.c.id.desc())
)


class Season(NamedTuple):
    id: int
    game: str
    name: str
    started: int
    ended: int | None

    def has(self, match: MatchSummary) -> bool:
        return match.game == self.game and self.started <= match.ended < (self.ended or match.ended + 1)

    def public(self) -> api.Season:
        ended = None if self.ended is None else api.moment(self.ended)
        return api.Season(self.game, self.name, api.moment(self.started), ended)


async def of_games(connection: AsyncConnection, games: Collection[str]) -> list[Season]:
    """The newest first."""
    return [Season(*row) for row in await connection.execute(_OF_GAMES, {"games": list(games)})]


async def every(connection: AsyncConnection) -> dict[int, Season]:
    return {row.id: Season(*row) for row in await connection.execute(sa.select(seasons))}


async def id_of(connection: AsyncConnection, game: str, name: str | None) -> int:
    """With no name, that of the current season. 0 is all time."""
    if name and fold(name) == api.ALL_TIME:
        return 0
    for season in await of_games(connection, [game]):
        if name is None or fold(season.name) == fold(name):
            return season.id
    if name:
        raise api.ApiError("not_found", "The game has no season of this name: see /api/seasons")
    return 0


async def begin(connection: AsyncConnection, game: str, name: str) -> Season:
    """Needs the write lock. To begin the current season again changes nothing."""
    earlier = await of_games(connection, [game])
    names = [fold(season.name) for season in earlier]
    if names[:1] == [fold(name)]:
        return earlier[0]
    if fold(name) in (api.ALL_TIME, *names):
        raise api.ApiError("refused", f"That is the name of an earlier season, or is `{api.ALL_TIME}`")
    now = max(round(time.time() * 1000), earlier[0].started if earlier else 0)
    is_current = sa.and_(seasons.c.game == game, seasons.c.ended_at.is_(None))
    await connection.execute(seasons.update().where(is_current).values(ended_at=now))
    await connection.execute(seasons.insert().values(game=game, name=name, started_at=now))
    return (await of_games(connection, [game]))[0]
