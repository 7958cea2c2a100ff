"""What a scenario acts on: two processes of each service, their servers, and the links between them."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from salas_cli.launcher import SERVICES, Deployment, free_port
from tests.chaos import audit_rooms, brokers, redis_topologies
from tests.chaos.workload import Workload
from tests.recovery.proxy import TcpProxy

SHORT_TURN_SECONDS = 5
STREAM_PROXY_HOST = "127.0.0.2"
"""A worker is reached at its own port, so the proxy before it needs another loopback address."""


@dataclass(frozen=True)
class Setup:
    redis: Callable = redis_topologies.single
    rabbitmq: Callable = brokers.single
    settings: dict = field(default_factory=dict)
    turn_seconds: int = 600
    """Pica y Fija's clock. If it is short, a pause that is charged to players costs them a turn."""
    proxied: bool = False
    """Whether each process has links of its own, which a scenario can break."""
    studio: type | None = None
    """Runs a database and a receiver of webhooks."""
    audited: bool = False
    """Whether there are also rooms that are checked against each promise, with players on the library."""
    program: tuple | None = None
    """Runs in place of `salas`."""


@dataclass
class System:
    setup: Setup
    deployment: Deployment
    rabbitmq: brokers.Broker
    redis: redis_topologies.Topology
    workload: Workload | None = None
    studio: object = None
    amqp_links: dict = field(default_factory=dict)
    """For each process of a proxied setup, the proxies of its two URLs."""
    redis_links: dict = field(default_factory=dict)
    stream_links: dict = field(default_factory=dict)
    rollbacks: list = field(default_factory=list)
    """The spans of time whose writes Redis has lost."""

    @classmethod
    @asynccontextmanager
    async def running(cls, launcher, setup, broker):
        redis = await setup.redis(launcher)
        settings = broker.settings | redis.settings | {"rate_limits": "off"} | setup.settings
        settings |= {"game": [audit_rooms.GAME]} if setup.audited else {}
        system = cls(setup, Deployment(launcher, **settings), broker, redis)
        async with AsyncExitStack() as proxies:
            try:
                if setup.studio:
                    system.studio = await proxies.enter_async_context(setup.studio.running(launcher))
                    system.deployment.settings |= system.studio.settings
                for kind in SERVICES * 2:
                    await system._spawn(kind, proxies)
                await asyncio.gather(*(service.wait_ready() for service in system.deployment.services))
                yield system
            finally:
                await system.deployment.kill()
                for server in redis.sentinels + redis.nodes:
                    await server.kill()

    async def _spawn(self, kind, proxies):
        if not self.setup.proxied:
            self.deployment.spawn(kind, self.setup.program)
            return
        servers = self.redis.nodes[0], self.rabbitmq.nodes[0], self.rabbitmq.nodes[0]
        redis, *amqp = [await proxies.enter_async_context(TcpProxy(server.port)) for server in servers]
        urls, port = {"redis_url": redis.redis_url, "amqp_url": [p.amqp_url for p in amqp]}, free_port()
        service = self.deployment.spawn(kind, **urls, stream_address=STREAM_PROXY_HOST, stream_port=port)
        self.redis_links[service], self.amqp_links[service] = redis, amqp
        if kind == "rooms":
            self.stream_links[service] = await proxies.enter_async_context(
                TcpProxy(port, STREAM_PROXY_HOST, port)
            )
