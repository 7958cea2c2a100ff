"""The upgrade as the changelog describes it, and as it should not be done."""

import asyncio
import re
from collections import Counter

from salas_cli.launcher import SERVICES
from tests.features.steps import Api
from tests.support import pica
from tests.support.observe import eventually
from tests.upgrade.matches import STOP_SECONDS, all_matches, recover, step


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
    await site.start_old("up")
    (old,) = site.old.services
    staying, moving, stranger = await site.pair(), await site.pair(), await site.player()
    await pica.start(*staying, seconds=600)
    code = await pica.start(*moving, seconds=600)

    # The two share their queues, so each takes messages that were meant for the other.
    new = await site.start_new()
    (url,) = new.urls
    await moving[0].drop()
    await moving[0].reconnect(url)
    stranger.emit("unirseSala", code)
    await eventually(lambda: "left a room to a worker that knows" in old.log())

    await old.kill()
    await recover(*staying, moving[1], url=url)
    await asyncio.gather(pica.finish(*staying), pica.finish(*moving))
    await Api(http, new).wait_for(2, "matches")
    assert_no_errors(new)
