"""Stands in for the stock Socket.IO client of the built-in games' own pages, and of the Node.js baselines.

Like that one, it comes back by connection state recovery, holds what it is given meanwhile, and repeats
nothing.
Events and acks wait in one inbox, stamped on arrival, so that a script can check their order.
"""

import asyncio
import random
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import monotonic
from typing import Any

import aiohttp
from msgspec import Struct, json

from salas_cli.loadtest.fault import Fault, check

ACK = "(ack)"
ANYTHING: Any = object()
ENDINGS = ("salas:result", "salas:left", "salas:displaced")
"""The other events that Salas adds to a game's own are passed over."""
GOODBYES = ("1", "41")
DATA_FRAMES = (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY)
RETRY_SECONDS = 0.2
CLOSING = aiohttp.ClientWSTimeout(ws_close=1)


class Event(Struct, gc=False):
    name: str
    data: Any
    at: float


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())


class Client:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        auth: dict[str, object],
        patience: float,
        urls: Sequence[str] = (),
    ) -> None:
        """It comes back through `urls` if a server closes its connection. With none, that is a fault."""
        self.sid = ""
        self.on_recovery: Callable[[float], None] = lambda _: None
        """Is told how long that took."""
        self._urls = urls
        self._unsent: list[bytes] | None = None
        """Packets that wait for the next connection, while there is none."""
        self.handlers: dict[str, Callable[[Event], None]] = {}
        """For events that have no fixed place in a script. They skip the inbox, and may raise a Fault."""
        self._session = session
        self._auth = auth
        self._patience = patience
        self._pid: str | None = None
        self._offset: str | None = None
        self._acks = 0
        self._inbox: deque[Event | Fault] = deque()
        self._arrival = asyncio.Event()
        self._socket: aiohttp.ClientWebSocketResponse
        self._reader: asyncio.Task[None] | None = None

    async def connect(self, url: str) -> None:
        """A gateway that is stopping, or gone, sends the player on to the others."""
        try:
            await self._open(url)
        except Fault as fault:
            if fault.kind != "connect_failed" or not self._urls:
                raise
            await self._open_any()
        self._reader = asyncio.create_task(self._read())

    async def _open_any(self) -> None:
        end = monotonic() + self._patience
        while True:
            await asyncio.sleep(random.uniform(0, RETRY_SECONDS))
            try:
                return await self._open(random.choice(self._urls))
            except Fault as fault:
                if fault.kind != "connect_failed" or monotonic() > end:
                    raise

    async def _open(self, url: str) -> None:
        try:
            async with asyncio.timeout(self._patience):
                self._socket = await self._session.ws_connect(
                    f"{url}/socket.io/?EIO=4&transport=websocket", timeout=CLOSING
                )
                try:
                    await self._handshake()
                except BaseException:
                    await self._socket.close()
                    raise
        except TimeoutError:
            raise Fault("no_answer", f"{url} did not accept a connection in {self._patience:g} s") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Fault("connect_failed", str(error) or type(error).__name__) from None
        except (TypeError, ValueError, LookupError):
            raise Fault("connect_failed", f"{url} did not complete the Socket.IO handshake") from None

    async def _handshake(self) -> None:
        await self._socket.receive_str()
        resume = {"pid": self._pid, "offset": self._offset} if self._pid else {}
        await self._socket.send_str("40" + json.encode(self._auth | resume).decode())
        reply = await self._socket.receive_str()
        body = json.decode(reply[2:])
        if not reply.startswith("40"):
            raise Fault("refused", str(body["message"]))
        self.sid, self._pid = body["sid"], body.get("pid")

    async def recover(self, url: str) -> None:
        """Drop the transport without a DISCONNECT packet, and come back as the same player."""
        before = (self.sid, self._pid)
        if self._pid is None:
            raise Fault("not_recovered", "the server does not offer connection recovery")
        await self._drop()
        await self.connect(url)
        await self._go_on_as(before)

    async def _go_on_as(self, before: tuple[str, str | None]) -> None:
        if (self.sid, self._pid) != before:
            raise Fault("not_recovered", "the server took the returning player for a new one")
        unsent, self._unsent = self._unsent, None
        for packet in unsent or ():
            await self._send(packet)

    async def leave(self) -> None:
        if self._reader:
            with suppress(Fault):
                await self._send(b"41")
            await self._drop()

    async def _drop(self) -> None:
        if reader := self._reader:
            self._reader = None
            reader.cancel()
            await self._socket.close()

    async def emit(self, name: str, *data: object) -> None:
        await self._send(b"42" + json.encode((name, *data)))

    async def call(self, name: str, *data: object) -> Any:
        """Send an event with a callback, whose ack must be the next thing to arrive."""
        self._acks += 1
        await self._send(b"42%d%b" % (self._acks, json.encode((name, *data))))
        return (await self.expect(ACK)).data

    async def _send(self, packet: bytes) -> None:
        if self._unsent is None:
            with suppress(aiohttp.ClientError, OSError):
                return await self._socket.send_frame(packet, aiohttp.WSMsgType.TEXT)
        if not (self._urls and self._pid):
            raise Fault("disconnected", "the server closed the connection")
        self._unsent = [*(self._unsent or ()), packet]
        return None

    async def peek(self, awaited: str = "event", *, after: float = 0) -> Event:
        """The next event, left in the inbox. It is not due until `after` seconds have passed."""
        if not self._inbox:
            self._arrival.clear()
            timer = asyncio.get_running_loop().call_later(after + self._patience, self._arrival.set)
            try:
                await self._arrival.wait()
            finally:
                timer.cancel()
            if not self._inbox:
                raise Fault("no_answer", f"no {awaited} in {self._patience:g} s")
        if isinstance(event := self._inbox[0], Fault):
            raise event
        return event

    async def expect(self, name: str, data: object = ANYTHING, *, after: float = 0) -> Event:
        """Take the next event, which must be this one."""
        event = await self.peek(name, after=after)
        self._inbox.popleft()
        if event.name != name:
            raise Fault("wrong_answer", f"expected {name}, got {event.name} {event.data!r}")
        if data is not ANYTHING:
            check(name, event.data, data)
        return event

    async def _read(self) -> None:
        try:
            while True:
                await self._read_until_closed()
                if not (self._urls and self._pid):
                    raise Fault("disconnected", "the server closed the connection")
                before, self._unsent = (self.sid, self._pid), self._unsent or []
                start = monotonic()
                await self._socket.close()
                await self._open_any()
                await self._go_on_as(before)
                self.on_recovery(monotonic() - start)
        except Fault as fault:
            self._deliver(fault)

    async def _read_until_closed(self) -> None:
        while (message := await self._socket.receive()).type in DATA_FRAMES and message.data not in GOODBYES:
            if message.data == "2":
                await self._send(b"3")
                continue
            try:
                self._take(message.data)
            except (TypeError, ValueError, LookupError):
                raise Fault("wrong_answer", f"unreadable packet {message.data!r}") from None

    def _take(self, packet: str) -> None:
        if packet.startswith("43"):
            return self._take_ack(packet)
        name, *arguments = json.decode(packet.removeprefix("42"))
        if self._pid:
            self._offset = arguments.pop()
        event = Event(name, arguments[0] if arguments else None, monotonic())
        if handler := self.handlers.get(name):
            handler(event)
        elif name in ("error", "salas:error"):
            raise Fault("refused", str(event.data))
        elif name in ENDINGS or not str(name).startswith("salas:"):
            self._deliver(event)
        return None

    def _take_ack(self, packet: str) -> None:
        start = packet.index("[")
        check("ack id", int(packet[2:start]), self._acks)
        [answer] = json.decode(packet[start:])
        if not answer["success"]:
            raise Fault("refused", str(answer["message"]))
        self._deliver(Event(ACK, answer, monotonic()))

    def _deliver(self, item: Event | Fault) -> None:
        self._inbox.append(item)
        self._arrival.set()
