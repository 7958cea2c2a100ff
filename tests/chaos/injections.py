"""What each random fault does. Each returns when it is over, and whatever it stopped is ready again."""

import asyncio
from collections import defaultdict
from contextlib import ExitStack
from time import monotonic

from salas_cli.loadtest.fault import Fault
from tests.chaos import redis_cluster
from tests.chaos.redis_topologies import command
from tests.chaos.workload import is_busy
from tests.support.rollback import restore, save

NETWORK_FAULTS = ("isolate", "cut one way", "cut from some", "delay", "lose packets")


async def _changes(node):
    return (await command(node, "INFO", "persistence"))["rdb_changes_since_last_save"]


class Injector:
    def __init__(self, system, report, expected_errors):
        self._system, self._report, self._expected_errors = system, report, expected_errors
        self._network = system.deployment.launcher
        self._locks = defaultdict(asyncio.Lock)
        """An upgrade and a process's own faults take turns with it."""
        self._version = 1

    async def inject(self, fault):
        action = getattr(self, "_" + fault.action.replace(" ", "_"))
        if fault.subject in ("deployment", "game"):
            return await action(fault)
        process = await self._process_for(fault)
        async with self._locks[process]:
            if not process.running:
                self._report.faults.append(f"promise 6: {process.name} died by itself")
            await action(process, fault)
        if fault.subject == "redis" and self._system.redis.nodes[1:]:
            await redis_cluster.settled(self._system.redis)
            if "replica" not in fault.action and process not in await redis_cluster.primaries(
                self._system.redis
            ):
                self._report.counts[f"promotions after '{fault.action}'"] += 1
        return None

    async def _process_for(self, fault):
        system = self._system
        if fault.subject == "postgres":
            return system.studio.postgres
        if fault.subject == "rabbitmq":
            return fault.pick_node(system.rabbitmq.nodes)
        if fault.subject == "redis":
            primaries = await redis_cluster.primaries(system.redis)
            replicas = [node for node in system.redis.nodes if node not in primaries]
            return fault.pick_node(replicas if "replica" in fault.action else primaries)
        kind, number = fault.subject.split()
        return system.deployment.of(kind)[int(number)]

    # Processes

    async def _kill(self, process, fault):
        await process.kill()
        await asyncio.sleep(fault.seconds)
        await process.start()

    _kill_a_replica = _kill

    async def _freeze(self, process, fault):
        process.freeze()
        await asyncio.sleep(fault.seconds)
        process.thaw()

    async def _drain(self, process, fault):
        await self._stop(process)
        await asyncio.sleep(fault.seconds)
        await process.start()

    async def _stop(self, process):
        if status := await process.stop():
            self._report.faults.append(f"promise 6: {process.name} exited with {status} after a drain")

    async def _upgrade(self, _fault):
        self._version += 1
        for service in self._system.deployment.services:
            async with self._locks[service]:
                await self._stop(service)
                service.env["AUDIT_VERSION"] = str(self._version)
                await service.start()

    async def _spoil_a_rule(self, fault):
        await self._spoil_a_room(fault.pick(("loop", "crash")))

    async def _spoil_a_timer(self, _fault):
        await self._spoil_a_room("timer")

    async def _spoil_a_room(self, how):
        while True:
            try:
                code = await self._system.workload.audit_rooms.spoil_one(how)
            except Fault as refusal:
                if not is_busy(refusal):
                    raise
                await asyncio.sleep(1)
            else:
                break
        self._expected_errors.append(code)
        if not any(code in worker.log() for worker in self._system.deployment.of("rooms")):
            self._report.faults.append(f"promise 6: no log names the bad room {code}")

    # Redis

    async def _fill(self, primary, fault):
        used = (await command(primary, "INFO", "memory"))["used_memory"]
        await command(primary, "CONFIG", "SET", "maxmemory", round(used / fault.pick((0.9, 2))))
        await asyncio.sleep(fault.seconds)
        await command(primary, "CONFIG", "SET", "maxmemory", 0)

    async def _roll_back(self, primary, fault):
        """All that is written during the fault is lost."""
        start, saved = monotonic(), await save(primary)
        await asyncio.sleep(fault.seconds)
        await restore(primary, saved)
        self._system.rollbacks.append((start, monotonic()))

    async def _reshard(self, _primary, fault):
        await redis_cluster.move_slot(self._system.redis, fault.pick(redis_cluster.TAGS))

    async def _cut_from_its_cluster(self, node, fault):
        """Salas still reaches it. So a Redis primary takes writes, while the others replace it."""
        server = self._system.redis if fault.subject == "redis" else self._system.rabbitmq
        partition = asyncio.create_task(self._partition(node, [each.host for each in server.nodes], fault))
        if fault.subject == "redis":
            await asyncio.sleep(0)
            before = await _changes(node)
            await asyncio.sleep(fault.seconds * 0.9)
            self._report.counts["writes to a primary that was cut off"] += await _changes(node) - before
        await partition

    # The network

    async def _isolate(self, process, fault):
        await self._partition(process, self._network.hosts, fault)

    async def _cut_one_way(self, process, fault):
        await self._partition(process, self._network.hosts, fault, ways=[fault.pick((1, -1))])

    async def _cut_from_some(self, process, fault):
        """Only from those that it talks to."""
        system, deployment = self._system, self._system.deployment
        groups = [system.rabbitmq.nodes, system.rabbitmq.nodes[:1]]
        if process.kind != "gateway":
            groups += [system.redis.nodes, system.redis.nodes[:1]]
        if peer := {"gateway": "rooms", "rooms": "gateway"}.get(process.kind):
            groups.append(deployment.of(peer))
        await self._partition(process, [each.host for each in fault.pick(groups)], fault)

    async def _partition(self, process, hosts, fault, ways=(1, -1)):
        sides = [process.host], [host for host in hosts if host != process.host]
        with ExitStack() as cuts:
            for way in ways:
                cuts.enter_context(self._network.cut(*sides[::way]))
            await asyncio.sleep(fault.seconds)

    async def _delay(self, process, fault):
        with self._network.impair(process.host, delay=fault.pick((0.02, 0.1, 0.3))):
            await asyncio.sleep(fault.seconds)

    async def _lose_packets(self, process, fault):
        with self._network.impair(process.host, loss=fault.pick((0.02, 0.1, 0.3))):
            await asyncio.sleep(fault.seconds)
