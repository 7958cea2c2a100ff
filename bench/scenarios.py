"""The loads, and what Salas aims for under each."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from bench import churn
from bench.run_driver import OPENING_SECONDS, Driver
from bench.stacks import NODE_REDIS, SALAS, SERVERS, Stacks
from bench.targets import Target
from bench.usage import Figures

THINK_SECONDS = 2
NOISE = 1.1
"""Equal costs differ by about this much from run to run."""


@dataclass(frozen=True)
class RunConfig:
    stacks: Stacks
    server: str
    rooms: int
    seconds: float


@dataclass(frozen=True)
class Scenario:
    summary: str
    run: Callable[[RunConfig], Awaitable[Figures]]
    rooms: int
    seconds: float
    targets: list[Target]
    servers: tuple[str, ...] = (SALAS,)
    runs: int = 3


async def moves(
    config: RunConfig, *, think: float, compression: bool = False, memory: bool = False
) -> Figures:
    async with config.stacks.start(config.server) as stack:
        driver = Driver(
            stack, "moves", rooms=config.rooms, seconds=config.seconds, think=think, compression=compression
        )
        return await driver.measure(rooms=config.rooms if memory else 0)


async def deadlines(config: RunConfig) -> Figures:
    async with config.stacks.start(config.server) as stack:
        return await Driver(stack, "deadlines", rooms=config.rooms, seconds=config.seconds).measure()


async def strokes(config: RunConfig) -> Figures:
    async with config.stacks.start(config.server) as stack:
        driver = Driver(stack, "strokes", rooms=config.rooms, seconds=config.seconds, players=8, rate=60)
        return await driver.measure()


async def scaling(config: RunConfig) -> Figures:
    """A tenth, half and all of the rooms, at one rate of moves, so that fuller batches flatter none.

    Memory is compared by its two slopes, which leaves out what a process takes whatever its load.
    """
    sizes = [max(1, config.rooms // 10), max(2, config.rooms // 2), max(3, config.rooms)]
    runs = [
        await moves(replace(config, rooms=rooms), think=THINK_SECONDS * rooms / config.rooms, memory=True)
        for rooms in sizes
    ]
    kb = [run["kb_per_room"] * rooms for run, rooms in zip(runs, sizes, strict=True)]
    pairs = {
        name: (runs[0].get(name, 0), runs[-1].get(name, 0))
        for name in ("moves_per_second", "cpu_us_per_move")
    }
    pairs["kb_per_room"] = ((kb[1] - kb[0]) / (sizes[1] - sizes[0]), (kb[2] - kb[1]) / (sizes[2] - sizes[1]))
    figures = {"faults": sum(run["faults"] for run in runs)}
    for name, (few, many) in pairs.items():
        if few:
            figures |= {f"{name}_growth": many / few, f"{name}_growth.few": few, f"{name}_growth.many": many}
    return figures


async def mass_drop(config: RunConfig) -> Figures:
    """One driver is killed, which drops all its sockets at once, while another measures the other rooms."""
    async with config.stacks.start(config.server) as stack:
        dropped = Driver(stack, "moves", rooms=config.rooms, seconds=OPENING_SECONDS, think=THINK_SECONDS)
        await dropped.wait_for_mark("start")
        rest = Driver(stack, "moves", rooms=50, seconds=config.seconds, think=0.1)
        await rest.wait_for_mark("start")
        figures, _ = await asyncio.gather(rest.measure(), dropped.process.kill())
        return {name: value for name, value in figures.items() if not name.startswith("cpu_us_per_move")}


async def opening_and_closing(config: RunConfig) -> Figures:
    retention = churn.retention_seconds(config.seconds)
    async with config.stacks.start(config.server, retention_seconds=retention) as stack:
        return await churn.churn(stack, config.rooms, config.seconds)


GATEWAY_MEMORY = Target("gateway_kb_per_connection", "<=", 30)
SCENARIOS = {
    "saturated": Scenario(
        "Pica with no think time",
        partial(moves, think=0),
        rooms=1000,
        seconds=5,
        targets=[
            Target("cpu_us_per_move", "<=", 0.75, NODE_REDIS),
            Target("moves_per_second", ">=", 1.5, NODE_REDIS),
        ],
        servers=SERVERS,
    ),
    "paced": Scenario(
        "Pica with a mean think time of 2 s",
        partial(moves, think=THINK_SECONDS, memory=True),
        rooms=5000,
        seconds=25,  # One whole round of heartbeats.
        targets=[Target("p99_ms", "<=", 1, NODE_REDIS), GATEWAY_MEMORY],
        servers=SERVERS,
    ),
    "compression": Scenario(
        "the paced load, from clients that offer compression",
        partial(moves, think=THINK_SECONDS, memory=True, compression=True),
        rooms=5000,
        seconds=3,
        targets=[GATEWAY_MEMORY],
    ),
    "idle": Scenario(
        "Pica on an idle system, with a mean think time of 30 ms",
        partial(moves, think=0.03),
        rooms=1,
        seconds=3,
        targets=[Target("p50_ms", "<", 3)],
        servers=SERVERS,
    ),
    "deadlines": Scenario(
        "a deadline in every room within one second",
        deadlines,
        rooms=5000,
        seconds=15,
        targets=[Target("p99_ms", "<", 100), Target("early", "<=", 0), Target("spread_ms", "<=", 1000)],
    ),
    "strokes": Scenario(
        "SketchRace with 8 players and 60 strokes a second in each room; a move is a stroke",
        strokes,
        rooms=50,
        seconds=5,
        targets=[Target("p99_ms", "<", 50)],
    ),
    "scaling": Scenario(
        "the paced load against a tenth and half of the rooms at the same rate of moves",
        scaling,
        rooms=5000,
        seconds=5,
        targets=[Target("cpu_us_per_move_growth", "<=", NOISE), Target("kb_per_room_growth", "<=", NOISE)],
    ),
    "drop": Scenario(
        "every socket of the paced load drops at once, while 50 other rooms play on",
        mass_drop,
        rooms=5000,
        seconds=36,  # The seats are kept for 30 s, and then all end at once too.
        targets=[Target("max_ms", "<", 1000)],
    ),
    "churn": Scenario(
        "rooms of all three games opening and closing",
        opening_and_closing,
        rooms=200,
        seconds=600,
        targets=[Target("worst_growth_percent", "<=", 5)],
        runs=1,
    ),
}
