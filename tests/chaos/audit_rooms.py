"""Rooms of the game in `audit.py`, with two players on the client library and one on a plain connection.

The first two make each move once, whatever happens, and set alarms. The third never repeats a command.
"""

import asyncio
import random
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from time import monotonic
from urllib.parse import urlsplit

from salas_cli.loadtest.fault import Fault
from tests.chaos import promises
from tests.chaos.client import AbortedStart, RecoveringClient
from tests.chaos.promises import Observed
from tests.recovery.proxy import TcpProxy
from tests.support.library import Library, Rejected

GAME = Path(__file__).with_name("audit.py")
MOVES = 12
THINK_SECONDS = 0.3
ALARM_SECONDS = 2
BURST = 3


class Balancer(TcpProxy):
    """Sends each connection to any gateway, alive or not."""

    def __init__(self, urls):
        super().__init__(None)
        self._gateways = [urlsplit(url) for url in urls]

    async def connect(self):
        gateway = random.choice(self._gateways)
        return await asyncio.open_connection(gateway.hostname, gateway.port)


class PlainPlayer(RecoveringClient):
    def __init__(self, workload, session):
        super().__init__(workload, session, {"recovery": True})
        self.entries, self.secrets, self.views = [], [], []
        self.arrivals = {}
        self.sent = []
        """How many commands each of its connections has sent."""
        self.handlers = {
            "entry": self._hear,
            "secret": lambda event: self.secrets.append(event.data),
            "salas:view": lambda event: self.views.append(event.data),
        }

    @property
    def is_seated(self):
        return bool(self.views)

    async def connect(self, url):
        await super().connect(url)
        self.sent.append(0)

    async def join(self, code):
        connections = len(self.sent)
        await self.emit("salas:join", {"game": "audit", "code": code})
        await self.until(lambda: self.views or len(self.sent) > connections)
        if not self.views:
            raise AbortedStart

    async def speak(self):
        """Returns False if the connection was lost before the last of these commands was seen."""
        await self._caught_up.wait()
        connection = len(self.sent) - 1
        numbers = range(self.sent[-1], self.sent[-1] + BURST)
        self.sent[-1] += BURST
        for number in numbers:
            await self._send(b'42["say",[%d,%d]]' % (connection, number))
        last = "said", connection, numbers[-1]
        await self.until(lambda: last in self.arrivals or len(self.sent) > connection + 1)
        return last in self.arrivals

    async def until(self, condition):
        while not condition():
            if self._inbox:
                event = await self.peek()
                raise Fault("wrong_answer", f"{event.name} {event.data}")
            await asyncio.sleep(0.02)

    def _hear(self, event):
        self.entries.append(event.data)
        self.arrivals.setdefault(tuple(event.data[1]), event.at)


class AuditRooms:
    def __init__(self, workload, library, url):
        self._workload, self._library, self._url = workload, library, url

    @classmethod
    @asynccontextmanager
    async def running(cls, workload):
        async with AsyncExitStack() as stack:
            balancer = await stack.enter_async_context(Balancer(workload.plan.urls))
            library = await stack.enter_async_context(Library())
            yield cls(workload, library, f"http://127.0.0.1:{balancer.port}")

    @asynccontextmanager
    async def _players(self, count):
        players = [self._library.connect(self._url, io={"transports": ["websocket"]}) for _ in range(count)]
        try:
            yield players
        except Rejected as rejection:
            raise Fault("refused", rejection.message) from None
        finally:
            for player in players:
                self._workload.counts["library reconnections"] += max(0, player.connections - 1)
                self._workload.counts["library resets"] += len(player.all("(reset)"))
                self._library.close(player)

    async def play(self):
        workload, plain = self._workload, PlainPlayer(self._workload, self._workload.session)
        async with self._players(2) as players, AsyncExitStack() as stack:
            stack.push_async_callback(plain.leave)
            observed = Observed((await players[0].call("create", "audit"))["code"], plain, players)
            try:
                async with asyncio.timeout(2 * workload.plan.patience):
                    await players[1].call("join", "audit", observed.code)
                    await plain.connect(random.choice(workload.plan.urls))
                    await plain.join(observed.code)
                    await self._play(observed)
                    await asyncio.gather(*(player.in_room("leave") for player in players))
            except AbortedStart:
                raise
            except (TimeoutError, Fault, Rejected) as error:
                observed.interruption = repr(error)
            workload.violate(*promises.broken(observed))

    async def _play(self, observed):
        plain, players = observed.plain, observed.players
        tasks = [asyncio.create_task(self._move(observed, side)) for side in range(len(players))]
        try:
            while not (await plain.speak() and all(task.done() for task in tasks)):
                await _think()
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        await plain.until(lambda: not promises.pending_alarms(observed))
        observed.readings = [await player.send("read") for player in players]

    async def _move(self, observed, side):
        player, clock = observed.players[side], self._workload.plan.turn_seconds
        observed.alarms[side] = monotonic() + ALARM_SECONDS
        await player.send("set", [side, ALARM_SECONDS])
        if side:
            await asyncio.sleep(random.uniform(0, 1.5 * ALARM_SECONDS))
            await player.send("cancel", side)
        for number in range(MOVES):
            await _think()
            start = monotonic()
            answer = await player.send("add", [side, number, clock if number < MOVES - 1 else 0])
            observed.answers.append((answer, ["added", side, number]))
            self._workload.record("send", monotonic() - start)

    async def spoil_one(self, how):
        """Make a room's rule fail until its only seat ends. Returns its code."""
        async with self._players(1) as [player], asyncio.timeout(2 * self._workload.plan.patience):
            code = (await player.call("create", "audit"))["code"]
            while not player.all("(end)"):
                await asyncio.gather(player.send("fail", how), asyncio.sleep(1), return_exceptions=True)
                if how == "timer":
                    await _ended(player)
            if player.last("(end)") != ("room_failed" if how == "timer" else "disqualified"):
                self._workload.violate(f"promise 6: bad room {code} ended as {player.last('(end)')}")
            return code


async def _ended(player):
    while not player.all("(end)"):
        await asyncio.sleep(0.1)


async def _think():
    await asyncio.sleep(random.uniform(0, 2 * THINK_SECONDS))
