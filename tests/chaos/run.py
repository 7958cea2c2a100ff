"""Plays the scenarios, on one deployment for each shape of Redis, while a crowd plays."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from time import monotonic

from salas_cli.launcher import Deployment, start_rabbitmq
from salas_cli.loadtest.client import new_session
from tests.chaos.crowd import Crowd
from tests.chaos.scenarios import SCENARIOS, Site
from tests.support.observe import eventually

WATCH_SECONDS = 1.5
"""Play goes on for this long after a failure, and again once all have caught up."""


@dataclass
class Outcome:
    pauses: dict = field(default_factory=dict)
    """The longest that any player waited, by scenario."""
    sent_again: dict = field(default_factory=dict)
    """Commands that were lost with their connection, by scenario."""
    put_off: dict = field(default_factory=dict)
    """New rooms that were refused for overload, by scenario."""
    faults: list = field(default_factory=list)
    finished: Counter = field(default_factory=Counter)
    counts: Counter = field(default_factory=Counter)


async def run(launcher, names, rooms, announce=lambda _: None):
    outcome, rabbitmq = Outcome(), await start_rabbitmq(launcher)
    for store, group in groupby(names, lambda name: SCENARIOS[name].store):
        redis = await store(launcher)
        deployment = Deployment(launcher, amqp_url=rabbitmq.url, **redis.settings, rate_limits="off")
        try:
            await deployment.start(gateway=2, rooms=2, matchmaker=2, timer=2)
            await _play_through(Site(deployment, rabbitmq, redis), list(group), rooms, outcome, announce)
        finally:
            await deployment.kill()
            for server in redis.sentinels + redis.nodes:
                await server.kill()
    await rabbitmq.kill()
    return outcome


async def _play_through(site, names, rooms, outcome, announce):
    async with new_session() as session:
        crowd, spans = Crowd(site.deployment.urls, rooms, session), {}
        try:
            await crowd.open()
            for name in names:
                announce(name)
                await asyncio.sleep(WATCH_SECONDS)
                since = await SCENARIOS[name].strike(site)
                await asyncio.sleep(WATCH_SECONDS)
                await crowd.catch_up()
                await asyncio.sleep(WATCH_SECONDS)
                spans[name] = since, monotonic()
                outcome.sent_again[name] = crowd.counts.pop("sent again", 0)
                for service in site.deployment.services:
                    await (service.wait_ready() if service.running else _start_again(service, name, outcome))
                outcome.put_off[name] = crowd.counts.pop("put off", 0)
            await crowd.close()
        finally:
            crowd.cancel()
        outcome.faults += crowd.faults + await _wrong_records(session, site.deployment.urls[0], crowd.played)
    # A wait that began during a scenario is that scenario's, however late it ends.
    for name, (since, until) in spans.items():
        outcome.pauses[name] = max(end - max(start, since) for start, end in crowd.waits if start < until)
    outcome.faults += _beyond_excuse(names, rooms, outcome, crowd.counts["false starts"])
    outcome.finished += crowd.finished
    outcome.counts += crowd.counts
    for service in site.deployment.services:
        lines = service.log().splitlines()
        outcome.faults += [
            f"{service.name}: {n}" for n in lines if '"level": "error"' in n or "Traceback" in n
        ]


def _beyond_excuse(names, rooms, outcome, false_starts):
    """Only a gateway that goes can spoil a start, and a drain can miss only what crosses its goodbye."""
    if false_starts > rooms * sum(SCENARIOS[name].gateways_lost for name in names) // 2:
        yield f"{false_starts} games could not begin"
    for name in names:
        scenario, sent_again, put_off = SCENARIOS[name], outcome.sent_again[name], outcome.put_off[name]
        if not scenario.loses_packets and sent_again > rooms * scenario.gateways_lost // 50:
            yield f"{name} lost {sent_again} commands"
        if put_off > (rooms // 4 if scenario.stalls else 0):
            yield f"{name} had {put_off} new rooms refused for overload"


async def _start_again(service, scenario, outcome):
    if scenario != f"kill-{service.kind}":
        outcome.faults.append(f"{service.name} died in {scenario}")
    await service.start()


async def _wrong_records(session, url, played):
    """History must count each match of each known player once, and rate all but those with a bot."""

    async def differences():
        found = []
        for (user, rated), count in played.items():
            async with session.get(f"{url}/api/players/{user}") as response:
                career = (await response.json()).get("games", {}).get("pica", {})
            if (career.get("played"), career.get("rating") is not None) != (count, rated):
                found.append(f"history has {career} for a player of {count} matches, rated: {rated}")
        return found

    try:
        await eventually(differences, [])
    except AssertionError:
        return await differences()
    return []
