"""More moves than the workers can make, and more pollers than a gateway has files for."""

import asyncio
from functools import partial
from itertools import cycle
from time import monotonic

import aiohttp

from salas.refusal import ENGLISH
from salas_cli.launcher import salas_program
from tests.chaos.scenario import Counted, Logged, Scenario
from tests.chaos.trouble_rooms import in_groups, neighbours, open_room, players_of, setup
from tests.support.observe import eventually, status
from tests.support.wire import Poller

ROOMS = 2000
RULE_SECONDS = 0.025
PEAK_ROOMS = 12
"""Enough to keep the workers busy, and few enough that nothing is held back."""
PEAK_SECONDS = 5
LOAD_SECONDS = 20
LEAST_SHARE_OF_PEAK = 0.8
ANSWER_SECONDS = 2
RECOVERY_SECONDS = 5
NORMAL_MOVE_SECONDS = 1
OPEN_FILES = 700


def moves_made(hosts):
    return sum(event.name == "moved" for host in hosts for event in host.history)


async def measure_peak(hosts):
    async def play(host):
        while monotonic() < start + PEAK_SECONDS:
            host.emit("move", RULE_SECONDS)
            await host.expect("moved")

    start = monotonic()
    await asyncio.gather(*map(play, hosts))
    return moves_made(hosts) / (monotonic() - start)


async def offer(hosts, rate):
    """At this rate, whether or not the moves are answered."""
    start, senders = monotonic(), cycle(hosts)
    for sent in range(round(rate * LOAD_SECONDS)):
        await asyncio.sleep(start + sent / rate - monotonic())
        next(senders).emit("move", RULE_SECONDS)


async def try_to_play(newcomer):
    """Whether a new room opens, and a move in it is quick. A refusal must be quick too, and say why."""
    newcomer.emit("open", ack=True)
    answer = await newcomer.until("(ack)", timeout=ANSWER_SECONDS)
    if not answer["success"]:
        assert answer["message"] == ENGLISH["overloaded"]
        return False
    start = monotonic()
    newcomer.emit("move")
    await newcomer.until("moved", timeout=300)
    return monotonic() - start < NORMAL_MOVE_SECONDS


async def overload(system, factor):
    start, figures, waits = monotonic(), system.workload.counts, []
    async with players_of(system) as players:
        hosts = [host for host, _ in await in_groups(partial(open_room, players), ROOMS)]
        newcomers = [await players.raw() for _ in range(2)]
        async with neighbours(players, waits):
            peak = await measure_peak(hosts[:PEAK_ROOMS])
            before, began = moves_made(hosts), monotonic()
            load = asyncio.create_task(offer(hosts, factor * peak))
            await asyncio.sleep(LOAD_SECONDS / 4)
            for newcomer in newcomers * 10:
                assert not await try_to_play(newcomer), "a newcomer was let in"
                await asyncio.sleep(LOAD_SECONDS / 40)
            await load
            ended = monotonic()
            share = (moves_made(hosts) - before) / (ended - began) / peak
            # The senders stay, with their backlog of moves.
            await asyncio.gather(*(eventually(partial(try_to_play, newcomer)) for newcomer in newcomers))
            recovery = monotonic() - ended
            leaving = iter(hosts)
            await in_groups(lambda: next(leaving).close(), ROOMS)
    figures[f"moves a second at the peak before {factor}x"] = round(peak)
    figures[f"% of the peak at {factor}x"] = round(100 * share)
    figures[f"ms back to normal after {factor}x"] = round(1000 * recovery)
    figures[f"ms of longest wait in the same game at {factor}x"] = round(1000 * max(b - a for a, b in waits))
    if share < LEAST_SHARE_OF_PEAK or recovery > RECOVERY_SECONDS:
        system.workload.faults.append(f"{share:.0%} of the peak, and normal after {recovery:.1f} s")
    return start


async def exhaust_files(system):
    """On a third gateway, since the workload's players would be refused too."""
    start = monotonic()
    program = ["/bin/sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$0" "$@"', salas_program()]
    gateway = system.deployment.spawn("gateway", program)
    await gateway.wait_ready()
    async with players_of(system, [gateway.url]) as players, neighbours(players, system.workload.waits):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            pollers, polls = [], []
            try:
                for _ in range(OPEN_FILES):
                    await (poller := Poller(session, gateway.url)).handshake()
                    pollers.append(poller)
                    polls.append(asyncio.create_task(poller.get()))
            except aiohttp.ClientResponseError as refusal:
                assert refusal.status == 503
            assert len(pollers) < OPEN_FILES
            assert await status(f"{gateway.admin_url}/healthz") == 200
            for poller in pollers:
                await poller.close()
            await asyncio.gather(*polls)
        await open_room(players)
    return start


def overloaded(factor):
    evidence = Logged('"cause": "overload"'), Counted("salas_overloads_total", {"game": "trouble"})
    return Scenario(
        partial(overload, factor=factor), 1, setup=setup(), evidence=evidence, target_is_limit=True
    )


SCENARIOS = {
    "overload-3x": overloaded(3),
    "overload-10x": overloaded(10),
    "pollers-exhaust-files": Scenario(
        exhaust_files,
        1,
        setup=setup(),
        evidence=(
            Logged("refusing clients at the limit"),
            Counted("salas_refusals_total", {"limit": "open_files"}),
        ),
        target_is_limit=True,
    ),
}
