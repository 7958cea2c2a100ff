"""The rooms in which a user has a seat, from the index that each room's commit keeps under its own tag."""

import heapq

from shared.accounts import HeldSeat, HeldSeats
from shared.api import read_cursor, write_cursor
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.queries import Parameters
from shared.store import Store
from shared.store.records import decode_record
from shared.store.rooms import Rooms

PAGE = 500


async def held_by(catalogue: Catalogue, store: Store, parameters: Parameters) -> HeldSeats:
    """The latest first."""
    user, after = parameters["user"], read_cursor(parameters.get("cursor", ""), tuple[int, bytes])
    # A tag's first few may be of the very millisecond at which the last page ended.
    span = after[0] if after else "+inf", "-inf", "BYSCORE", "REV", "LIMIT", 0, 2 * PAGE, "WITHSCORES"
    found = await store.ranges(lambda tag: store.keys.seats(tag, user), *span)
    entries = ((int(float(at)), name) for name, at in zip(found[::2], found[1::2], strict=True))
    latest = heapq.nlargest(PAGE + 1, (entry for entry in entries if not after or entry < after))
    rooms = [RoomId.parse(name.decode()) for _, name in latest[:PAGE]]
    loaded, held = await Rooms(store).load(rooms), []
    for room in rooms:
        stored, game = loaded[room][0], catalogue.games.get(room.game)
        if stored and game and (state := decode_record(stored).state).seats_of(user):
            held.append(HeldSeat(room.game, room.code, state.phase or game.phases[0]))
    return HeldSeats(held, write_cursor(latest[PAGE - 1] if len(latest) > PAGE else None))
