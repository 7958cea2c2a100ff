"""Checking that a limit's refusals are counted."""

from contextlib import asynccontextmanager

from tests.support.observe import eventually, metric


def refusals(deployment, limit):
    return metric(deployment, "salas_refusals_total", limit=limit)


@asynccontextmanager
async def counted(deployment, limit, times=1):
    """The block is refused at this limit exactly so many times."""
    before = await refusals(deployment, limit)
    yield
    await eventually(lambda: refusals(deployment, limit), before + times)
