"""Live rooms as the API shows them: the lobby, in one order over all tags, and rooms by their codes."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec

from shared import api
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.store import Script, Store
from shared.store.records import decode_record
from shared.store.rooms import Rooms

_LISTED = Script("listed", __package__)


class Listed(NamedTuple):
    at: int
    game: str
    code: str


async def open_rooms(
    store: Store, games: Sequence[str], limit: int, after: Listed | None
) -> api.Page[api.OpenRoom]:
    listed = await _listed(store, games, limit + 1, after or Listed(0, "", ""))
    page = [RoomId(game, code) for _, game, code in listed[:limit]]
    stored = await Rooms(store).load(page)
    rooms = [shown for room in page if (shown := _describe(room, stored[room][0]))]
    return api.Page(rooms, api.write_cursor(listed[limit - 1] if len(listed) > limit else None))


async def find_rooms(
    store: Store, catalogue: Catalogue, candidates: Sequence[RoomId]
) -> api.Page[api.RoomStatus]:
    stored, found = await Rooms(store).load(candidates), []
    for room in candidates:
        encoded, game = stored[room][0], catalogue.games.get(room.game)
        if encoded and game and (record := decode_record(encoded)).state.exists and not record.test:
            players = sum(not (seat.spectator or seat.vacated) for seat in record.state.seats)
            found.append(api.RoomStatus(*room, record.state.phase or game.phases[0], players))
    return api.Page(found, None)


async def _listed(store: Store, games: Sequence[str], count: int, after: Listed) -> list[Listed]:
    groups = store.split(((tag, game) for tag in range(store.keys.tags) for game in games), lambda x: x[0])
    calls = [([store.keys.lobby(*lobby) for lobby in group], (after.at, count)) for group in groups]
    lobbies = [
        _read(game, found)
        for group, reply in zip(groups, await store.run(_LISTED, calls), strict=True)
        for (_, game), found in zip(group, reply, strict=True)
    ]
    return list(islice((room for room in heapq.merge(*lobbies) if room > after), count))


def _read(game: str, found: list[bytes]) -> Iterator[Listed]:
    for code, score in zip(found[::2], found[1::2], strict=True):
        yield Listed(int(float(score)), game, code.decode())


def _describe(room: RoomId, stored: bytes | None) -> api.OpenRoom | None:
    """The record is checked again: since the index was read, the code may have passed to a private room."""
    record = decode_record(stored) if stored else None
    if record is None or not record.in_lobby or record.test:
        return None
    players = [seat.player for seat in record.state.seats if not seat.spectator]
    host = next((player.name for player in players if player.id == record.state.first_person), "")
    details = msgspec.json.decode(record.state.listing)
    return api.OpenRoom(room.game, room.code, host, len(players), api.moment(record.listed_at), details)
