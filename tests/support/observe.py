"""Watching a deployment from outside: its metrics, and states for which no event exists."""

import asyncio
import inspect

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from tests.support.inbox import PATIENCE


async def status(url, **options):
    """The status of a GET, or None if nobody listens."""
    try:
        async with aiohttp.request("GET", url, **options) as response:
            return response.status
    except aiohttp.ClientConnectionError:
        return None


async def samples(service):
    async with aiohttp.request("GET", f"{service.admin_url}/metrics", raise_for_status=True) as response:
        families = text_string_to_metric_families(await response.text())
    return [sample for family in families for sample in family.samples]


async def metric(deployment, name, **labels):
    """The sum, over all running services, of the samples that have this name and these labels."""
    scrapes = await asyncio.gather(*(samples(service) for service in deployment.services if service.running))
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
