"""Plays the scenarios, on one deployment for each setup, while a workload plays."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from itertools import groupby
from time import monotonic

from salas_cli.loadtest.client import new_session
from tests.chaos.audit_rooms import AuditRooms
from tests.chaos.scenarios import SCENARIOS
from tests.chaos.system import System
from tests.chaos.workload import Workload
from tests.support.observe import eventually, metric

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
    injected: Counter = field(default_factory=Counter)
    waits: list = field(default_factory=list)
    fault_pauses: list = field(default_factory=list)
    """In a random run: the faults by kind, the length of each wait of a player, and the longest by fault."""
    resources: dict = field(default_factory=dict)
    """In a soak: each before play, in its second and last thirds, and at rest."""
    faults: list = field(default_factory=list)
    finished: Counter = field(default_factory=Counter)
    counts: Counter = field(default_factory=Counter)


async def run(launcher, names, rooms, announce=lambda _: None):
    report = ChaosReport()
    for start_broker, same_broker in groupby(names, lambda name: SCENARIOS[name].setup.rabbitmq):
        broker = await start_broker(launcher)
        for setup, group in groupby(same_broker, lambda name: SCENARIOS[name].setup):
            async with System.running(launcher, setup, broker) as system:
                await _play_through(system, list(group), rooms, report, announce)
        for node in broker.nodes:
            await node.kill()
    return report


async def _play_through(system, names, rooms, report, announce):
    spans, expected_errors = {}, [text for name in names for text in SCENARIOS[name].expected_errors]
    async with playing(system, rooms, report, expected_errors) as workload:
        for name in names:
            announce(name)
            spans[name] = await _play(system, name, report)
    # A wait that began during a scenario is that scenario's, however late it ends.
    for name, (since, until) in spans.items():
        report.pauses[name] = max(end - max(start, since) for start, end in workload.waits if start < until)
    report.faults += _unexpected_losses(names, rooms, report, workload.counts["aborted starts"])


@asynccontextmanager
async def playing(system, rooms, report, expected_errors=(), announce=lambda _: None):
    """Keep rooms in play. Afterwards every game is played out, and history and the logs are checked."""
    async with new_session() as session, AsyncExitStack() as stack:
        workload = system.workload = Workload(
            system.deployment.urls, rooms, session, system.setup.turn_seconds, announce
        )
        if system.setup.audited:
            workload.audit_rooms = await stack.enter_async_context(AuditRooms.running(workload))
        try:
            await workload.open()
            yield workload
            await workload.close()
        finally:
            workload.cancel()
        report.faults += workload.faults
        if system.studio:
            report.faults += await system.studio.faults(system.deployment)
        if not workload.excused_until:
            report.faults += await _wrong_records(session, system.deployment.urls[0], workload.played)
    report.finished += workload.finished
    report.counts += workload.counts
    report.faults += logged_errors(system.deployment, expected_errors)


def logged_errors(deployment, expected):
    return [
        f"{service.name}: {line}"
        for service in deployment.services
        for line in service.log().splitlines()
        if ('"level": "error"' in line or "Traceback" in line) and not any(text in line for text in expected)
    ]


async def _play(system, name, report):
    """Returns the span of time in which waits are this scenario's."""
    scenario, workload, deployment = SCENARIOS[name], system.workload, system.deployment
    await asyncio.sleep(WATCH_SECONDS)
    before = [await evidence.count(deployment) for evidence in scenario.evidence]
    since = await scenario.inject(system)
    await asyncio.sleep(WATCH_SECONDS)
    await workload.catch_up()
    await asyncio.sleep(WATCH_SECONDS)
    span = since, monotonic()
    report.sent_again[name] = workload.counts.pop("sent again", 0)
    for service in deployment.services:
        await (service.wait_ready() if service.running else _start_again(service, name, report))
    report.refused_rooms[name] = workload.counts.pop("refused rooms", 0)
    for evidence, count in zip(scenario.evidence, before, strict=True):
        if (await evidence.count(deployment) > count) != evidence.expected:
            report.faults.append(f"{name} did not go as it should: {evidence}")
    if await metric(deployment, "salas_dependency_problem"):
        report.faults.append(f"after {name}, some process still has a problem with a server")
    report.faults += [f"{name}: {fault}" for fault in workload.faults]
    workload.faults.clear()
    return span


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
        if not scenario.refuses_rooms and refused_rooms > (rooms // 4 if scenario.stalls else 0):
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
