"""The matchmaker: answers the questions at hand. It keeps nothing between batches."""

import asyncio
import contextlib
from collections import defaultdict
from random import Random

from services.matchmaker.drainer import Drainer
from services.matchmaker.lobby import offer_rooms
from services.matchmaker.queries import Queries
from services.matchmaker.quick import Poll, poll_tickets
from shared.bus import MATCHMAKER, Bus, Inbox, ReplyBatch
from shared.catalogue import Catalogue
from shared.messages import QUESTIONS, Envelope, Find, Query, Ticket, items
from shared.settings import Settings
from shared.store import Store, StoreError

Realm = tuple[str, bool]
"""A game, and whether its players are the load tester's."""


class Matchmaker:
    def __init__(
        self, settings: Settings, catalogue: Catalogue, bus: Bus, store: Store, random: Random
    ) -> None:
        self._games = catalogue.games
        self._bus = bus
        self._store = store
        self._random = random
        self._inbox = Inbox(bus, MATCHMAKER)
        self._queries = Queries(catalogue, bus, store)
        self._drainer = Drainer(settings, catalogue, store, random)

    async def run(self) -> None:
        await asyncio.gather(
            self._bus.run(), self._inbox.serve(self._handle), self._queries.run(), self._drainer.run()
        )

    async def drain(self) -> None:
        await self._inbox.stop()

    async def not_ready_reason(self) -> str | None:
        return await self._store.not_ready_reason() if self._bus.ready else "cannot reach RabbitMQ"

    async def _handle(self, envelopes: list[Envelope]) -> None:
        replies = ReplyBatch(self._bus)
        seekers: defaultdict[Realm, list[tuple[str, Find]]] = defaultdict(list)
        polls: defaultdict[Realm, list[tuple[str, Poll]]] = defaultdict(list)
        for envelope in envelopes:
            replies.answered(envelope)
            for question in items(envelope, QUESTIONS):
                match question:
                    case Find(game=game, test=test):
                        seekers[game, test].append((envelope.gateway, question))
                    case Ticket(game=game, test=test) if game in self._games:
                        polls[game, test].append((envelope.gateway, Poll(question, envelope.sent)))
                    case Query():
                        self._queries.accept(envelope.gateway, question)
        with contextlib.suppress(StoreError):
            for realm, finds in seekers.items():
                await self._offer(replies, realm, finds)
            for realm, tickets in polls.items():
                await self._pair(replies, realm, tickets)
            await replies.send()

    async def _offer(self, replies: ReplyBatch, realm: Realm, asked: list[tuple[str, Find]]) -> None:
        offers = await offer_rooms(self._store, *realm, [find for _, find in asked], self._random)
        for (gateway, _), offer in zip(asked, offers, strict=True):
            replies.add(gateway, offer)

    async def _pair(self, replies: ReplyBatch, realm: Realm, asked: list[tuple[str, Poll]]) -> None:
        (game, test), polls = realm, [poll for _, poll in asked]
        pairings = await poll_tickets(self._store, self._games[game], test, polls, self._random)
        for (gateway, _), pairing in zip(asked, pairings, strict=True):
            if pairing:
                replies.add(gateway, pairing)
