"""Quick match. Tickets live in Redis, and one script does all that happens to them."""

from collections.abc import Awaitable, Callable, Sequence
from random import Random
from typing import NamedTuple

import msgspec

from salas.engine.definition import GameDefinition
from shared.messages import Pairing, RoomId, Ticket
from shared.store import Script, Store
from shared.store.rooms import Rooms

WINDOW = 100
"""The difference in rating that is accepted at once."""
WIDENING = 100
"""How much more is accepted for each second that the older of two tickets has waited."""
STALE_MS = 2000
"""A ticket that has not been polled for this long is not paired. One lost poll takes less."""
RETENTION_MS = 60_000
"""A ticket is forgotten this long after its last poll, and a poll that is this old is ignored."""

_TICKETS = Script("tickets", __package__)
_RULES = msgspec.json.encode(
    {"window": WINDOW, "widening": WIDENING, "stale": STALE_MS, "retention": RETENTION_MS}
)

ReadRatings = Callable[[str, Sequence[str]], Awaitable[list[int]]]
"""Given a game and user ids, returns the rating of each. A guest's id is empty."""


class Poll(NamedTuple):
    ticket: Ticket
    sent: float


async def poll_tickets(
    store: Store,
    game: GameDefinition,
    test: bool,
    polls: Sequence[Poll],
    read_ratings: ReadRatings,
    random: Random,
) -> list[Pairing | None]:
    """The answer to each poll. One that is too old to trust gets none."""
    ratings = await read_ratings(game.name, [ticket.user for ticket, _ in polls])
    codes = await _unused_codes(store, game, len(polls) // 2 + 1, random)
    described = [
        {
            "id": ticket.ticket,
            "holder": ticket.holder,
            "issued": repr(ticket.issued),  # As a number, Lua's JSON would round it.
            "rating": rating,
            "cancel": ticket.cancel,
            "sent": round(sent * 1000),
        }
        for (ticket, sent), rating in zip(polls, ratings, strict=True)
    ]
    tag = f"{store.keys.prefix}:{{{'test-quick' if test else 'quick'}:{game.name}}}"
    answers = await store.run_one(
        _TICKETS,
        [f"{tag}:{name}" for name in ("tickets", "polled", "queue", "holders")],
        _RULES,
        msgspec.json.encode(described),
        msgspec.json.encode(codes),
        replicated=True,
    )
    return [
        Pairing(ticket.id, answer[0].decode(), answer[1].decode()) if answer else None
        for (ticket, _), answer in zip(polls, answers, strict=True)
    ]


async def _unused_codes(store: Store, game: GameDefinition, count: int, random: Random) -> list[str]:
    """A pair opens its room by entering it, so a code in use would send it into somebody else's."""
    drawn = dict.fromkeys(RoomId(game.name, game.new_code(random)) for _ in range(count))
    stored = await Rooms(store).load(drawn)
    return [room.code for room in drawn if not stored[room][0]]
