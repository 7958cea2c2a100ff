"""All of a gateway's connections, and its end of the bus. It knows nothing of HTTP or of Redis."""

import asyncio
import time
from collections.abc import Coroutine
from functools import partial
from itertools import count
from random import Random
from typing import Any

import structlog
from msgspec.structs import replace

from services.gateway import arrival, entering, features, metrics
from services.gateway.auth import Authenticator
from services.gateway.batch_sender import BatchSender
from services.gateway.connection import Connection, Operation
from services.gateway.cursor import LogCursor
from services.gateway.limits import Limits
from services.gateway.peer import Handshake, Peer
from shared.bus import MATCHMAKER, ROOMS, Bus
from shared.catalogue import Catalogue
from shared.messages import (
    FORMAT,
    NOTICES,
    Answer,
    ClientEvent,
    Envelope,
    Leave,
    LogPage,
    Notice,
    Question,
    Reply,
    Unseated,
    Update,
    encode,
    items,
    open_envelope,
)
from shared.settings import Settings

HEARTBEAT_SECONDS = 1
LINGER_SECONDS = 60
"""How long a closed connection goes on trying to deliver its last commands."""
DEPARTURES_AT_ONCE = 200
"""When a crowd drops, the moves of the rest queue behind only this many goodbyes, while workers answer."""

log = structlog.get_logger()


class ConnectionRegistry:
    def __init__(self, settings: Settings, catalogue: Catalogue, bus: Bus, random: Random) -> None:
        self.settings = settings
        self.catalogue = catalogue
        self.bus = bus
        self.random = random
        self.id = random.randbytes(6).hex()
        """New at each start, so that a restarted gateway is not taken for the one that died."""
        self.now = asyncio.get_running_loop().time
        self.auth = Authenticator(settings)
        self.limits = Limits(settings)
        self.connections: dict[str, Connection] = {}
        self.departures = asyncio.Semaphore(DEPARTURES_AT_ONCE)
        self._ids = count(1)
        self.to_rooms = BatchSender(bus, ROOMS, self.id, self._ids)
        self.to_matchmaker = BatchSender(bus, MATCHMAKER, self.id, self._ids)
        self._closed: dict[str, float] = {}
        self._questions: dict[int, asyncio.Future[Reply]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        bus.listen(self.id, self._receive, self._reconnected)
        for game in catalogue.games.values():
            metrics.start_at_zero(game)

    async def run(self) -> None:
        await asyncio.gather(
            self.bus.run(), self.to_rooms.run(), self.to_matchmaker.run(), self._keep_house()
        )

    # Connections

    def connect(self, peer: Peer, handshake: Handshake) -> Connection:
        """Take in a client. Raises `Denied`."""
        visitor = self.auth.admit(handshake)
        connection = Connection(self, self.random.randbytes(8).hex(), peer, visitor)
        self.connections[connection.id] = connection
        metrics.CONNECTIONS.inc()
        pid = handshake.auth.get("pid")
        if visitor.recovery and isinstance(pid, str) and pid:
            connection.schedule(partial(arrival.resume, pid=pid, offset=handshake.auth.get("offset")))
        else:
            arrival.greet(connection)
        return connection

    def errand_for(self, action: ClientEvent) -> Operation | None:
        if action.event in self.catalogue.entries:
            return lambda connection: entering.by_entry_event(connection, action)
        if handler := features.HANDLERS.get(action.event):
            return lambda connection: handler(connection, action)
        return None

    def dismissed(self, connection_id: str, cursor: LogCursor) -> None:
        """The room has ended this seat, and waits to hear that its player knows."""

        async def confirm(connection: Connection) -> None:
            await connection.leave(cursor)
            if cursor.dismissal == "no_show" and not connection.cursor:
                metrics.MATCHMAKING.labels(cursor.game.name, "quick", "no_show").inc()
                features.join_queue(connection, cursor.game)

        self.connections[connection_id].schedule(confirm)

    def closed(self, connection: Connection) -> None:
        metrics.CONNECTIONS.dec()
        self._closed[connection.id] = self.now()
        if not connection.player.id:
            # A resume that nobody waits for must not take the seat from the client's next attempt.
            self.forget(connection)

    def forget(self, connection: Connection) -> None:
        connection.abandon()
        self.connections.pop(connection.id, None)
        self._closed.pop(connection.id, None)

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    # The bus

    async def ask(self, question: Question) -> Reply:
        """Put a question to the matchmakers until one replies. Its id is filled in here."""
        key = next(self._ids)
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._questions[key] = reply
        self.to_matchmaker.post(key, replace(question, id=key))
        try:
            return await reply
        finally:
            self.to_matchmaker.settle(key)
            del self._questions[key]

    def _receive(self, body: bytes) -> None:
        if (envelope := open_envelope(body)) is None:
            return
        for notice in items(envelope, NOTICES):
            try:
                self._dispatch(notice)
            except Exception:
                log.exception("could not deliver a notice")
        for batch in envelope.batches:
            self.to_rooms.answered(batch)
            self.to_matchmaker.answered(batch)

    def _dispatch(self, notice: Notice) -> None:
        if isinstance(notice, Update):
            self._update(notice)
        elif isinstance(notice, Answer):
            if connection := self.connections.get(notice.connection):
                connection.on_answer(notice)
        elif isinstance(notice, LogPage):
            if connection := self.connections.get(notice.attach.connection):
                connection.stream.on_replay(notice)
        elif isinstance(notice, Unseated):
            self._unseat(notice)
        elif (reply := self._questions.get(notice.id)) and not reply.done():
            reply.set_result(notice)

    def _update(self, update: Update) -> None:
        room = (update.game, update.code)
        for connection_id, seat in update.listeners:
            connection = self.connections.get(connection_id)
            if connection and (cursor := connection.stream.cursor) and cursor.is_for(room, seat):
                connection.stream.on_update(cursor, update.head, update.commit)
            elif not (connection and connection.busy):
                # A seat that nobody here holds. Number 0 is no command's, so its answer changes nothing.
                self.to_rooms.post_once(Leave(*room, connection_id, 0, seat, dropped=connection is None))

    def _unseat(self, notice: Unseated) -> None:
        connection = self.connections.get(notice.connection)
        cursor = connection.cursor if connection else None
        if (
            connection
            and cursor
            and cursor.room == (notice.game, notice.code)
            and cursor.entered <= notice.number
        ):
            if notice.displaced and connection.player.id:
                connection.stream.tell("salas:displaced")
            connection.unseat()

    def _reconnected(self) -> None:
        self.to_rooms.start_over()
        self.to_matchmaker.start_over()
        for connection in self.connections.values():
            connection.stream.attach()

    async def _keep_house(self) -> None:
        while True:
            await self.bus.send(ROOMS, encode(Envelope(FORMAT, self.id, time.time(), [], [])))
            await asyncio.sleep(HEARTBEAT_SECONDS)
            cutoff = self.now() - LINGER_SECONDS
            for connection_id in [key for key, closed_at in self._closed.items() if closed_at < cutoff]:
                self.forget(self.connections[connection_id])
            self.limits.forget_idle()
