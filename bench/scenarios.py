"""The loads, and what Salas aims for under each."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bench import churn
from bench.driving import OPENING_SECONDS, Driver
from bench.stacks import NODE_REDIS, SALAS, SERVERS, Stacks
from bench.targets import Target
from bench.usage import Figures

THINK_SECONDS = 2
NOISE = 1.1
"""Equal costs differ by about this much from run to run."""


@dataclass(frozen=True)
class Trial:
    stacks: Stacks
    server: str
    rooms: int
    seconds: float


@dataclass(frozen=True)
class Scenario:
    summary: str
    run: Callable[[Trial], Awaitable[Figures]]
    rooms: int
    seconds: float
    targets: list[Target]
    servers: tuple[str, ...] = (SALAS,)
    runs: int = 3


async def moves(trial: Trial, *, think: float, compression: bool = False, memory: bool = False) -> Figures:
    async with trial.stacks.start(trial.server) as stack:
        driver = Driver(
            stack, "moves", rooms=trial.rooms, seconds=trial.seconds, think=think, compression=compression
        )
        return await driver.measure(rooms=trial.rooms if memory else 0)


async def deadlines(trial: Trial) -> Figures:
    async with trial.stacks.start(trial.server) as stack:
        return await Driver(stack, "deadlines", rooms=trial.rooms, seconds=trial.seconds).measure()


async def strokes(trial: Trial) -> Figures:
    async with trial.stacks.start(trial.server) as stack:
        driver = Driver(stack, "strokes", rooms=trial.rooms, seconds=trial.seconds, players=8, rate=60)
        return await driver.measure()


async def scaling(trial: Trial) -> Figures:
    """Both make as many moves a second, so that fuller batches cannot flatter the larger."""
    tenth = Trial(trial.stacks, trial.server, max(1, trial.rooms // 10), trial.seconds)
    few = await moves(tenth, think=THINK_SECONDS * tenth.rooms / trial.rooms, memory=True)
    many = await moves(trial, think=THINK_SECONDS, memory=True)
    for each in (few, many):
        # The broker holds no rooms, and its collector moves more memory than the few rooms take.
        each["kb_per_room"] -= each["kb_per_room.rabbitmq-1"]
    figures = {"faults": few["faults"] + many["faults"]}
    for name in ("moves_per_second", "cpu_us_per_move", "kb_per_room"):
        if few.get(name) and name in many:
            figures |= {
                f"{name}_growth": many[name] / few[name],
                f"{name}_growth.few": few[name],
                f"{name}_growth.many": many[name],
            }
    return figures


async def mass_drop(trial: Trial) -> Figures:
    """The crowd has a process of its own: killing it drops every socket at once, and spares the stopwatch."""
    async with trial.stacks.start(trial.server) as stack:
        crowd = Driver(stack, "moves", rooms=trial.rooms, seconds=OPENING_SECONDS, think=THINK_SECONDS)
        await crowd.reach("start")
        rest = Driver(stack, "moves", rooms=50, seconds=trial.seconds, think=0.1)
        await rest.reach("start")
        figures, _ = await asyncio.gather(rest.measure(), crowd.process.kill())
        return {name: value for name, value in figures.items() if not name.startswith("cpu_us_per_move")}


async def opening_and_closing(trial: Trial) -> Figures:
    retention = churn.retention_seconds(trial.seconds)
    async with trial.stacks.start(trial.server, retention_seconds=retention) as stack:
        return await churn.churn(stack, trial.rooms, trial.seconds)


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
        seconds=6,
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
        seconds=6,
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
        "the paced load against a tenth of the rooms at the same rate of moves",
        scaling,
        rooms=5000,
        seconds=5,
        targets=[Target("cpu_us_per_move_growth", "<=", NOISE), Target("kb_per_room_growth", "<=", NOISE)],
    ),
    "drop": Scenario(
        "every socket of the paced load drops at once, while 50 other rooms play on",
        mass_drop,
        rooms=5000,
        seconds=5,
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
