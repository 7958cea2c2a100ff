"""What processes have used."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import aiohttp
import psutil
from prometheus_client.parser import text_string_to_metric_families

from bench.stacks import Stack
from bench.topologies import command
from salas_cli.launcher import Process
from shared.errors import StartupError

REDIS_DATA = "redis-data"
Figures = dict[str, float]
COUNTERS: dict[tuple[str, ...], str] = {
    ("salas_batches_total",): "rabbitmq_messages",
    ("salas_gateway_messages_total", "rabbitmq"): "rabbitmq_messages",
    ("salas_gateway_messages_total", "stream"): "stream_messages",
    ("salas_room_reads_total", "redis"): "loads",
    ("salas_stale_reads_total",): "stale_reads",
    ("salas_resends_total",): "resends",
}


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


def with_parts(name: str, processes: Figures) -> Figures:
    """The sum over processes, and over those of each kind."""
    figures = {name: sum(processes.values())}
    for process, value in processes.items():
        part = f"{name}.{process.rpartition('-')[0]}"
        figures[part] = figures.get(part, 0) + value
    return figures


async def redis_data_bytes(stack: Stack) -> float:
    """What Redis has allocated for data, which shows a leak sooner than its resident size does."""
    memory = [await command(node, "INFO", "memory") for node in stack.redis]
    return float(sum(each["used_memory"] - each["mem_not_counted_for_evict"] for each in memory))


async def counters(stack: Stack, names: dict[tuple[str, ...], str] = COUNTERS) -> Figures:
    """Sums over Salas's services. `names` has a name for each metric that is wanted, with its labels."""
    sums: Figures = {}
    for service in stack.services:
        async with aiohttp.request("GET", f"{service.admin_url}/metrics") as response:
            families = text_string_to_metric_families(await response.text())
        for sample in (sample for family in families for sample in family.samples):
            if name := names.get((sample.name, *sample.labels.values())):
                sums[name] = sums.get(name, 0) + sample.value
    return sums
