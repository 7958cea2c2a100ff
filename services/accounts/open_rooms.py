"""All open rooms, for a backend to reconcile. One that stays open is on exactly one page."""

import heapq
from itertools import product

from shared.api import Page, read_cursor, write_cursor
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.queries import Parameters
from shared.server_api import ListedRoom, listed_room
from shared.store import Script, Store
from shared.store.records import decode_record
from shared.store.rooms import Rooms

_RANGES = Script("ranges")


async def page(catalogue: Catalogue, store: Store, parameters: Parameters) -> Page[ListedRoom]:
    """In the order of game, tag and code."""
    games = [parameters["game"]] if "game" in parameters else sorted(catalogue.games)
    limit, after = int(parameters["limit"]), read_cursor(parameters.get("cursor", ""), tuple[str, int, bytes])
    found: list[tuple[str, int, bytes]] = []
    for game, tag in product(games, range(store.keys.tags)):
        if len(found) <= limit and (after is None or (game, tag) >= after[:2]):
            places = (
                (game, tag, code)
                for code in await store.run_one(_RANGES, [store.keys.phases(tag, game)], 0, -1)
            )
            found += heapq.nsmallest(limit + 1, (place for place in places if after is None or place > after))
    rooms = [RoomId(game, code.decode()) for game, _, code in found[:limit]]
    loaded, items = await Rooms(store).load(rooms), []
    for room in rooms:
        stored, rules = loaded[room][0], catalogue.games.get(room.game)
        if stored and rules and (record := decode_record(stored)).state.exists and not record.test:
            items.append(listed_room(room, record.state, record.state.phase or rules.phases[0]))
    return Page(items, write_cursor(found[limit - 1] if len(found) > limit else None))
