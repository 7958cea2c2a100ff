"""Answers the HTTP APIs' queries about history, balances and the lobby."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TypeVar

import msgspec
from sqlalchemy.ext.asyncio import AsyncConnection

from services.history import journals, schema
from services.history.balances import ledger
from services.history.erasures import Erasures
from services.history.lobby import Listed, find_rooms, open_rooms
from services.history.schema import MatchSummary, Position
from services.history.sql import reads, seasons, writes
from services.history.sql.database import Database
from shared import api
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.queries import Handler, Parameters
from shared.server_api import Balances
from shared.store import Store, StoreError
from shared.store.failures import Failures
from shared.ticks import tick
from shared.timing import OUTBOX_SECONDS

NO_MATCH = "No match has this id, or it is no longer kept"
NO_PLAYER = "No player with this id has finished a match lately"
NOT_RATED = "This player has no rating in this game"
LAST_ORDER = 10**13
PAYOUT_TICKS = 30

T = TypeVar("T")
Read = Callable[[AsyncConnection, Parameters], Awaitable[object]]


class Queries:
    def __init__(self, catalogue: Catalogue, store: Store, database: Database) -> None:
        self._catalogue = catalogue
        self._store = store
        self._database = database
        by_name: dict[str, Read] = {
            "matches": _matches,
            "player_matches": _matches,
            "match": _match,
            "replay": _replay,
            "player": _player,
            "rank": _rank,
            "head_to_head": _head_to_head,
            "leaderboard": _leaderboard,
            "seasons": _seasons,
            "balances": _balances,
            "ledger": _ledger,
            "export": _export,
        }
        self.handlers: dict[str, Handler] = {
            name: partial(self._read, read) for name, read in by_name.items()
        }
        self.handlers |= {"lobby": self._lobby, "lookup": self._lookup}
        self.handlers |= {"erase": self._erase, "rename": self._rename}
        self.handlers |= {"begin_season": self._begin_season, "change_balance": self._change_balance}

    async def _lobby(self, parameters: Parameters) -> api.Body:
        games = [parameters["game"]] if "game" in parameters else list(self._catalogue.games)
        after = api.read_cursor(parameters.get("cursor", ""), Listed)
        return await open_rooms(self._store, games, int(parameters["limit"]), after)

    async def _lookup(self, parameters: Parameters) -> api.Body:
        candidates = msgspec.json.decode(parameters["candidates"], type=list[RoomId])
        return await find_rooms(self._store, self._catalogue, candidates)

    async def _read(self, read: Read, parameters: Parameters) -> object:
        """An unanswered query would be repeated, and an outage of the database can be long."""
        try:
            async with self._database.reading() as connection:
                return await read(connection, parameters)
        except StoreError:
            raise api.ApiError("unavailable", "The database cannot be read now: try again shortly") from None

    async def _erase(self, parameters: Parameters) -> None:
        user, has_more = parameters["user"], True
        await Erasures(self._store).add(user)
        await Failures(self._store).erase(user)
        # A room that has just been closed is about to pay them.
        for _ in range(PAYOUT_TICKS):
            async with self._database.reading() as connection:
                if not await ledger.is_in_an_escrow(connection, self._store.keys.prefix, user):
                    break
            await tick(OUTBOX_SECONDS)
        while has_more:
            async with self._database.writing() as connection:
                await writes.remove_players(connection, [user])
                await ledger.erase(connection, user)
                await journals.erase(connection, user)
                has_more = await writes.anonymise(connection, user)

    async def _begin_season(self, parameters: Parameters) -> api.Body:
        async with self._database.writing() as connection:
            return (await seasons.begin(connection, parameters["game"], parameters["season"])).public()

    async def _change_balance(self, parameters: Parameters) -> api.Body:
        change = msgspec.convert(
            [parameters[name] for name in ledger.Change._fields], ledger.Change, strict=False
        )
        async with self._database.writing() as connection:
            refusal, held = await ledger.apply(connection, change), await _balances(connection, parameters)
        if refusal:
            raise refusal
        return held

    async def _rename(self, parameters: Parameters) -> None:
        """Most often nothing has changed, and a plain read shows that without holding up the recorder."""
        user, name = parameters["user"], parameters["name"]
        with contextlib.suppress(StoreError):
            async with self._database.reading() as connection:
                known = (await reads.profiles(connection, [user])).get(user)
            if known and known.name != name:
                async with self._database.writing() as connection:
                    await writes.rename(connection, user, name)


async def _matches(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    page = await reads.list_matches(connection, _filter(parameters), *_paging(parameters), backwards=True)
    return api.Page([match.public() for match in page.entries], api.write_cursor(page.next))


async def _match(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    return (await _find_match(connection, parameters)).public()


async def _replay(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    match = await _find_match(connection, parameters)
    replay = _found(await reads.replays(connection, [match.id]), match.id, NO_MATCH)
    return match.with_replay(replay)


async def _player(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    user = parameters["user"]
    return _found(await reads.profiles(connection, [user]), user, NO_PLAYER).public()


async def _rank(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    user, board = parameters["user"], await _board(connection, parameters)
    profiles = await reads.profiles(connection, [user], board.season)
    profile = _found(profiles, user, NOT_RATED if board.season else NO_PLAYER)
    if not _found(profile.stats, board.name, NOT_RATED).rated:
        raise api.ApiError("not_found", NOT_RATED)
    return profile.as_leader(board.name, await reads.rank(connection, board, profile))


async def _head_to_head(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    user, rival = parameters["user"], parameters["rival"]
    if user == rival:
        raise api.ApiError("bad_request", "`rival` must be another player")
    outcomes = await reads.head_to_head(connection, _filter(parameters), rival)
    games = {}
    for board in sorted({board for board, _ in outcomes}):
        counts = outcomes[board, "won"], outcomes[board, "drawn"], outcomes[board, "lost"]
        games[board] = api.Results(sum(counts), *counts)
    return api.HeadToHead(user, rival, games)


async def _leaderboard(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    board = await _board(connection, parameters)
    page = await reads.leaders(connection, board, *_paging(parameters))
    ranks: dict[int, int] = {}
    if page.before and page.entries:
        # The first player's equals may begin on an earlier page.
        first = page.entries[0]
        ranks[first.stats[board.name].rating] = await reads.rank(connection, board, first)
    leaders = [
        each.as_leader(board.name, ranks.setdefault(each.stats[board.name].rating, place))
        for place, each in enumerate(page.entries, start=page.before + 1)
    ]
    return api.Page(leaders, api.write_cursor(page.next))


async def _seasons(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    limit, after = int(parameters["limit"]), api.read_cursor(parameters.get("cursor", ""), int)
    found = [
        each
        for each in await seasons.of_games(connection, [parameters["game"]])
        if after is None or each.id < after
    ]
    following = found[limit - 1].id if len(found) > limit else None
    return api.Page([each.public() for each in found[:limit]], api.write_cursor(following))


async def _balances(connection: AsyncConnection, parameters: Parameters) -> Balances:
    return Balances(await ledger.by_asset(connection, parameters["user"]))


async def _ledger(connection: AsyncConnection, parameters: Parameters) -> api.Body:
    return await ledger.page(
        connection, parameters["user"], int(parameters["limit"]), parameters.get("cursor", "")
    )


async def _export(connection: AsyncConnection, parameters: Parameters) -> object:
    """The parts of `UserData` that are not lists of any length."""
    user, known = parameters["user"], await seasons.every(connection)
    profile = (await reads.profiles(connection, [user])).get(user)
    played = [
        api.SeasonResults(known[season].game, known[season].name, mode or None, stats.public())
        for season, mode, stats in await reads.seasons_played(connection, user)
        if season in known
    ]
    return {
        "record": profile and profile.public(),
        "seasons": played,
        "balances": await ledger.by_asset(connection, user),
    }


async def _find_match(connection: AsyncConnection, parameters: Parameters) -> MatchSummary:
    """An id cannot be guessed, so whoever has one may see even a private match."""
    return _found(await reads.matches(connection, [parameters["id"]]), parameters["id"], NO_MATCH)


def _filter(parameters: Parameters) -> reads.MatchFilter:
    game, user, viewer = (parameters.get(name, "") for name in ("game", "user", "viewer"))
    return reads.MatchFilter(game, user, "public_only" in parameters, viewer)


async def _board(connection: AsyncConnection, parameters: Parameters) -> reads.Board:
    season = await seasons.id_of(connection, parameters["game"], parameters.get("season"))
    return reads.Board(schema.board_of(parameters["game"], parameters.get("mode", "")), season)


def _paging(parameters: Parameters) -> tuple[int, Position | None]:
    after = api.read_cursor(parameters.get("cursor", ""), Position)
    if after and not (0 <= after.order < LAST_ORDER and after.id.isprintable()):
        raise api.ApiError("bad_request", api.BAD_CURSOR)
    return int(parameters["limit"]), after


def _found(entries: Mapping[str, T], key: str, otherwise: str) -> T:
    if key not in entries:
        raise api.ApiError("not_found", otherwise)
    return entries[key]
