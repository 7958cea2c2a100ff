"""A gateway's end of the bus: commands to rooms, questions to matchmakers, heartbeats, and the answers."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import structlog
from msgspec.structs import replace

from services.gateway.bus.batch_sender import BatchSender
from services.gateway.bus.worker_streams import WorkerStreams
from shared.bus import MATCHMAKER, ROOMS, Bus
from shared.messages import (
    NOTICES,
    Answer,
    BackendCommand,
    CatchUp,
    Document,
    Invitation,
    Overloaded,
    Pairing,
    Query,
    Question,
    Reply,
    RoomNotice,
    WrongClock,
    items,
    open_envelope,
    pack,
)
from shared.ticks import tick
from shared.timing import HEARTBEAT_SECONDS, SILENT_SECONDS

QUESTION_TICKS = 5
"""A search or a page of history is in less of a hurry than a move."""

log = structlog.get_logger()


class BusClient:
    def __init__(
        self,
        bus: Bus,
        gateway: str,
        on_notice: Callable[[RoomNotice], None],
        catch_up: Callable[[], None],
        *,
        accepts_streams: bool,
    ) -> None:
        self.secret = ""
        """The deployment's, once a matchmaker has told it."""
        self.ends_outages = True
        """Whether its heartbeats do. A server clears this until players can reach it."""
        self._bus = bus
        self._gateway = gateway
        self._on_notice = on_notice
        self._catch_up = catch_up
        self._caught_up: CatchUp | None = None
        self._wrong_clock: WrongClock | None = None
        self._ids = count(1)
        self.to_rooms = BatchSender(bus, ROOMS, gateway)
        self._to_matchmaker = BatchSender(bus, MATCHMAKER, gateway, QUESTION_TICKS)
        self._questions: dict[int, asyncio.Future[Reply]] = {}
        self._pairings: dict[str, asyncio.Future[Pairing]] = {}
        self._requests: dict[str, asyncio.Future[Answer]] = {}
        self._streams = (
            WorkerStreams(gateway, self.to_rooms, self._receive, catch_up) if accepts_streams else None
        )
        bus.listen(gateway, self._receive)
        bus.on_connected = self._reconnected

    async def run(self) -> None:
        await asyncio.gather(
            self._bus.run(), self.to_rooms.run(), self._to_matchmaker.run(), self._send_heartbeats()
        )

    def clock_problem(self) -> str | None:
        """An envelope that is old by this clock too has only waited, as in a worker that was frozen."""
        if (told := self._wrong_clock) is None or abs(time.time() - told.sent) > SILENT_SECONDS:
            return None
        return f"this machine's clock is {abs(told.behind):,.0f} s {'behind' if told.behind > 0 else 'ahead'}"

    async def ask(self, question: Question) -> Reply:
        """Put a question to the matchmakers until one replies. Its id is filled in here."""
        key = next(self._ids)
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._questions[key] = reply
        self._to_matchmaker.post(key, replace(question, id=key))
        try:
            return await reply
        finally:
            self._to_matchmaker.cancel(key)
            del self._questions[key]

    @contextmanager
    def expecting(self, ticket: str) -> Iterator[asyncio.Future[Pairing]]:
        """For the pairing that a matchmaker sends unasked."""
        self._pairings[ticket] = asyncio.get_running_loop().create_future()
        try:
            yield self._pairings[ticket]
        finally:
            del self._pairings[ticket]

    async def query(self, name: str, /, **parameters: str) -> Document:
        document = await self.ask(Query(0, name, parameters))
        assert isinstance(document, Document)
        return document

    async def request(self, command: BackendCommand) -> Answer:
        """Send a backend's command until its room answers. Two with the same `connection` take turns."""
        while earlier := self._requests.get(command.connection):
            await asyncio.wait([earlier])
            await asyncio.sleep(0)
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._requests[command.connection] = answer
        self.to_rooms.post(command.connection, command)
        try:
            return await answer
        finally:
            self.to_rooms.cancel(command.connection)
            del self._requests[command.connection]

    def on_answer(self, answer: Answer) -> None:
        """An answer that is for no client's connection."""
        if (request := self._requests.get(answer.connection)) and not request.done():
            request.set_result(answer)

    def _receive(self, body: bytes) -> None:
        if (envelope := open_envelope(body)) is None:
            return
        for notice in items(envelope, NOTICES):
            try:
                if isinstance(notice, RoomNotice):
                    self._on_notice(notice)
                elif isinstance(notice, CatchUp):
                    self._catch_up_once(notice)
                elif isinstance(notice, Invitation):
                    if self._streams:
                        self._streams.accept(notice)
                elif isinstance(notice, Overloaded):
                    self.to_rooms.limit(notice.game)
                elif isinstance(notice, WrongClock):
                    self._wrong_clock = notice
                elif (reply := self._questions.get(notice.id)) and not reply.done():
                    reply.set_result(notice)
                elif isinstance(notice, Pairing) and notice.status == "paired":
                    self._tell_of(notice)
            except Exception:
                log.exception("could not deliver a notice")

    def _tell_of(self, pairing: Pairing) -> None:
        if (news := self._pairings.get(pairing.ticket)) and not news.done():
            news.set_result(pairing)

    def _reconnected(self) -> None:
        self.to_rooms.resend()
        self._to_matchmaker.resend()
        self._catch_up()

    def _catch_up_once(self, notice: CatchUp) -> None:
        if notice != self._caught_up:
            self._caught_up = notice
            self._catch_up()

    async def _send_heartbeats(self) -> None:
        while True:
            await self._bus.send(ROOMS, pack(gateway=self._gateway, ends_outage=self.ends_outages))
            await tick(HEARTBEAT_SECONDS)
