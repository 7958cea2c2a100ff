"""One seeded run: the real services under random faults, and then without, when all must come right."""

import asyncio
from collections import Counter, defaultdict
from contextlib import ExitStack
from random import Random
from unittest.mock import patch

from msgspec import json
from structlog.testing import capture_logs

from salas_cli.assemble import MatchmakerProcess
from services.gateway.connection.registry import ConnectionRegistry
from services.history.schema import users_of
from services.history.sql import reads
from services.rooms.worker import RoomsWorker
from services.timer.timer import Timer
from shared.catalogue import Catalogue
from shared.messages import decode_commit
from shared.settings import Settings
from shared.store import Keys, Store
from shared.store.records import decode_record
from tests.simulation import probe
from tests.simulation.client import Player
from tests.simulation.history import HistoryDatabase
from tests.simulation.loop import PROCESS, Process, VirtualLoop
from tests.simulation.network import Broker, Client, Database, LossyBus
from tests.simulation.streams import Network

PLAYERS = 10
REPLICAS = {"gateway": 2, "rooms": 3, "matchmaker": 2, "timer": 1}
FAULT_SECONDS, RECOVERY_SECONDS, FINAL_CHECK_SECONDS = 40, 65, 3
GAMES = Catalogue([probe.game])


class FaultInjector:
    """Decides what goes wrong, and counts it."""

    def __init__(self, random, crash):
        self.random = random
        self.enabled = True
        self.counts = Counter()
        self._crash = crash

    def injects(self, what, chance):
        injected = self.enabled and self.random.random() < chance
        self.counts[what] += injected
        return injected

    async def step(self):
        """Every piece of I/O takes a moment, and may be the last thing that its process does."""
        process = PROCESS.get()
        if self.injects(f"crash of {process.kind}", 0.004):
            self._crash(process)
        await asyncio.sleep(self.random.uniform(0, 0.002))


class World:
    def __init__(self, seed, logs):
        self.random = Random(seed)
        self.settings = Settings.model_construct(
            rate_limits=False, away_seconds=20, rule_isolation="off", rule_seconds=0
        )
        self.now = asyncio.get_running_loop().time
        self.injector = FaultInjector(self.random, self._crash)
        self.broker = Broker(self.injector)
        self.database = Database(self.injector, self._watch)
        self.history = HistoryDatabase(self.injector)
        self.network = Network(self.injector)
        loop = asyncio.get_running_loop()
        loop.create_server, loop.create_connection = (
            self.network.create_server,
            self.network.create_connection,
        )
        self.outside = Process("players")
        self.processes, self.registries = [], {}
        self.players = [Player(self, number) for number in range(PLAYERS)]
        self.outages = []
        self.records = {}
        """Each room as Redis last held it."""
        self.log = {}
        """Every commit that Redis has held, by room and number, in the order of writing."""
        self.matches, self.replays, self.profiles = [], {}, []
        """History, as it stands at the end."""
        self.logs = logs

    def alive(self, kind):
        return [process for process in self.processes if process.kind == kind and not process.dead]

    def events(self):
        """The game's committed events: name and payload."""
        texts = [
            json.decode(event.text) for commit in self.log.values() for event in commit.events if event.text
        ]
        return [(name, payload) for name, payload in texts if "audience" in payload]

    def rooms(self):
        """The events of each life of each room."""
        lives = defaultdict(list)
        for name, payload in self.events():
            lives[payload["life"]].append((name, payload))
        return lives

    def start_services(self):
        for kind, count in REPLICAS.items():
            for _ in range(count):
                self.start(kind)

    async def run(self):
        self.start_services()
        playing = asyncio.gather(self._cause_outages(), *(player.play() for player in self.players))
        await asyncio.sleep(FAULT_SECONDS)
        self.injector.enabled = False
        await asyncio.sleep(RECOVERY_SECONDS)
        await playing
        for player in self.players:
            if player.connected and player.stay:
                player.chat()
        await asyncio.sleep(FINAL_CHECK_SECONDS)
        await asyncio.create_task(self._read_history(), context=self.outside.context)

    async def _read_history(self):
        async with self.history.reading() as connection:
            page = await reads.list_matches(connection, reads.MatchFilter(), 10_000, None, backwards=False)
            self.matches = page.entries
            self.profiles = list((await reads.profiles(connection, users_of(self.matches))).values())
            self.replays = await reads.replays(connection, [match.id for match in self.matches])

    def _new_store(self):
        return Store(Client(self.database), Keys("simulation", tags=1), "simulated")

    def start(self, kind):
        process = Process(kind)
        self.processes.append(process)
        bus, random = LossyBus(self.broker, process), Random(self.random.random())
        store = self._new_store()
        if kind == "gateway":
            service = self.registries[process] = ConnectionRegistry(self.settings, GAMES, bus, random)
        elif kind == "timer":
            service = Timer(GAMES, bus, store, in_memory=True)
        else:
            worker = RoomsWorker if kind == "rooms" else MatchmakerProcess
            with patch("services.history.service.Database", lambda _: self.history):
                service = worker(self.settings, GAMES, bus, store, random)
        process.service = service
        process.task = asyncio.create_task(service.run(), context=process.context)

    def _crash(self, process):
        if self.injector.injects("killed", 0.6):
            process.kill()
            self.outside.later(self.random.uniform(0.1, 2), self.start, process.kind)
        else:
            process.frozen = True
            self.outside.later(self.random.choice([0.05, 0.5, 2, 8]), process.thaw)

    async def _cause_outages(self):
        await asyncio.sleep(self.random.uniform(5, FAULT_SECONDS + 10))
        if not self.injector.enabled:
            return
        server, start = self.random.choice([self.broker, self.database]), self.now()
        server.up = False
        self.injector.counts[f"outage of {type(server).__name__}"] += 1
        await asyncio.sleep(self.random.uniform(3.5, 7))
        self.outages.append((start, self.now()))
        self.database.up = True
        if server is self.broker:
            server.come_back()

    def _watch(self, keys):
        for key in keys:
            if ":room:" in str(key) and (stored := self.database.redis.hget(key, "r")):
                record, before = decode_record(stored), self.records.get(key)
                self.records[key] = record
                number = record.log.head.number
                changed = before is None or before.log.head != record.log.head
                if changed and (entry := self.database.redis.hget(key, number)):
                    self.log[key, number] = decode_commit(entry)


def simulate(seed, inspect, scenario=World.run):
    """Run one seed, and return what `inspect(world)` makes of its end."""

    async def main():
        world = World(seed, logs)
        closing.callback(world.history.dispose)
        asyncio.get_running_loop().set_exception_handler(lambda _, context: logs.append(context))
        try:
            await scenario(world)
            return inspect(world)
        finally:
            # The runner cancels all that is left, which a frozen task would never hear.
            for process in world.processes:
                process.dead = False
                process.thaw()

    with (
        ExitStack() as closing,
        capture_logs() as logs,
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
        # The key behind match ids.
        patch("secrets.token_hex", lambda size: Random(seed).randbytes(size).hex()),
        patch("time.time", runner.get_loop().wall_time),
        patch("time.perf_counter", runner.get_loop().time),
    ):
        return runner.run(main())
