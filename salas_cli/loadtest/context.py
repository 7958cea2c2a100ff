"""What the rooms of one worker process share: connections, pace, the stats, and the end of the run."""

import asyncio
import itertools
import random
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from time import monotonic

import aiohttp

import salas_client
from salas_cli.loadtest.client import Client
from salas_cli.loadtest.fault import Fault
from salas_cli.loadtest.plan import Plan
from salas_cli.loadtest.stats import Stats

CLOCK_TOLERANCE = 0.005
"""The server's clock is another one, and counts whole milliseconds."""


class LoadContext:
    def __init__(self, plan: Plan, token: str | None, session: aiohttp.ClientSession) -> None:
        self.plan = plan
        self.stats = Stats()
        self.players = 0
        self.halted = False
        self._session = session
        self._auth: dict[str, object] = {"recovery": True}
        if token:
            self._auth["loadtest"] = token
        self._urls = itertools.cycle(plan.urls)
        self._awaited: set[object] = set()

    def new_client(self, *, keeps_trying: bool = True) -> Client:
        client = Client(self._session, self._auth, self.plan.patience, self.plan.urls if keeps_trying else ())
        client.on_recovery = partial(self.record, "recovery")
        return client

    def new_library_client(self, namespace: str, url: str | None = None) -> salas_client.Client:
        """A guest, so that it leaves no user behind. After a drop it goes on to the other URLs."""
        urls = self.plan.urls
        first = urls.index(url or next(self._urls))
        return salas_client.connect(
            [*urls[first:], *urls[:first]],
            namespace=namespace,
            silence=self.plan.patience,
            auth=self._auth | {"key": None},
            http=self._session,
        )

    @asynccontextmanager
    async def connected(self, count: int) -> AsyncIterator[list[Client]]:
        """The players of one game, each on the next URL."""
        clients = [self.new_client() for _ in range(count)]
        present = 0
        try:
            for client, url in [(client, next(self._urls)) for client in clients]:
                with self.timed("connect"):
                    await client.connect(url)
                present += 1
                self.players += 1
            yield clients
        finally:
            self.players -= present
            await asyncio.gather(*(client.leave() for client in clients))

    def draws_reconnect(self) -> bool:
        return not self.halted and random.random() < self.plan.reconnects

    async def maybe_reconnect(self, client: Client) -> None:
        if self.draws_reconnect():
            with self.timed("recovery"):
                await client.recover(random.choice(self.plan.urls))

    async def think(self, at_most: float = float("inf")) -> None:
        if self.plan.think:
            await asyncio.sleep(min(random.uniform(0, self.plan.longest_think), at_most))
        await self.proceed()

    async def proceed(self) -> None:
        """Once the run is halted nothing new begins: wait here to be cancelled."""
        if self.halted:
            await asyncio.Future()

    @contextmanager
    def awaiting(self, latency: str | None = None, due_in: float = 0) -> Iterator[float]:
        """Mark a wait for the server, and give its start. The run does not end while one is open.

        If the answer never comes, the time spent on it still counts in `latency`.
        """
        start, mark = monotonic(), object()
        self._awaited.add(mark)
        try:
            yield start
        except Fault as fault:
            if latency and fault.kind == "no_answer":
                self.record(latency, monotonic() - start - due_in)
            raise
        finally:
            self._awaited.remove(mark)

    @contextmanager
    def timed(self, latency: str) -> Iterator[None]:
        with self.awaiting(latency) as start:
            yield
        self.record(latency, monotonic() - start)

    def record(self, latency: str, seconds: float) -> None:
        self.stats.latency(latency).record(seconds)

    def check_not_early(self, earliest: float, arrived: float) -> None:
        """`earliest` counts from the sending of the command that set the timer, so nothing may precede it."""
        if arrived < earliest - CLOCK_TOLERANCE:
            raise Fault("early_timer", f"a deadline came {(earliest - arrived) * 1000:.0f} ms early")

    def record_deadline(self, earliest: float, arrived: float) -> None:
        self.check_not_early(earliest, arrived)
        self.record("timer", arrived - earliest)

    def count_sent(self, game: str, *events: str) -> None:
        self.stats.moves["sent"] += 1
        for event in events:
            self.stats.sent[game, event] += 1

    def count_confirmed(self, game: str, *events: str) -> None:
        self.stats.moves["confirmed"] += 1
        for event in events:
            self.stats.confirmed[game, event] += 1

    async def settle(self) -> None:
        """Wait until all that is awaited now has been answered or given up on."""
        awaited = set(self._awaited)
        while awaited & self._awaited:
            await asyncio.sleep(0.02)

    async def halt(self) -> None:
        self.halted = True
        while self._awaited:
            await self.settle()
