"""The rooms in which a user has a seat, from the index that each room's commit keeps under its own tag."""

import heapq

from salas.engine.reservations import inviter_of
from salas.engine.state import RoomState
from shared.accounts import HeldSeat, HeldSeats, Invited
from shared.api import Page, read_cursor, write_cursor
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.queries import Parameters
from shared.store import Store
from shared.store.records import decode_record
from shared.store.rooms import Rooms

PAGE = 500
MAX_INVITATIONS = 20


async def held_by(catalogue: Catalogue, store: Store, parameters: Parameters) -> HeldSeats:
    """The latest first. An invitation is left out, or a client that resumes its rooms would accept it."""
    user = parameters["user"]
    rooms, following = await _rooms_of(store, user, parameters.get("cursor", ""))
    held = [
        HeldSeat(room.game, room.code, state.phase or game.phases[0])
        for room, state in rooms
        if (game := catalogue.games.get(room.game)) and not inviter_of(state, user)
    ]
    return HeldSeats(held, following)


async def invitations(store: Store, parameters: Parameters) -> Page[Invited]:
    """The latest of each inviter, the latest first."""
    user, found = parameters["user"], dict[str, Invited]()
    for room, state in (await _rooms_of(store, user, ""))[0]:
        if inviter := inviter_of(state, user):
            found.setdefault(inviter.user, Invited(*room, state.mode or None, inviter.user, inviter.name))
    return Page(list(found.values())[:MAX_INVITATIONS], None)


async def _rooms_of(
    store: Store, user: str, cursor: str
) -> tuple[list[tuple[RoomId, RoomState]], str | None]:
    """A page, and the cursor of the next."""
    after = read_cursor(cursor, tuple[int, bytes])
    # A tag's first few may be of the very millisecond at which the last page ended.
    span = after[0] if after else "+inf", "-inf", "BYSCORE", "REV", "LIMIT", 0, 2 * PAGE, "WITHSCORES"
    found = await store.ranges(lambda tag: store.keys.seats(tag, user), *span)
    entries = ((int(float(at)), name) for name, at in zip(found[::2], found[1::2], strict=True))
    latest = heapq.nlargest(PAGE + 1, (entry for entry in entries if not after or entry < after))
    rooms = [RoomId.parse(name.decode()) for _, name in latest[:PAGE]]
    loaded, held = await Rooms(store).load(rooms), []
    for room in rooms:
        if (stored := loaded[room][0]) and (state := decode_record(stored).state).seats_of(user):
            held.append((room, state))
    return held, write_cursor(latest[PAGE - 1] if len(latest) > PAGE else None)
