"""The matchmaker: answers each batch of requests from the gateways. It keeps nothing between batches."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random

from salas import Refusal
from services.matchmaker.lobby import offer_rooms
from services.matchmaker.quick_match import Poll, ReadRatings, TicketQueue
from shared.bus import MATCHMAKER, Bus, Inbox, ReplyBatch
from shared.catalogue import Catalogue
from shared.codes import draw_code
from shared.messages import QUESTIONS, Envelope, Find, Query, Ticket, items
from shared.settings import Settings
from shared.store import Store, StoreError

Pool = tuple[str, bool]
"""Who may be matched with whom: a game, and whether its players are the load tester's."""


class Matchmaker:
    """The HTTP API's queries arrive on its queue too. Each goes to `on_query`, with its gateway's id."""

    def __init__(
        self,
        settings: Settings,
        catalogue: Catalogue,
        bus: Bus,
        store: Store,
        random: Random,
        *,
        read_ratings: ReadRatings,
        on_query: Callable[[str, Query], None],
    ) -> None:
        self._games = catalogue.games
        self._bus = bus
        self._store = store
        self._random = random
        self._inbox = Inbox()
        bus.work_on(MATCHMAKER, self._inbox.receive)
        self._read_ratings = read_ratings
        self._on_query = on_query
        self._allows_bots = "bots" not in settings.disable
        self._draw_code = partial(draw_code, random=random, settings=settings)

    async def run(self) -> None:
        await asyncio.gather(self._bus.run(), self._inbox.serve(self._handle))

    async def drain(self) -> None:
        await self._inbox.stop()

    async def not_ready_reason(self) -> str | None:
        return self._bus.not_ready_reason() or await self._store.not_ready_reason()

    async def _handle(self, envelopes: list[Envelope]) -> None:
        replies = ReplyBatch(self._bus)
        searches: defaultdict[Pool, list[tuple[str, Find]]] = defaultdict(list)
        polls: defaultdict[tuple[Pool, str], list[Poll]] = defaultdict(list)
        for envelope in envelopes:
            for question in items(envelope, QUESTIONS):
                match question:
                    case Find(game=game, test=test):
                        searches[game, test].append((envelope.gateway, question))
                    case Ticket(game=game, test=test, mode=mode):
                        polls[(game, test), mode].append(Poll(question, envelope.sent, envelope.gateway))
                    case Query():
                        self._on_query(envelope.gateway, question)
        with contextlib.suppress(StoreError):
            for pool, finds in searches.items():
                await self._offer(replies, pool, finds)
            for (pool, mode), tickets in polls.items():
                await self._pair(replies, pool, mode, tickets)
            await replies.send()

    async def _offer(self, replies: ReplyBatch, pool: Pool, asked: list[tuple[str, Find]]) -> None:
        offers = await offer_rooms(self._store, *pool, [find for _, find in asked], self._random)
        for (gateway, _), offer in zip(asked, offers, strict=True):
            replies.add(gateway, offer)

    async def _pair(self, replies: ReplyBatch, pool: Pool, mode: str, polls: list[Poll]) -> None:
        """A game or a mode that is not known here is left for a matchmaker with newer rules."""
        name, test = pool
        if (game := self._games.get(name)) and mode in game.modes:
            chosen = game.modes[mode]
            chosen = replace(chosen, bots=chosen.bots and self._allows_bots)
            queue = TicketQueue(self._store, game, chosen, test, self._draw_code)
            with contextlib.suppress(Refusal):
                for gateway, pairing in await queue.poll(polls, self._read_ratings):
                    replies.add(gateway, pairing)
