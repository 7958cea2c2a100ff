"""Answers gateways' queries about users and a backend's requests. It runs in `salas matchmaker`.

seats        the rooms in which a user has a seat, or an invitation
open_rooms   all rooms, for the backend
bans         who may not connect
notices      events for users, and the limits on invitations
changes      how gateways learn of those two
idempotency  which room each of the backend's keys has opened
"""

from functools import partial

from services.accounts import bans, changes, idempotency, notices, open_rooms, seats
from shared.bus import Bus
from shared.catalogue import Catalogue
from shared.queries import Handler
from shared.store import Store


def handlers(catalogue: Catalogue, bus: Bus, store: Store) -> dict[str, Handler]:
    return {
        "seats": partial(seats.held_by, catalogue, store),
        "ban": partial(bans.change, store),
        "changes": partial(changes.since, store),
        "invitations": partial(seats.invitations, store),
        "list_rooms": partial(open_rooms.page, catalogue, store),
        "notify": partial(notices.notify, bus, store),
        "invite": partial(notices.invite, bus, store),
        "invited": partial(notices.invited, bus, store),
        "declined": partial(notices.declined, store),
        "attempt": partial(idempotency.step, store),
    }
