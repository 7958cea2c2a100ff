"""The broker and the Redis of the simulation. Both are as unreliable as the design allows."""

import asyncio
from collections import Counter, defaultdict
from contextvars import Context

import hiredis
from fakeredis import FakeRedis, FakeServer
from redis.exceptions import ConnectionError, RedisError

import salas_cli.embedded  # noqa: F401  # It lets fakeredis run scripts that have flags.
from shared.bus import ROOMS, Bus, Delivery
from shared.bus.rabbit import PREFETCH
from tests.simulation.loop import PROCESS

LOSS, REPEAT, DELAY, LONG_DELAY = 0.04, 0.04, 0.05, 0.004


class Broker:
    """While faults are enabled it drops, repeats and delays. It reorders at all times."""

    def __init__(self, injector):
        self.injector = injector
        self.up = True
        self.cut_off = set()
        """Processes whose link is silent."""
        self.loses = lambda _body: False
        self.consumers = defaultdict(list)
        self.unacked = Counter()
        self.on_return = []

    def publish(self, queue, body):
        injector, random = self.injector, self.injector.random
        consumers = [(process, receive) for process, receive in self.consumers[queue] if not process.dead]
        # A consumer that is frozen, or has stopped acknowledging, takes only its prefetch.
        able = [c for c in consumers if len(c[0].held) < 10 and self.unacked[c[0]] < PREFETCH]
        consumers = able or consumers
        if not self.up or not consumers or self.loses(body) or injector.injects("lost", LOSS):
            return
        for _ in range(1 + injector.injects("repeated", REPEAT)):
            longest = 0.4 if injector.injects("delayed", DELAY) else 0.01
            longest = 6 if injector.injects("delayed long", LONG_DELAY) else longest
            asyncio.get_running_loop().call_later(
                random.uniform(0, longest), self._deliver, *random.choice(consumers), body, context=Context()
            )

    def _deliver(self, process, receive, body):
        if self.up and process not in self.cut_off:
            process.later(0, receive, body)

    def come_back(self):
        self.up = True
        for process, connected in self.on_return:
            process.later(0, connected)

    def reconnect(self, process):
        self.cut_off.remove(process)
        process.later(0, dict(self.on_return)[process])


class LossyBus(Bus):
    def __init__(self, broker, process):
        super().__init__()
        self._broker, self._process = broker, process

    @property
    def ready(self):
        return self._broker.up and not self.is_silent

    @property
    def is_silent(self):
        return self._process in self._broker.cut_off

    def work_on(self, queue, receive):
        broker, process = self._broker, self._process

        async def ack():
            broker.unacked[process] = 0
            await broker.injector.step()

        def deliver(body):
            broker.unacked[process] += 1
            receive(Delivery(body, ack))

        broker.consumers[queue].append((process, deliver))

    def work_on_own_queue(self, receive):
        self._own_queue = f"{ROOMS}.{len(self._broker.consumers)}"
        self._broker.consumers[self._own_queue].append((self._process, lambda body: receive(Delivery(body))))

    @property
    def own_queue(self):
        return self._own_queue if self.ready else ""

    def listen(self, gateway, receive):
        self._broker.consumers[gateway].append((self._process, receive))

    async def send(self, queue, body):
        if not self.is_silent:
            self._broker.publish(queue, body)
        await self._broker.injector.step()

    send_to_gateway = broadcast = send

    async def run(self):
        self._broker.on_return.append((self._process, self.on_connected))
        await asyncio.Event().wait()


class Database:
    """One fakeredis. `watch` is called with the keys of each script, in the instant after it has run."""

    def __init__(self, injector, watch):
        self.injector = injector
        self.up = True
        self.cut_off = set()
        """Processes that cannot reach it."""
        self.redis = FakeRedis(server=FakeServer(), protocol=2)
        self._watch = watch

    async def round_trip(self, commands):
        """Either leg can fail, so a command that raises may have run."""
        await self._leg()
        results = [self._execute(command) for command in commands]
        await self._leg()
        return results

    async def _leg(self):
        await self.injector.step()
        if not self.up or PROCESS.get() in self.cut_off or self.injector.injects("Redis error", 0.0002):
            raise ConnectionError

    def _execute(self, command):
        try:
            return self.redis.execute_command(*command)
        except RedisError as error:
            return error
        finally:
            if command[0].startswith("EVAL"):
                self._watch([key.decode() for key in command[3 : 3 + int(command[2])]])


class Client:
    """As much of redis-py's asynchronous client, and of its pool, as the services use."""

    def __init__(self, database):
        self._database = database
        self.connection_pool = self

    async def exists(self, key):
        [found] = await self._database.round_trip([("EXISTS", key)])
        return found

    async def get_connection(self):
        return Connection(self._database)

    async def release(self, connection):
        pass

    async def disconnect(self, inuse_connections):
        pass


class Connection:
    socket_timeout = None

    def __init__(self, database):
        self._database = database
        self._replies = []

    async def send_packed_command(self, packed):
        reader = hiredis.Reader()
        reader.feed(b"".join(packed))
        commands = [(name.decode(), *arguments) for name, *arguments in iter(reader.gets, False)]
        self._replies += await self._database.round_trip(commands)

    async def read_response(self):
        reply = self._replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return reply
