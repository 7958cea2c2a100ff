"""Quick match. One script stores the polls and names the candidates, `salas.engine.matching` chooses tables
among them, and a second script claims each table whole or not at all.

The cost of a poll depends on the size of a table, and not on how many are waiting.
"""

from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from salas.engine.definition import GameDefinition
from salas.engine.matching import OLDEST, Group, Mode, Placement, Queue
from shared.messages import Pairing, RoomId, Ticket
from shared.store import Script, Store
from shared.store.rooms import Rooms

STALE_MS = 2000
"""A ticket whose poll is this late is not paired. One lost poll takes less."""
RETENTION_MS = 60_000
"""A ticket is forgotten this long after its last poll, and a poll that is this old is ignored."""
PASSES = 10
"""How often a search goes on past tickets that turn out to be stale."""
RACE_RETRY_MS = 20

_TICKETS = Script("tickets", __package__)
_PAIR = Script("pair", __package__)
_KEYS = ("tickets", "polled", "queue", "holders", "ratings", "parties")

DrawCode = Callable[[GameDefinition], str]
"""May raise a Refusal."""
ReadRatings = Callable[[str, str, Sequence[str]], Awaitable[list[int]]]
"""Given a game, a mode and user ids, returns the rating of each. A guest's id is empty."""


class Poll(NamedTuple):
    ticket: Ticket
    sent: float
    gateway: str


class StoredTicket(msgspec.Struct):
    id: str
    status: Literal["waiting", "paired", "ended"]
    rating: float
    since: float
    arrived: float = 0
    gateway: str = ""
    code: str = ""
    placement: str = "null"
    refusal: str = ""


_decode_ticket = msgspec.json.Decoder(StoredTicket).decode


class TicketQueue:
    """Those who wait for one mode of one game. The load tester's players have a queue of their own."""

    def __init__(
        self, store: Store, game: GameDefinition, mode: Mode, test: bool, draw_code: DrawCode
    ) -> None:
        self._store, self._game, self._mode, self._draw_code = store, game, mode, draw_code
        name = f"{game.name}/{mode.name}" if mode.name else game.name
        self._keys = [
            f"{store.keys.prefix}:{{{'test-quick' if test else 'quick'}:{name}}}:{key}" for key in _KEYS
        ]

    async def poll(self, polls: Sequence[Poll], read_ratings: ReadRatings) -> list[tuple[str, Pairing]]:
        """What to send to which gateway: an answer to each poll that is not too old, and news for others."""
        rules = {"stale": STALE_MS, "retention": RETENTION_MS, "passes": PASSES, "oldest": OLDEST}
        rules["neighbours"] = self._mode.table.neighbours
        arguments = map(msgspec.json.encode, (rules, await self._describe(polls, read_ratings)))
        now, answers, found = await self._store.run_one(_TICKETS, self._keys, *arguments, replicated=True)

        parties = [[_decode_ticket(member) for member in members] for members in found]
        groups = {ticket: group for group in map(_group, parties) for ticket in group.tickets}
        queue = Queue(self._mode, groups.values(), now)
        seekers = dict.fromkeys(groups[poll.ticket.ticket] for poll in polls if poll.ticket.ticket in groups)
        oldest_first = sorted(seekers, key=lambda group: group.since)
        tables = [table for seeker in oldest_first if seeker in queue and (table := queue.seat(seeker))]
        paired = await self._claim(tables)

        pairings = []
        for poll, stored in zip(polls, answers, strict=True):
            if not stored:
                continue
            ticket = _decode_ticket(stored)
            pairing = paired.get(ticket.id) or _pairing(ticket)
            if pairing.status == "waiting" and (group := groups.get(ticket.id)):
                pairing.retry_ms = queue.next_chance(group) if group in queue else RACE_RETRY_MS
            pairings.append((poll.gateway, replace(pairing, id=poll.ticket.id)))
        unasked = paired.keys() - {poll.ticket.ticket for poll in polls}
        return pairings + [
            (t.gateway, paired[t.id]) for party in parties for t in party if t.id in unasked and t.gateway
        ]

    async def _describe(self, polls: Sequence[Poll], read_ratings: ReadRatings) -> list[dict[str, object]]:
        users = [ticket.user for ticket, *_ in polls if ticket.rating is None]
        ratings = dict(zip(users, await read_ratings(self._game.name, self._mode.name, users), strict=True))
        return [
            {
                "id": ticket.ticket,
                "holder": ticket.holder,
                "issued": repr(ticket.issued),  # As a number, Lua's JSON would round it.
                "rating": ratings[ticket.user] if ticket.rating is None else ticket.rating,
                "cancel": ticket.cancel,
                "sent": round(sent * 1000),
                "gateway": gateway,
                "waited": ticket.waited_ms,
                "interval": ticket.interval_ms,
                **({"party": ticket.party, "size": ticket.party_size} if ticket.party else {}),
            }
            for ticket, sent, gateway in polls
        ]

    async def _claim(self, tables: list[dict[str, Placement]]) -> dict[str, Pairing]:
        """By ticket, for the tables that no other matchmaker has broken up meanwhile."""
        if not tables:
            return {}
        texts = [
            {ticket: msgspec.json.encode(each).decode() for ticket, each in table.items()} for table in tables
        ]
        rooms = list(zip(await self._unused_codes(len(tables) + 1), texts, strict=False))
        wanted = msgspec.json.encode([{"code": code, "placements": placements} for code, placements in rooms])
        claimed = await self._store.run_one(_PAIR, self._keys, wanted, replicated=True)
        return {
            ticket: Pairing(0, "paired", code, placement.encode(), ticket)
            for (code, placements), is_claimed in zip(rooms, claimed, strict=True)
            for ticket, placement in placements.items()
            if is_claimed
        }

    async def _unused_codes(self, count: int) -> list[str]:
        """A table opens its room by entering it, so a code in use would send it into somebody else's."""
        game = self._game
        drawn = dict.fromkeys(RoomId(game.name, self._draw_code(game)) for _ in range(count))
        stored = await Rooms(self._store).load(drawn)
        return [room.code for room in drawn if not stored[room][0]]


def _group(party: list[StoredTicket]) -> Group:
    since, arrived = min(each.since for each in party), max(each.arrived for each in party)
    rating = fmean(each.rating for each in party)
    return Group(tuple(sorted(each.id for each in party)), rating, int(since), int(arrived))


def _pairing(ticket: StoredTicket) -> Pairing:
    placement, rating = ticket.placement.encode(), round(ticket.rating)
    return Pairing(0, ticket.status, ticket.code, placement, ticket.id, rating, refusal=ticket.refusal)
