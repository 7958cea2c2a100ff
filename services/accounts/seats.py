"""The rooms in which a user has a seat, from the index that each room's commit keeps under its own tag."""

from shared.accounts import HeldSeat, HeldSeats
from shared.catalogue import Catalogue
from shared.messages import RoomId
from shared.queries import Parameters
from shared.store import Store
from shared.store.records import decode_record
from shared.store.rooms import Rooms

MAX_ROOMS = 500


async def held_by(catalogue: Catalogue, store: Store, parameters: Parameters) -> HeldSeats:
    """The latest first."""
    user = parameters["user"]
    latest = await store.by_score(lambda tag: store.keys.seats(tag, user), MAX_ROOMS, highest=True)
    rooms = [RoomId.parse(name) for name in latest[:MAX_ROOMS]]
    loaded, held = await Rooms(store).load(rooms), []
    for room in rooms:
        stored, game = loaded[room][0], catalogue.games.get(room.game)
        if stored and game and (state := decode_record(stored).state).seats_of(user):
            held.append(HeldSeat(room.game, room.code, state.phase or game.phases[0]))
    return HeldSeats(held)
