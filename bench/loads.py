"""The loads. Each starts a server, drives it, and returns what it measured."""

import asyncio
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, replace

from bench import churn
from bench.run_driver import OPENING_SECONDS, Driver
from bench.stacks import BASELINES, FOLDER, Shape, Stack, Stacks
from bench.usage import Figures, counters
from salas_client import connect

THINK_SECONDS = 2
MOVES_IN_A_GAME = 12
DUEL = FOLDER / "duel.py"
P99_LIMIT_MS = 100
CAPACITY_STEPS = 4
ROOMS_WITH_TASKS = 10


@dataclass(frozen=True)
class RunConfig:
    stacks: Stacks
    server: str
    shape: Shape
    rooms: int
    seconds: float

    def start(self, **settings: object) -> AbstractAsyncContextManager[Stack]:
        return self.stacks.start(
            self.server, replace(self.shape, settings={**self.shape.settings, **settings})
        )


def _game(config: RunConfig, studio: bool) -> tuple[str, dict[str, object]]:
    """What to play, and the settings for that. A baseline has only Pica."""
    return ("duel", {"game": DUEL}) if studio and config.server not in BASELINES else ("pica", {})


async def games(config: RunConfig, *, think: float, studio: bool = False) -> Figures:
    game, settings = _game(config, studio)
    # These players are not the load tester's, and all have one address.
    async with config.start(**settings, creations_per_minute=1e6, api_requests_per_minute=1e6) as stack:
        warm_up_ms = 1000 * (2 + 1.25 * MOVES_IN_A_GAME * think)
        options = {"rooms": config.rooms, "think": think, "warm_up_ms": warm_up_ms}
        return await Driver(stack, "games", game=game, seconds=config.seconds, **options).measure()


async def capacity(config: RunConfig) -> Figures:
    """Searches for the most players in whole games whose moves stay within the limit, from `config.rooms`."""
    held, failed, rooms = 0, 0, config.rooms
    best: Figures = {"faults": 0}
    for _ in range(CAPACITY_STEPS):
        run = await games(replace(config, rooms=rooms), think=1, studio=True)
        if not run["moves_per_second"]:
            return run
        if run["faults"] or run["p99_ms"] > P99_LIMIT_MS:
            failed = rooms
        else:
            held, best = rooms, run
        rooms = max(1, (held + failed) // 2) if failed else 3 * rooms // 2
    return {"players": 2 * held, "players_too_many": 2 * failed, **best}


async def moves(
    config: RunConfig, *, think: float, compression: bool = False, memory: bool = False, studio: bool = False
) -> Figures:
    game, settings = _game(config, studio)
    async with config.start(**settings) as stack:
        options = {"rooms": config.rooms, "think": think, "compression": compression}
        driver = Driver(stack, "moves", game=game, seconds=config.seconds, **options)
        return await driver.measure(rooms=config.rooms if memory else 0)


async def waiting_tasks(config: RunConfig) -> Figures:
    """The same moves on one deployment, before and after other rooms of their game have started tasks."""

    async def play() -> Figures:
        driver = Driver(stack, "moves", game="duel", rooms=config.rooms, seconds=config.seconds, think=1)
        return await driver.measure()

    async with config.start(game=FOLDER / "duel_with_tasks.py") as stack, AsyncExitStack() as clients:
        none = await play()
        for _ in range(ROOMS_WITH_TASKS):
            client = await clients.enter_async_context(connect(stack.urls[0]))
            await (await client.create("duel")).send("ask")
        many = await play()
        figures = await counters(stack, {("salas_task_backlog", "duel"): "backlog"})
    figures["faults"] = none["faults"] + many["faults"]
    for name in ("cpu_us_per_move", "p50_ms", "p99_ms"):
        growth = f"{name}_growth"
        figures |= {
            growth: many[name] / none[name],
            f"{growth}.none": none[name],
            f"{growth}.many": many[name],
        }
    return figures


async def deadlines(config: RunConfig) -> Figures:
    async with config.start() as stack:
        return await Driver(stack, "deadlines", rooms=config.rooms, seconds=config.seconds).measure()


async def strokes(config: RunConfig) -> Figures:
    async with config.start() as stack:
        driver = Driver(stack, "strokes", rooms=config.rooms, seconds=config.seconds, players=8, rate=60)
        return await driver.measure()


async def spectators(config: RunConfig) -> Figures:
    """There is one room, and `config.rooms` counts its spectators."""
    async with config.start(max_spectators=config.rooms) as stack:
        return await Driver(stack, "spectators", spectators=config.rooms, seconds=config.seconds).measure()


async def lobby(config: RunConfig) -> Figures:
    async with config.start() as stack:
        return await Driver(stack, "lobby", rooms=config.rooms, seconds=config.seconds).measure()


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
    async with config.start() as stack:
        dropped = Driver(stack, "moves", rooms=config.rooms, seconds=OPENING_SECONDS, think=THINK_SECONDS)
        await dropped.wait_for_mark("start")
        rest = Driver(stack, "moves", rooms=50, seconds=config.seconds, think=0.1)
        await rest.wait_for_mark("start")
        figures, _ = await asyncio.gather(rest.measure(), dropped.process.kill())
        return {name: value for name, value in figures.items() if not name.startswith("cpu_us_per_move")}


async def opening_and_closing(config: RunConfig) -> Figures:
    retention = churn.retention_seconds(config.seconds)
    async with config.start(retention_seconds=retention) as stack:
        return await churn.churn(stack, config.rooms, config.seconds)
