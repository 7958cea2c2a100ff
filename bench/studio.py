"""Loads of a whole studio: a history of a million matches, and rooms that sleep between turns of days."""

import asyncio
import statistics
import time
from pathlib import Path
from random import Random
from secrets import token_hex

import aiohttp
import psycopg

from bench.loads import RunConfig
from bench.usage import Figures, Usage, counters, redis_data_bytes
from salas import Player
from salas.engine.clock import GRACE_MS
from salas.engine.reservations import Reservation
from salas_cli.launcher import Deployment, Launcher, Postgres, start_postgres
from services.gateway.bus.client import BusClient
from shared.bus.rabbit import RabbitBus
from shared.messages import Answer, Done, OpenRoom, RoomNotice

FEW_MATCHES = 1000
MATCHES_PER_PLAYER = 10
REQUESTS = 40
FILL = (Path(__file__).parent / "fill_history.sql").read_text()
ROUTES = {
    "matches": "matches",
    "matches_of_game": "matches?game=pica",
    "match": "matches/{match}",
    "replay": "matches/{match}/replay",
    "player": "players/u{user}",
    "player_matches": "players/u{user}/matches",
    "leaderboard": "leaderboard?game=pica",
    "rank": "players/u{tied}/rank?game=pica",
    "versus": "players/u{user}/versus/u{rival}",
}
NOUGHTS = Path(__file__).parents[1] / "examples" / "noughts.py"
OPENING_AT_ONCE = 500


async def large_history(config: RunConfig) -> Figures:
    """`config.rooms` counts matches. Requests alternate between that history and a small one."""
    sizes, random = (FEW_MATCHES, max(config.rooms, FEW_MATCHES)), Random(0)
    async with Launcher() as launcher, aiohttp.ClientSession() as http:
        postgres = await start_postgres(launcher)
        urls = [await _serve_history(launcher, postgres, size) for size in sizes]
        figures: Figures = {"faults": 0}
        for name, route in ROUTES.items():
            times: list[list[float]] = [[], []]
            for _ in range(REQUESTS):
                for url, size, taken in zip(urls, sizes, times, strict=True):
                    user = random.randrange(size // MATCHES_PER_PLAYER - 1)
                    path = route.format(
                        match=f"{random.randrange(size):024x}",
                        user=user,
                        rival=user + 1,
                        tied=user - user % 7,
                    )
                    start = time.perf_counter()
                    response = await http.get(f"{url}/api/{path}")
                    await response.read()
                    taken.append(1000 * (time.perf_counter() - start))
                    figures["faults"] += not response.ok
            few, many = map(statistics.median, times)
            figures |= {
                f"{name}_growth": many / few,
                f"{name}_growth.few_ms": few,
                f"{name}_growth.many_ms": many,
            }
        await postgres.stop()
    return {"worst_growth": max(figures[f"{name}_growth"] for name in ROUTES), **figures}


async def _serve_history(launcher: Launcher, postgres: Postgres, matches: int) -> str:
    schema = f"s{token_hex(4)}"
    url = f"{postgres.url}?search_path={schema}"
    async with await psycopg.AsyncConnection.connect(postgres.url, autocommit=True) as connection:
        await connection.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
        service = await Deployment(launcher, database_url=url, rate_limits="off").add("up")
        while await (await connection.execute("SELECT to_regclass('salas_rating_counts')")).fetchone() == (
            None,
        ):
            await asyncio.sleep(0.1)
        await connection.execute(FILL.format(matches=matches, players=matches // MATCHES_PER_PLAYER))
        await connection.execute("VACUUM ANALYZE")
    return service.url


async def sleeping_rooms(config: RunConfig) -> Figures:
    """The CPU of a deployment with no rooms, and then with these, all in mid-match with nobody connected."""
    async with config.start(game=NOUGHTS) as stack:

        async def measure() -> tuple[float, float, float]:
            await asyncio.sleep(GRACE_MS / 1000)
            before, loads = Usage.of(stack.processes), (await counters(stack))["loads"]
            await asyncio.sleep(config.seconds)
            after, woken = Usage.of(stack.processes), (await counters(stack))["loads"] - loads
            seconds = sum(after.cpu_seconds.values()) - sum(before.cpu_seconds.values())
            return seconds / (after.at - before.at), woken, await redis_data_bytes(stack)

        idle_cores, _, idle_bytes = await measure()
        env = stack.services[0].env
        opened = await _open_rooms(
            RabbitBus([env["SALAS_AMQP_URL"]], env["SALAS_PREFIX"], "classic"), config.rooms
        )
        cores, woken, stored_bytes = await measure()
    return {
        "rooms": opened,
        "wakes": woken,
        "cores_growth": cores / idle_cores,
        "cores_growth.none": idle_cores,
        "cores_growth.many": cores,
        "redis_kb_per_room": (stored_bytes - idle_bytes) / opened / 1024,
        "faults": config.rooms - opened,
    }


async def _open_rooms(bus: RabbitBus, count: int) -> int:
    """With the command that the server API sends, since HTTP would take most of the run."""

    async def keep_opening() -> int:
        opened = 0
        for number in numbers:
            players = [Player(user, user=user, subject=user) for user in (f"a{number}", f"b{number}")]
            command = OpenRoom("noughts", f"R{number}", f"request-{number}", 1, Reservation(players))
            opened += isinstance(await client.request(command), Done)
        return opened

    def deliver(notice: RoomNotice) -> None:
        if isinstance(notice, Answer):
            client.on_answer(notice)

    numbers = iter(range(count))
    client = BusClient(bus, "bench", deliver, lambda: None, accepts_streams=False)
    running = asyncio.create_task(client.run())
    try:
        return sum(await asyncio.gather(*(keep_opening() for _ in range(OPENING_AT_ONCE))))
    finally:
        running.cancel()
