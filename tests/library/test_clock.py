"""`client.now()` is the server's time, whatever happens to the device's clocks."""

import time

import pytest

from tests.library.conftest import SETTINGS

pytestmark = pytest.mark.js

MINUTE = 60_000
NEVER_QUIET = 60 * MINUTE
"""With this `silence`, the heartbeat asks nothing, as in a match whose moves keep coming."""


@pytest.fixture(scope="module")
async def server(deploy_for_module):
    return (await deploy_for_module(**SETTINGS)).gateways[0]


@pytest.fixture
async def ana(library, server):
    yield library.connect(server.url, silence=NEVER_QUIET)
    await library.shift_clocks(date=0, counter=0)


async def minutes_off(client):
    return round((await client.call("now") - time.time() * 1000) / MINUTE)


@pytest.mark.parametrize("shift", [MINUTE, -MINUTE])
async def test_setting_the_devices_clock_changes_nothing(library, ana, shift):
    await ana.call("create", "tally")
    await library.shift_clocks(date=shift, counter=0)
    assert await minutes_off(ana) == 0
    await ana.send("add", 1)
    assert await minutes_off(ana) == 0


@pytest.mark.parametrize("date", [0, MINUTE], ids=["alone", "and the clock is set"])
async def test_a_sleep_that_stops_the_counter_is_made_up_for(library, ana, date):
    await ana.call("create", "tally")
    await library.shift_clocks(date=date, counter=-5 * MINUTE)
    for number in range(2):
        await ana.send("add", number)
    assert await minutes_off(ana) == 0


async def test_a_sleep_with_no_connection_is_made_up_for(library, ana):
    await ana.call("rooms")
    await ana.call("close")
    await library.shift_clocks(date=0, counter=-5 * MINUTE)
    assert await minutes_off(ana) == 0


async def test_clocks_that_drift_together_are_checked_during_a_busy_match(library, ana):
    await ana.call("create", "tally")
    await library.shift_clocks(date=MINUTE, counter=MINUTE)
    for number in range(2):
        await ana.send("add", number)
    assert await minutes_off(ana) == 0
