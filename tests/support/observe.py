"""Watching a deployment from outside: its metrics, and states for which no event exists."""

import asyncio
import inspect

import aiohttp
import psutil
from prometheus_client.parser import text_string_to_metric_families

from salas_cli.launcher import Deployment
from tests.support.inbox import PATIENCE

TIMEOUT = aiohttp.ClientTimeout(total=PATIENCE)


async def status(url, **options):
    """The status of a GET, or None if nobody listens."""
    try:
        async with aiohttp.request("GET", url, timeout=TIMEOUT, **options) as response:
            return response.status
    except aiohttp.ClientConnectionError:
        return None


async def samples(service):
    url = f"{service.admin_url}/metrics"
    async with aiohttp.request("GET", url, raise_for_status=True, timeout=TIMEOUT) as response:
        families = text_string_to_metric_families(await response.text())
    return [sample for family in families for sample in family.samples]


async def metric(source, name, /, **labels):
    """The sum of the samples with this name and these labels, in a service or a deployment's running ones."""
    services = source.services if isinstance(source, Deployment) else [source]
    scrapes = await asyncio.gather(*(samples(service) for service in services if service.running))
    return sum(
        sample.value
        for scrape in scrapes
        for sample in scrape
        if sample.name == name and labels.items() <= sample.labels.items()
    )


async def eventually(probe, expected=True, timeout=PATIENCE):
    """Call `probe`, a plain or asynchronous function, until it returns `expected`."""
    __tracebackhide__ = True
    deadline = asyncio.get_running_loop().time() + timeout
    while True:
        found = probe()
        found = await found if inspect.isawaitable(found) else found
        if found == expected or asyncio.get_running_loop().time() > deadline:
            assert found == expected
            return
        await asyncio.sleep(0.05)


def alive(processes):
    """Those of these `psutil` processes that have not ended."""

    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]
