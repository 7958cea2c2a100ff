"""What each way in costs: the time for a lone client, and the servers' CPU when there are many at once."""

import asyncio
import secrets
import statistics
import time
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count, cycle

import aiohttp
import jwt

from bench.loads import DUEL, RunConfig
from bench.stacks import Stack
from bench.usage import Figures, Usage
from bench.wire import Plain, Polling, SocketIO
from salas_cli.launcher import Deployment, Launcher

Operation = Callable[[], Awaitable[object]]
Prepare = Callable[[], Awaitable[Operation]]

LONE_TIMES, CALM_SECONDS = 30, 1
"""The lone client begins once no gateway is busy any more."""
FLAGS = {"views": True, "codes": True}
JWT_KEY = secrets.token_hex(32)
ROUTES = (
    "games",
    "lobby?game=duel",
    "leaderboard?game=duel",
    "matches?game=duel",
    "players/u{n}/matches",
)


async def each_way_in(config: RunConfig) -> Figures:
    figures: Figures = {"faults": 0}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True) as http:

        async def measure(stack: Stack, ways: dict[str, Callable[["Ways"], Awaitable[Operation]]]) -> None:
            for name, prepare in ways.items():
                each = await _measure(stack, config, partial(prepare, Ways(http, stack.urls)))
                figures.update({f"{figure}.{name}": value for figure, value in each.items()})

        async with config.start(game=DUEL, rate_limits="off") as stack:
            moves = {
                f"move_{kind.__name__.lower()}": partial(Ways.move, kind=kind)
                for kind in (SocketIO, Polling, Plain)
            }
            api = {
                f"api_{route.partition('?')[0].partition('/')[0]}": partial(Ways.get, route=route)
                for route in ROUTES
            }
            await measure(stack, {**moves, "connection": Ways.connection, "recovery": Ways.recovery, **api})
        async with config.start(jwt_key=JWT_KEY, rate_limits="off") as stack:
            await measure(stack, {"connection_with_token": partial(Ways.connection, with_token=True)})
        async with Launcher() as launcher:
            up = await Deployment(launcher, game=DUEL, rate_limits="off").add("up")
            await measure(Stack(launcher, [up.url], [up], [up]), {"move_in_salas_up": Ways.move})
    return figures


async def _measure(stack: Stack, config: RunConfig, prepare: Prepare) -> Figures:
    operations, times = await asyncio.gather(*(prepare() for _ in range(config.rooms))), []
    await asyncio.sleep(CALM_SECONDS)
    for _ in range(LONE_TIMES):
        start = time.perf_counter()
        await operations[0]()
        times.append(time.perf_counter() - start)

    async def repeat(operation: Operation) -> int:
        done = 0
        while time.monotonic() < before.at + config.seconds:
            await operation()
            done += 1
        return done

    before = Usage.of(stack.processes)
    done = sum(await asyncio.gather(*map(repeat, operations)))
    seconds = sum(Usage.of(stack.processes).cpu_seconds.values()) - sum(before.cpu_seconds.values())
    return {"lone_ms": 1000 * statistics.median(times), "cpu_us": 1e6 * seconds / done}


class Ways:
    """Each method prepares an operation, which can then be repeated. One that goes wrong raises."""

    def __init__(self, http: aiohttp.ClientSession, urls: list[str]) -> None:
        self._http, self._urls, self._numbers = http, cycle(urls), count()

    async def move(self, kind: type[SocketIO] = SocketIO) -> Operation:
        players = cycle(await self._seat(kind))

        async def guess() -> None:
            answer, _ = await next(players).request("guess", "1325")
            assert answer == [1, 2], answer

        return guess

    async def connection(self, *, with_token: bool = False) -> Operation:
        claims = {"sub": secrets.token_hex(8), "exp": time.time() + 3600}
        auth = {"token": jwt.encode(claims, JWT_KEY)} if with_token else {"key": secrets.token_hex(16)}

        async def connect() -> None:
            await (client := SocketIO(self._http, next(self._urls))).connect({**auth})
            await client.drop()

        return connect

    async def recovery(self) -> Operation:
        client, _ = await self._seat(SocketIO)

        async def recover() -> None:
            await client.drop()
            await client.connect({**FLAGS, "pid": (pid := client.pid), "offset": client.offset})
            assert client.pid == pid

        return recover

    async def get(self, route: str) -> Operation:
        async def request() -> None:
            path = route.format(n=1 + next(self._numbers) % 100)
            await (await self._http.get(f"{next(self._urls)}/api/{path}")).read()

        return request

    async def _seat(self, kind: type[SocketIO]) -> tuple[SocketIO, SocketIO]:
        host, guest = kind(self._http, next(self._urls)), kind(self._http, next(self._urls))
        await asyncio.gather(host.connect({**FLAGS}), guest.connect({**FLAGS}))
        _, events = await host.request("salas:create", {"game": "duel"})
        await guest.request("salas:join", {"game": "duel", "code": events["salas:view"]["code"]})
        return host, guest
