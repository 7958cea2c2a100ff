"""`make chaos ARGS="--random SEED"`: faults drawn from a seed, which overlap.

Each of Salas's processes, and each of the servers, has a sequence of faults of its own. The sequences run
side by side. A seed fixes every fault, its length and the pause before it, but not how long a start takes.
"""

import asyncio
from dataclasses import dataclass
from functools import partial
from random import Random
from time import monotonic

from salas_cli.launcher import SERVICES
from tests.backend.steps import JWT_KEY, SERVER_KEY
from tests.chaos import brokers, redis_cluster
from tests.chaos.backend import Studio
from tests.chaos.injections import NETWORK_FAULTS, Injector
from tests.chaos.run import ChaosReport, playing
from tests.chaos.system import Setup, System
from tests.support import bank
from tests.support.observe import eventually, metric

SECONDS_BETWEEN_FAULTS = 12
"""For one process, on average."""
FAULT_SECONDS = (0.5, 10)
TURN_SECONDS = 7
"""Shorter than many faults, so that a pause which is charged to a player shows."""
SHARES = {"rabbitmq": 0.3, "redis": 0.4, "postgres": 0.3, "game": 0.3, "deployment": 0.06}
"""Their faults for each of a process. A server's can pause every room, and an upgrade takes a minute."""
RECOVERY_SECONDS = 60

PLAIN = Setup(audited=True, turn_seconds=TURN_SECONDS)
PRODUCTION = Setup(
    redis_cluster.with_replicas,
    partial(brokers.cluster, leader=0, tick_seconds=4, partitions="pause_minority"),
    turn_seconds=TURN_SECONDS,
    studio=Studio,
    audited=True,
)

BANK = Setup(studio=Studio, settings={"game": bank.__file__, "jwt_key": JWT_KEY, "server_key": SERVER_KEY})


@dataclass(frozen=True)
class Fault:
    subject: str
    """A server, a service with the number of its process, the game, or the whole deployment."""
    action: str
    pause: float = 0
    seconds: float = 0
    choice: int = 0

    def pick(self, options):
        """A slot, a direction or a strength."""
        return Random(self.choice).choice(options)

    def pick_node(self, nodes):
        return nodes[self.choice % len(nodes)]

    @property
    def needs_network(self):
        return self.action in (*NETWORK_FAULTS, "cut from its cluster")


def _actions(setup):
    of_any = ("kill", "freeze", "isolate", "cut one way", "delay", "lose packets")
    of_a_service = (*of_any, "kill", "drain", "cut from some")
    actions = {f"{kind} {n}": of_a_service for kind in SERVICES for n in range(2)}
    actions |= {"rabbitmq": of_any, "redis": (*of_any, "fill")}
    if setup is BANK:
        actions |= {f"tasks {n}": of_a_service for n in range(2)}
        return actions | {"redis": (*of_any, *["roll back"] * 4), "postgres": (*of_any, "kill", "kill")}
    actions |= {"game": ("spoil a rule", "spoil a timer"), "deployment": ("upgrade",)}
    if setup is PRODUCTION:
        actions["rabbitmq"] += ("cut from its cluster",)
        actions["redis"] += ("cut from its cluster", "kill a replica", "reshard")
        actions["postgres"] = of_any
    return actions


def draw(seed, count, setup, seconds_between=SECONDS_BETWEEN_FAULTS):
    random, actions, faults = Random(seed), _actions(setup), []
    for subject in random.choices([*actions], [SHARES.get(subject, 1) for subject in actions], k=count):
        pause = random.uniform(0, 2 * seconds_between / SHARES.get(subject, 1))
        action, seconds = random.choice(actions[subject]), random.uniform(*FAULT_SECONDS)
        faults.append(Fault(subject, action, pause, seconds, random.randrange(1 << 16)))
    return faults


async def inject_all(injector, faults, report, announce):
    """Returns when each began and ended."""

    async def go_through(subject):
        for fault in (fault for fault in faults if fault.subject == subject):
            await asyncio.sleep(fault.pause)
            announce(f"{subject}: {fault.action}, {fault.seconds:.1f} s")
            start = monotonic()
            await injector.inject(fault)
            spans.append((start, monotonic()))
            report.injected[f"{subject.split()[0]}: {fault.action}"] += 1

    spans = []
    async with asyncio.TaskGroup() as sequences:
        for subject in {fault.subject for fault in faults}:
            sequences.create_task(go_through(subject))
    return spans


async def run(launcher, faults, setup, rooms, announce=lambda _: None):
    report, broker, expected_errors = ChaosReport(), await setup.rabbitmq(launcher), []
    async with (
        System.running(launcher, setup, broker) as system,
        playing(system, rooms, report, expected_errors, announce) as workload,
    ):
        spans = await inject_all(Injector(system, report, expected_errors), faults, report, announce)
        try:
            await eventually(partial(_unrecovered, system, workload.finished.copy()), [], RECOVERY_SECONDS)
        except AssertionError as error:
            report.faults.append(f"promise 6: after the last fault, {error}")
    for node in broker.nodes:
        await node.kill()
    report.waits = [end - start for start, end in workload.waits]
    report.fault_pauses = [_longest_wait(workload.waits, *span) for span in spans]
    return report


async def _unrecovered(system, finished_before):
    """A game must end that began after the faults, so more of each kind than were in play."""
    deployment, workload = system.deployment, system.workload
    found = [f"{each.name} is not ready" for each in deployment.services if not await each.is_ready()]
    if await metric(deployment, "salas_dependency_problem"):
        found.append("a process has a problem with a server")
    finished = workload.finished - finished_before
    return found + [
        f"no new {kind} ends" for kind, rooms in workload.kinds.items() if finished[kind] <= rooms
    ]


def _longest_wait(waits, since, until):
    """Of those that began during a fault, whichever of the overlapping faults caused it."""
    return max((end - start for start, end in waits if since <= start <= until), default=0)
