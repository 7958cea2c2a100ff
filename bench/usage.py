"""What processes have used."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import psutil
from redis.asyncio import Redis

from bench.stacks import Stack
from salas_cli.launcher import Process
from shared.errors import StartupError

REDIS_DATA = "redis-data"
Figures = dict[str, float]


@dataclass(frozen=True)
class Usage:
    at: float
    cpu_seconds: Figures
    resident_bytes: Figures

    @classmethod
    def of(cls, processes: Iterable[Process]) -> "Usage":
        usage = cls(time.monotonic(), {}, {})
        for process in processes:
            if not process.running:
                raise StartupError(f"{process.name} died: {process.log()[-1000:].strip()}")
            watched = psutil.Process(process.pid)
            # Redis rewrites its AOF in a child, which counts both while it lives and once it has ended.
            family = [watched, *watched.children(recursive=True)]
            usage.cpu_seconds[process.name] = sum(map(cpu_seconds, family))
            usage.resident_bytes[process.name] = watched.memory_info().rss
        return usage


def cpu_seconds(process: psutil.Process) -> float:
    try:
        times = process.cpu_times()
    except psutil.NoSuchProcess:
        return 0
    return times.user + times.system + times.children_user + times.children_system


def growth(before: Figures, after: Figures, per: float) -> Figures:
    return {name: (after[name] - before[name]) / per for name in before}


def with_parts(name: str, parts: Figures) -> Figures:
    return {name: sum(parts.values())} | {f"{name}.{part}": value for part, value in parts.items()}


async def redis_data_bytes(stack: Stack) -> float:
    """What Redis has allocated, which shows a leak sooner than its resident size does."""
    assert stack.redis
    async with Redis.from_url(stack.redis.url) as redis:
        return float((await redis.info("memory"))["used_memory"])
