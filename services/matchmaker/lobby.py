"""Answers each search with the oldest open public room. The join that follows decides who gets it."""

from collections.abc import Sequence
from random import Random

import msgspec

from shared.messages import Find, Offer
from shared.store import Script, Store

RESERVATION_MS = 500
SPARE = 8
"""Rooms read from each tag beyond what the searches need, since other matchmakers may have reserved some."""

_RESERVE = Script("reserve", __package__)


async def offer_rooms(
    store: Store, game: str, test: bool, searches: Sequence[Find], random: Random
) -> list[Offer]:
    depth = len(searches) + max(len(search.exclude) for search in searches) + SPARE
    codes = await store.by_score(lambda tag: store.keys.lobby(tag, game, test), depth)
    if not codes:
        return [Offer(search.id, None) for search in searches]
    positions = await store.run_one(
        _RESERVE,
        [store.keys.reservations(game)],
        RESERVATION_MS,
        msgspec.json.encode(codes),
        msgspec.json.encode([dict.fromkeys(search.exclude, True) for search in searches]),
    )
    offers = []
    for search, position in zip(searches, positions, strict=True):
        # A reservation is only a hint. While any room is open, a search may still race for it.
        choices = [codes[position - 1]] if position else [c for c in codes if c not in search.exclude]
        offers.append(Offer(search.id, random.choice(choices) if choices else None))
    return offers
