"""Finds rooms by a code, a player's name, a subject or a user's id. Every lookup is by key or in an index."""

import contextlib
from collections.abc import Iterable
from functools import partial
from typing import cast

from salas import fold
from salas.engine.identity import SUBJECT, user_of
from services.admin.rooms import RoomAdmin
from shared import names
from shared.accounts import HeldSeats, user_typed
from shared.api import ApiError, Body
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.queries import Handler
from shared.store import Store
from shared.store.records import Record, UnknownFormat, decode_record
from shared.store.rooms import Rooms

MAX_ROOMS = 50
MAX_READ = 2 * MAX_ROOMS
"""An index may name rooms that have closed."""


class Hit(Body):
    room: str
    phase: str
    players: list[str]


class Hits(Body):
    items: list[Hit]
    has_more: bool


class Search:
    def __init__(self, catalogue: Catalogue, store: Store, rooms: RoomAdmin, seats_of_user: Handler) -> None:
        self._games = catalogue.games
        self._store = store
        self._read_code = rooms.read_code
        self._seats_of_user = seats_of_user

    async def find(self, text: str) -> Hits:
        """A game's name finds some of its rooms, and no text finds some of any game."""
        text = text.strip()
        start = names.fold(text)
        direct = [*self._by_code(text), *await self._by_user(text)] if text else []
        named = await self._by_name(start) if start else []
        listed = await self._of_games([game for game in self._games if not text or start == game])
        rooms = list(dict.fromkeys([*direct, *named, *listed]))[:MAX_READ]
        loaded, hits = await Rooms(self._store).load(rooms), []
        for room in rooms:
            if (state := _decode(loaded[room][0]).state).exists:
                players = [seat.player for seat in state.seats if not seat.spectator]
                hits.append(Hit(str(room), state.phase, [each.name or each.subject for each in players]))
        return Hits(hits[:MAX_ROOMS], len(hits) > MAX_ROOMS)

    def _by_code(self, text: str) -> list[RoomId]:
        """The text is a code of any game, or GAME:CODE."""
        name, code = RoomId.parse(text)
        name = fold(name)
        typed = [(game, text) for game in self._games.values()]
        typed += [(self._games[name], code)] if name in self._games else []
        return [RoomId(name, code), *filter(None, (self._read_code(*each) for each in typed))]

    async def _by_user(self, text: str) -> list[RoomId]:
        users = {user_of(text), user_of(text.removeprefix(SUBJECT))}
        with contextlib.suppress(ApiError):
            users.add(user_typed(text))
        held = [cast(HeldSeats, await self._seats_of_user({"user": user})) for user in sorted(users)]
        return [RoomId(seat.game, seat.code) for seats in held for seat in seats.items]

    async def _by_name(self, start: str) -> list[RoomId]:
        """Whole names come before longer ones that only begin so."""
        first = start.encode()
        bounds = b"[" + first, b"(" + first + b"\xff"
        entries = await self._store.ranges(self._store.keys.names, *bounds, "BYLEX", "LIMIT", 0, MAX_READ)
        return [RoomId.parse(entry.decode().partition(names.SEPARATOR)[2]) for entry in sorted(entries)]

    async def _of_games(self, games: Iterable[str]) -> list[RoomId]:
        found: list[tuple[int, RoomId]] = []
        for game in games:
            codes = await self._store.ranges(partial(self._store.keys.phases, game=game), 0, MAX_ROOMS)
            found += enumerate(RoomId(game, code.decode()) for code in codes[: MAX_ROOMS + 1])
        return [room for _, room in sorted(found)]


def _decode(stored: bytes | None) -> Record:
    try:
        return decode_record(stored) if stored else Record()
    except UnknownFormat:
        return Record()
