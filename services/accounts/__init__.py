"""Answers gateways' queries about users and a backend's requests. It runs in `salas matchmaker`.

seats        the rooms in which a user has a seat
bans         who may not connect
idempotency  which room each of the backend's keys has opened
"""

from functools import partial

from services.accounts import bans, idempotency, seats
from shared.catalogue import Catalogue
from shared.queries import Handler
from shared.store import Store


def handlers(catalogue: Catalogue, store: Store) -> dict[str, Handler]:
    return {
        "seats": partial(seats.held_by, catalogue, store),
        "ban": partial(bans.change, store),
        "bans": partial(bans.changes, store),
        "attempt": partial(idempotency.step, store),
    }
