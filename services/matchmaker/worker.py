"""The matchmaker: answers the questions at hand. It keeps nothing between batches."""

import asyncio
import contextlib
from collections import defaultdict
from random import Random

from services.matchmaker.lobby import offer_rooms
from shared.bus import MATCHMAKER, Bus, Inbox, Mail
from shared.catalogue import Catalogue
from shared.messages import QUESTIONS, Envelope, Find, items
from shared.settings import Settings
from shared.store import Store, StoreError


class Matchmaker:
    def __init__(
        self, settings: Settings, catalogue: Catalogue, bus: Bus, store: Store, random: Random
    ) -> None:
        self._bus = bus
        self._store = store
        self._random = random
        self._inbox = Inbox(bus, MATCHMAKER)

    async def run(self) -> None:
        await asyncio.gather(self._bus.run(), self._inbox.serve(self._handle))

    async def drain(self) -> None:
        await self._inbox.stop()

    async def missing(self) -> str | None:
        return await self._store.missing() if self._bus.ready else "cannot reach RabbitMQ"

    async def _handle(self, envelopes: list[Envelope]) -> None:
        mail = Mail(self._bus)
        seekers: defaultdict[tuple[str, bool], list[tuple[str, Find]]] = defaultdict(list)
        for envelope in envelopes:
            mail.answered(envelope)
            for question in items(envelope, QUESTIONS):
                if isinstance(question, Find):
                    seekers[question.game, question.test].append((envelope.gateway, question))
        with contextlib.suppress(StoreError):
            for (game, test), asked in seekers.items():
                offers = await offer_rooms(self._store, game, test, [find for _, find in asked], self._random)
                for (gateway, _), offer in zip(asked, offers, strict=True):
                    mail.add(gateway, offer)
            await mail.send()
