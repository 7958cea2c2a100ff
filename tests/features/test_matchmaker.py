"""The matchmaker's kinds of work do not wait for one another."""

import asyncio
import time
from contextlib import asynccontextmanager
from random import Random

from msgspec import Raw

from salas.games.pica import game
from salas_cli.assemble import MatchmakerProcess
from services.history.sql.database import Database
from shared.bus import MATCHMAKER
from shared.bus.memory import MemoryBus
from shared.catalogue import Catalogue
from shared.messages import FORMAT, NOTICES, Envelope, Find, Offer, Query, encode, items, open_envelope
from shared.settings import Settings
from tests.support.observe import eventually


async def test_a_search_is_answered_while_queries_and_the_recorder_hang(store, monkeypatch):
    hanging, replies, bus = [], [], MemoryBus()

    async def hang(*arguments, **_):
        hanging.append(arguments)
        await asyncio.Event().wait()

    async def hang_inside(*arguments):
        yield await hang(*arguments)

    async def ask(*questions):
        envelope = Envelope(FORMAT, "gateway", time.time(), [Raw(encode(q)) for q in questions])
        await bus.send(MATCHMAKER, encode(envelope))

    monkeypatch.setattr(Database, "prepare", hang)
    monkeypatch.setattr(Database, "reading", asynccontextmanager(hang_inside))
    bus.listen("gateway", lambda body: replies.extend(items(open_envelope(body), NOTICES)))
    running = asyncio.create_task(
        MatchmakerProcess(Settings(), Catalogue([game]), bus, store, Random()).run()
    )
    try:
        await ask(*(Query(number, "matches", {"limit": "1"}) for number in range(50)))
        await eventually(lambda: len(hanging) > 2)
        await ask(Find(50, "pica", False, []))
        await eventually(lambda: replies, [Offer(50, None)])
    finally:
        running.cancel()
