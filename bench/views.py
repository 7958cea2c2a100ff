"""What a move of a studio's game costs, by the size of its view, its table and its audience.

There is one room, so the deployment's idle CPU is measured first, and left out.
"""

import asyncio
from pathlib import Path

from bench.loads import RunConfig
from bench.run_driver import Driver
from bench.stacks import Stack
from bench.topologies import command
from bench.usage import Figures, Usage

QUIZ = Path(__file__).with_name("quiz.py")
KILOBYTES = (1, 10, 100)
ANSWERS_PER_SECOND = 12.5
"""A table of 100 takes 8 s for a round."""


async def by_size(config: RunConfig) -> Figures:
    """`config.rooms` is the largest table."""
    figures: Figures = {"faults": 0, "most_bytes_per_client": 0}
    largest = min(100, max(11, config.rooms))
    async with config.start(game=QUIZ) as stack:
        idle = await _idle_cores(stack, config.seconds)
        for kb in KILOBYTES:
            for players in (2, 10, largest):
                run = await _play(
                    stack, config, idle, players=players, kb=kb, spectators=1, rate=ANSWERS_PER_SECOND
                )
                figures["faults"] += run.pop("faults")
                figures["most_bytes_per_client"] = max(
                    figures["most_bytes_per_client"], run["bytes_per_client"]
                )
                figures |= {f"{name}_{kb}_kb_{players}_players": value for name, value in run.items()}
    few, many = (
        players * sum(figures[f"cpu_ms_{kb}_kb_{players}_players"] for kb in KILOBYTES[:2])
        for players in (10, largest)
    )
    return {"round_growth": many / few, **figures}


async def crowd(config: RunConfig) -> Figures:
    """`config.rooms` counts the spectators."""
    async with config.start(game=QUIZ, max_spectators=config.rooms) as stack:
        idle = await _idle_cores(stack, config.seconds)
        return await _play(stack, config, idle, players=2, kb=10, spectators=config.rooms, rate=4)


async def _idle_cores(stack: Stack, seconds: float) -> float:
    await asyncio.sleep(2)
    before = Usage.of(stack.processes)
    await asyncio.sleep(seconds)
    after = Usage.of(stack.processes)
    return (sum(after.cpu_seconds.values()) - sum(before.cpu_seconds.values())) / (after.at - before.at)


async def _play(stack: Stack, config: RunConfig, idle_cores: float, **options: float) -> Figures:
    [redis], pattern = stack.redis, "*:room:quiz:*"
    earlier = set(await command(redis, "KEYS", pattern))
    driver = Driver(stack, "quiz", seconds=config.seconds, **options)
    run = await driver.measure()
    [room] = set(await command(redis, "KEYS", pattern)) - earlier
    stored = await command(redis, "MEMORY", "USAGE", room, "SAMPLES", 0)
    await driver.process.stop()
    await asyncio.sleep(1)
    return {
        "cpu_ms": 1000 * (run["server_cores"] - idle_cores) / run["moves_per_second"],
        "redis_kb": stored / 1000,
        **{name: run[name] for name in ("bytes_per_client", "p99_ms", "faults")},
    }
