"""Answers the HTTP API's queries, a few at a time and apart from the players who wait for a seat."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

import msgspec
import structlog

from services.history import schema
from services.history.lobby import Listed, open_rooms
from services.history.schema import MatchSummary, Profile
from services.history.store import HistoryStore, Position
from shared import api
from shared.bus import RESEND_SECONDS, Bus, ReplyBatch
from shared.catalogue import Catalogue
from shared.messages import Document, Query
from shared.store import Store, StoreError
from shared.store.records import UnknownFormat

CONCURRENCY = 4
MAX_WAITING = 1000

NO_MATCH = "No match has this id, or it is no longer kept"
NO_PLAYER = "No player with this id has finished a match lately"

T = TypeVar("T")
Parameters = Mapping[str, str]
"""The gateway has validated all of them except the cursor."""

log = structlog.get_logger()


class Queries:
    """A query that cannot be answered now is dropped: its gateway repeats it, and in the end says 503."""

    def __init__(self, catalogue: Catalogue, bus: Bus, store: Store) -> None:
        self._games = list(catalogue.games)
        self._bus = bus
        self._store = store
        self._history = HistoryStore(store)
        self._waiting: asyncio.Queue[tuple[float, str, Query]] = asyncio.Queue(MAX_WAITING)
        self._now = asyncio.get_running_loop().time
        self._readers: dict[str, Callable[[Parameters], Awaitable[api.Body]]] = {
            "lobby": self._lobby,
            "matches": self._matches,
            "player_matches": self._matches,
            "match": self._match,
            "replay": self._replay,
            "player": self._player,
            "leaderboard": self._leaderboard,
        }

    def accept(self, gateway: str, query: Query) -> None:
        if query.name in self._readers:
            with contextlib.suppress(asyncio.QueueFull):
                self._waiting.put_nowait((self._now() + RESEND_SECONDS, gateway, query))

    async def run(self) -> None:
        await asyncio.gather(*(self._serve() for _ in range(CONCURRENCY)))

    async def _serve(self) -> None:
        while True:
            expires, gateway, query = await self._waiting.get()
            if self._now() > expires:
                continue
            try:
                replies = ReplyBatch(self._bus)
                replies.add(gateway, await self._answer(query))
                await replies.send()
            except (StoreError, UnknownFormat):
                pass
            except Exception:
                log.exception("a query failed", query=query.name)

    async def _answer(self, query: Query) -> Document:
        try:
            body = await self._readers[query.name](query.parameters)
        except api.ApiError as error:
            return Document(query.id, error.status, error.body)
        return Document(query.id, 200, msgspec.json.encode(body))

    async def _lobby(self, parameters: Parameters) -> api.Body:
        games = [parameters["game"]] if "game" in parameters else self._games
        after = api.read_cursor(parameters.get("cursor", ""), Listed)
        return await open_rooms(self._store, games, int(parameters["limit"]), after)

    async def _matches(self, parameters: Parameters) -> api.Body:
        if "user" in parameters:
            name = schema.matches_of_user(parameters["user"])
        else:
            name = schema.matches_of_game(parameters["game"]) if "game" in parameters else schema.ALL_MATCHES
        page = await self._history.page(MatchSummary, name, *_paging(parameters), backwards=True)
        return api.Page([match.public() for match in page.entries], api.write_cursor(page.next))

    async def _match(self, parameters: Parameters) -> api.Body:
        return _found(await self._history.matches([parameters["id"]]), parameters["id"], NO_MATCH).public()

    async def _replay(self, parameters: Parameters) -> api.Body:
        match = _found(await self._history.matches([parameters["id"]]), parameters["id"], NO_MATCH)
        return match.with_replay(_found(await self._history.replays([match.id]), match.id, NO_MATCH))

    async def _player(self, parameters: Parameters) -> api.Body:
        return _found(
            await self._history.profiles([parameters["user"]]), parameters["user"], NO_PLAYER
        ).public()

    async def _leaderboard(self, parameters: Parameters) -> api.Body:
        game = parameters["game"]
        page = await self._history.page(Profile, schema.leaders_of_game(game), *_paging(parameters))
        leaders = []
        for rank, profile in enumerate(page.entries, start=page.before + 1):
            stats = profile.stats[game]
            leaders.append(
                api.Leader(rank, profile.user, profile.name, stats.rating, stats.played, stats.won)
            )
        return api.Page(leaders, api.write_cursor(page.next))


def _paging(parameters: Parameters) -> tuple[int, Position | None]:
    return int(parameters["limit"]), api.read_cursor(parameters.get("cursor", ""), Position)


def _found(entries: Mapping[str, T], key: str, otherwise: str) -> T:
    if key not in entries:
        raise api.ApiError("not_found", otherwise)
    return entries[key]
