"""The upgrade as the changelog describes it, and as it should not be done."""

import asyncio
import re
from collections import Counter

import pytest

from salas_cli.launcher import SERVICES
from shared.messages import RoomId
from tests.features.steps import Api, store_of
from tests.support import pica
from tests.support.observe import eventually
from tests.upgrade.matches import STOP_SECONDS, all_matches, recover, step

pytestmark = pytest.mark.long


def assert_no_errors(deployment):
    for service in deployment.services:
        assert not re.search('"level": "error"|Traceback', service.log())


async def test_matches_go_on_after_the_old_processes_stop_and_the_new_ones_start(site, http):
    await site.start_old(*SERVICES)
    matches = all_matches(site)
    await step(matches)
    await step(matches)

    await site.old.stop()
    await asyncio.sleep(STOP_SECONDS)
    site.receiver.status = 204
    new = await site.start_new(port=site.old.gateways[0].port)

    await step(matches)
    games = Counter(pica=3, sketchrace=1) + Counter(["noughts", "blitz"] if site.has_backend else [])
    recorded = await Api(http, new).wait_for(games.total(), "matches")
    assert Counter(match["game"] for match in recorded) == games
    assert_no_errors(new)


async def test_releases_that_run_side_by_side_by_mistake_harm_no_data(site, http):
    """They share their queues. With no new worker, all that the new processes send reaches an old one."""
    new = await site.start_new()
    (url,), (worker,) = new.urls, new.of("rooms")
    host, guest = await site.pair(url)
    code = await pica.start(host, guest, seconds=600)
    await worker.stop()

    async def stored():
        async with store_of(new) as store:
            return await store.client.hgetall(store.keys.room(RoomId("pica", code)))

    before = await stored()
    await site.start_old("up")
    (old,) = site.old.services
    host.emit("guess", pica.GUEST_SECRET)
    (await site.player()).emit("unirseSala", code)
    await eventually(lambda: "left a room to a worker that knows" in old.log())
    await pica.play(*await site.pair())
    unfinished = await site.pair()
    await pica.start(*unfinished, seconds=600)
    await old.kill()
    assert await stored() == before != {}

    await worker.start()
    assert (await guest.until("salas:result"))["winner"] == 0
    await recover(*unfinished, url=url)
    await pica.finish(*unfinished)
    await Api(http, new).wait_for(3, "matches")
    assert_no_errors(new)
