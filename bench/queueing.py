"""What a ticket costs, and how soon a pair is seated, behind a short queue and a long one."""

import asyncio
import statistics
import time
from itertools import count
from random import Random

from bench.loads import RunConfig
from bench.stacks import Stack
from bench.usage import Figures, Usage
from salas_cli.loadtest.client import Client, new_session
from services.gateway.bus.client import BusClient
from shared.bus.rabbit import RabbitBus
from shared.messages import Pairing, Ticket

FEW = 100
PAIRS = 40
TICKETS = 2000
AT_ONCE = 50
PATIENCE_SECONDS = 20
APART = 10**6
"""Between the ratings of those who wait, so that no window reaches another during the run."""


async def long_queue(config: RunConfig) -> Figures:
    """`config.rooms` counts those who wait. Their tickets come from here, as a gateway would send them."""
    async with config.start(creations_per_minute=1e6) as stack:
        env, random, numbers = stack.services[0].env, Random(0), count()
        bus = RabbitBus([env["SALAS_AMQP_URL"]], env["SALAS_PREFIX"], "classic")
        gateway = BusClient(bus, "bench", lambda _: None, lambda: None, accepts_streams=False)
        unqueued: list[object] = []

        async def send(ratings: list[int], *, cancel: bool = False) -> None:
            for start in range(0, len(ratings), AT_ONCE):
                names = {f"t{next(numbers)}": rating for rating in ratings[start : start + AT_ONCE]}
                for is_cancel in (False, True) if cancel else (False,):
                    tickets = [
                        Ticket(
                            0,
                            "pica",
                            False,
                            name,
                            name,
                            "",
                            time.time(),
                            is_cancel,
                            interval_ms=50_000,
                            rating=rating,
                        )
                        for name, rating in names.items()
                    ]
                    answers = await asyncio.gather(*map(gateway.ask, tickets))
                    if not is_cancel:
                        unqueued.extend(each for each in answers if not _is_waiting(each))

        async def measure(waiting: range) -> tuple[float, float]:
            await send([APART * (n + 1) for n in waiting])
            before = Usage.of(stack.processes)
            # Among the first hundred both times, so that the tickets of a batch share as many neighbours.
            between = [
                n * APART + APART // 2
                for _ in range(TICKETS // AT_ONCE)
                for n in random.sample(range(FEW), AT_ONCE)
            ]
            await send(between, cancel=True)
            seconds = sum(Usage.of(stack.processes).cpu_seconds.values()) - sum(before.cpu_seconds.values())
            return 1e6 * seconds / TICKETS, statistics.median(
                [await _seat_a_pair(stack) for _ in range(PAIRS)]
            )

        running = asyncio.create_task(gateway.run())
        try:
            (few_us, few_ms), (many_us, many_ms) = (
                await measure(range(FEW)),
                await measure(range(FEW, config.rooms)),
            )
        finally:
            running.cancel()
    return {
        "cpu_us_per_ticket_growth": many_us / few_us,
        "cpu_us_per_ticket_growth.few": few_us,
        "cpu_us_per_ticket_growth.many": many_us,
        "seated_p50_ms": many_ms,
        "seated_p50_ms.few": few_ms,
        "faults": len(unqueued),
    }


def _is_waiting(answer: object) -> bool:
    return isinstance(answer, Pairing) and answer.status == "waiting"


async def _seat_a_pair(stack: Stack) -> float:
    """Milliseconds from the second player's request until both have their seats."""
    async with new_session() as session:
        players = [Client(session, {}, PATIENCE_SECONDS) for _ in stack.urls[:2]]
        for player, url in zip(players, stack.urls, strict=False):
            player.handlers["info"] = player.handlers["salas:queued"] = lambda _: None
            await player.connect(url)
        await players[0].emit("salas:quick-match", {"game": "pica"})
        await asyncio.sleep(0.1)
        start = time.perf_counter()
        await players[1].emit("salas:quick-match", {"game": "pica"})
        await asyncio.gather(*(player.expect("salaLista") for player in players))
        elapsed = time.perf_counter() - start
        await asyncio.gather(*(player.leave() for player in players))
    return 1000 * elapsed
