"""Plays the scenarios, on one deployment for each topology of Redis, while a workload plays."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from time import monotonic

from salas_cli.launcher import Deployment, start_rabbitmq
from salas_cli.loadtest.client import new_session
from tests.chaos.scenarios import SCENARIOS, System
from tests.chaos.workload import Workload
from tests.support.observe import eventually

WATCH_SECONDS = 1.5
"""Play goes on for this long after a failure, and again once all have caught up."""


@dataclass
class ChaosReport:
    pauses: dict = field(default_factory=dict)
    """The longest that any player waited, by scenario."""
    sent_again: dict = field(default_factory=dict)
    """Commands that were lost with their connection, by scenario."""
    refused_rooms: dict = field(default_factory=dict)
    """New rooms that were refused for overload, by scenario."""
    faults: list = field(default_factory=list)
    finished: Counter = field(default_factory=Counter)
    counts: Counter = field(default_factory=Counter)


async def run(launcher, names, rooms, announce=lambda _: None):
    report, rabbitmq = ChaosReport(), await start_rabbitmq(launcher)
    for start_topology, group in groupby(names, lambda name: SCENARIOS[name].topology):
        redis = await start_topology(launcher)
        deployment = Deployment(launcher, amqp_url=rabbitmq.url, **redis.settings, rate_limits="off")
        try:
            await deployment.start(gateway=2, rooms=2, matchmaker=2, timer=2)
            await _play_through(System(deployment, rabbitmq, redis), list(group), rooms, report, announce)
        finally:
            await deployment.kill()
            for server in redis.sentinels + redis.nodes:
                await server.kill()
    await rabbitmq.kill()
    return report


async def _play_through(system, names, rooms, report, announce):
    async with new_session() as session:
        workload, spans = Workload(system.deployment.urls, rooms, session), {}
        try:
            await workload.open()
            for name in names:
                announce(name)
                await asyncio.sleep(WATCH_SECONDS)
                since = await SCENARIOS[name].inject(system)
                await asyncio.sleep(WATCH_SECONDS)
                await workload.catch_up()
                await asyncio.sleep(WATCH_SECONDS)
                spans[name] = since, monotonic()
                report.sent_again[name] = workload.counts.pop("sent again", 0)
                for service in system.deployment.services:
                    await (service.wait_ready() if service.running else _start_again(service, name, report))
                report.refused_rooms[name] = workload.counts.pop("refused rooms", 0)
            await workload.close()
        finally:
            workload.cancel()
        report.faults += workload.faults + await _wrong_records(
            session, system.deployment.urls[0], workload.played
        )
    # A wait that began during a scenario is that scenario's, however late it ends.
    for name, (since, until) in spans.items():
        report.pauses[name] = max(end - max(start, since) for start, end in workload.waits if start < until)
    report.faults += _unexpected_losses(names, rooms, report, workload.counts["aborted starts"])
    report.finished += workload.finished
    report.counts += workload.counts
    for service in system.deployment.services:
        lines = service.log().splitlines()
        report.faults += [
            f"{service.name}: {n}" for n in lines if '"level": "error"' in n or "Traceback" in n
        ]


def _unexpected_losses(names, rooms, report, aborted_starts):
    """Only a lost gateway may abort a start, and a drain may lose only what is sent as it closes."""
    if aborted_starts > rooms * sum(SCENARIOS[name].gateways_lost for name in names) // 2:
        yield f"{aborted_starts} games could not begin"
    for name in names:
        scenario, sent_again, refused_rooms = (
            SCENARIOS[name],
            report.sent_again[name],
            report.refused_rooms[name],
        )
        if not scenario.loses_packets and sent_again > rooms * scenario.gateways_lost // 50:
            yield f"{name} lost {sent_again} commands"
        if refused_rooms > (rooms // 4 if scenario.stalls else 0):
            yield f"{name} had {refused_rooms} new rooms refused for overload"


async def _start_again(service, scenario, report):
    if scenario != f"kill-{service.kind}":
        report.faults.append(f"{service.name} died in {scenario}")
    await service.start()


async def _wrong_records(session, url, played):
    """History must count each match of each known player once, and rate all but those with a bot."""

    async def differences():
        found = []
        for (user, rated), count in played.items():
            async with session.get(f"{url}/api/players/{user}") as response:
                stats = (await response.json()).get("games", {}).get("pica", {})
            if (stats.get("played"), stats.get("rating") is not None) != (count, rated):
                found.append(f"history has {stats} for a player of {count} matches, rated: {rated}")
        return found

    try:
        await eventually(differences, [])
    except AssertionError:
        return await differences()
    return []
