"""Answers the HTTP API's queries about history and the lobby."""

import contextlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeVar

import msgspec

from services.history import schema
from services.history.erasures import Erasures
from services.history.lobby import Listed, find_rooms, open_rooms
from services.history.schema import MatchSummary, Position
from services.history.stores.base import Conflict, History, MatchFilter
from shared import api
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.queries import Handler, Parameters
from shared.store import Store, StoreError

NO_MATCH = "No match has this id, or it is no longer kept"
NO_PLAYER = "No player with this id has finished a match lately"
NOT_RATED = "This player has no rating in this game"
LAST_ORDER = 10**13

T = TypeVar("T")


class Queries:
    def __init__(self, catalogue: Catalogue, store: Store, history: History) -> None:
        self._catalogue = catalogue
        self._store = store
        self._history = history
        reads: dict[str, Handler] = {
            "matches": self._matches,
            "player_matches": self._matches,
            "match": self._match,
            "replay": self._replay,
            "player": self._player,
            "rank": self._rank,
            "head_to_head": self._head_to_head,
            "leaderboard": self._leaderboard,
            "rename": self._rename,
        }
        self.handlers: dict[str, Handler] = {
            name: partial(_say_if_down, read) for name, read in reads.items()
        }
        self.handlers |= {"lobby": self._lobby, "lookup": self._lookup, "erase": self._erase}

    async def _lobby(self, parameters: Parameters) -> api.Body:
        games = [parameters["game"]] if "game" in parameters else list(self._catalogue.games)
        after = api.read_cursor(parameters.get("cursor", ""), Listed)
        return await open_rooms(self._store, games, int(parameters["limit"]), after)

    async def _lookup(self, parameters: Parameters) -> api.Body:
        candidates = msgspec.json.decode(parameters["candidates"], type=list[RoomId])
        return await find_rooms(self._store, self._catalogue, candidates)

    async def _matches(self, parameters: Parameters) -> api.Body:
        page = await self._history.list_matches(_filter(parameters), *_paging(parameters), backwards=True)
        names = await self._latest_names(page.entries)
        return api.Page([match.public(names) for match in page.entries], api.write_cursor(page.next))

    async def _match(self, parameters: Parameters) -> api.Body:
        match = await self._find_match(parameters)
        return match.public(await self._latest_names([match]))

    async def _replay(self, parameters: Parameters) -> api.Body:
        match = await self._find_match(parameters)
        replay = _found(await self._history.replays([match.id]), match.id, NO_MATCH)
        return match.with_replay(replay, await self._latest_names([match]))

    async def _player(self, parameters: Parameters) -> api.Body:
        user = parameters["user"]
        return _found(await self._history.profiles([user]), user, NO_PLAYER).public()

    async def _rank(self, parameters: Parameters) -> api.Body:
        user, board = parameters["user"], _board(parameters)
        profile = _found(await self._history.profiles([user]), user, NO_PLAYER)
        if not _found(profile.stats, board, NOT_RATED).rated:
            raise api.ApiError("not_found", NOT_RATED)
        return profile.as_leader(board, await self._history.rank(board, profile))

    async def _head_to_head(self, parameters: Parameters) -> api.Body:
        user, rival = parameters["user"], parameters["rival"]
        if user == rival:
            raise api.ApiError("bad_request", "`rival` must be another player")
        outcomes = await self._history.head_to_head(_filter(parameters), rival)
        games = {}
        for board in sorted({board for board, _ in outcomes}):
            counts = outcomes[board, "won"], outcomes[board, "drawn"], outcomes[board, "lost"]
            games[board] = api.Results(sum(counts), *counts)
        return api.HeadToHead(user, rival, games)

    async def _leaderboard(self, parameters: Parameters) -> api.Body:
        board = _board(parameters)
        page = await self._history.leaders(board, *_paging(parameters))
        ranks: dict[int, int] = {}
        if page.before and page.entries:
            # The first player's equals may begin on an earlier page.
            first = page.entries[0]
            ranks[first.stats[board].rating] = await self._history.rank(board, first)
        leaders = [
            each.as_leader(board, ranks.setdefault(each.stats[board].rating, place))
            for place, each in enumerate(page.entries, start=page.before + 1)
        ]
        return api.Page(leaders, api.write_cursor(page.next))

    async def _erase(self, parameters: Parameters) -> None:
        await Erasures(self._store).add(parameters["user"])
        await self._history.erase(parameters["user"])

    async def _rename(self, parameters: Parameters) -> None:
        """Most often nothing has changed, and a plain read shows that without holding up the recorder."""
        user, name = parameters["user"], parameters["name"]
        while (known := (await self._history.profiles([user])).get(user)) and known.name != name:
            with contextlib.suppress(Conflict):
                async with self._history.recording() as recording:
                    profiles = (await recording.profiles([user])).values()
                    await recording.save([], [msgspec.structs.replace(each, name=name) for each in profiles])
                return

    async def _latest_names(self, matches: Sequence[MatchSummary]) -> dict[str, str]:
        users = sorted({each.user for match in matches for each in match.participants if each.user})
        profiles = await self._history.profiles(users) if users else {}
        return {user: profile.name for user, profile in profiles.items()}

    async def _find_match(self, parameters: Parameters) -> MatchSummary:
        """An id cannot be guessed, so whoever has one may see even a private match."""
        return _found(await self._history.matches([parameters["id"]]), parameters["id"], NO_MATCH)


async def _say_if_down(read: Handler, parameters: Parameters) -> object:
    """An unanswered query would be repeated, and an outage of the database can be long."""
    try:
        return await read(parameters)
    except StoreError:
        raise api.ApiError("unavailable", "History cannot be read now: try again shortly") from None


def _filter(parameters: Parameters) -> MatchFilter:
    game, user, viewer = (parameters.get(name, "") for name in ("game", "user", "viewer"))
    return MatchFilter(game, user, "public_only" in parameters, viewer)


def _board(parameters: Parameters) -> str:
    return schema.board_of(parameters["game"], parameters.get("mode", ""))


def _paging(parameters: Parameters) -> tuple[int, Position | None]:
    after = api.read_cursor(parameters.get("cursor", ""), Position)
    if after and not (0 <= after.order < LAST_ORDER and after.field.isprintable()):
        raise api.ApiError("bad_request", api.BAD_CURSOR)
    return int(parameters["limit"]), after


def _found(entries: Mapping[str, T], key: str, otherwise: str) -> T:
    if key not in entries:
        raise api.ApiError("not_found", otherwise)
    return entries[key]
