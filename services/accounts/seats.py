"""The rooms in which a user has a seat, from the index that each room's commit keeps under its own tag."""

from shared.accounts import HeldSeat, HeldSeats
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.queries import Parameters
from shared.store import Script, Store
from shared.store.records import decode_record
from shared.store.rooms import Rooms

MAX_ROOMS = 500

_ROOMS_OF_USER = Script("rooms_of_user", __package__)


async def held_by(catalogue: Catalogue, store: Store, parameters: Parameters) -> HeldSeats:
    """The latest first. The records decide, since an older release ends seats without telling the index."""
    user = parameters["user"]
    groups = store.split(range(store.keys.tags), lambda tag: tag)
    calls = [([store.keys.seats(tag, user) for tag in group], (MAX_ROOMS,)) for group in groups]
    found = [value for reply in await store.run(_ROOMS_OF_USER, calls) for value in reply]
    latest = sorted(zip(map(float, found[1::2]), found[::2], strict=True), reverse=True)[:MAX_ROOMS]
    rooms = [RoomId.parse(name.decode()) for _, name in latest]
    loaded, held = await Rooms(store).load(rooms), []
    for room in rooms:
        stored, game = loaded[room][0], catalogue.games.get(room.game)
        if stored and game and (state := decode_record(stored).state).seats_of(user):
            held.append(HeldSeat(room.game, room.code, state.phase or game.phases[0]))
    return HeldSeats(held)
