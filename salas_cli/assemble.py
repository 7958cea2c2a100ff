"""Builds services from settings. Each process imports only what it runs."""

import asyncio
from collections.abc import Callable, Sequence
from random import Random, SystemRandom

from salas_cli.data_dir import check_storage, claim
from salas_cli.launcher.ports import reachable, require_free
from shared import catalogue, lifecycle, tracing
from shared.bus import Bus
from shared.bus.memory import MemoryBus
from shared.bus.rabbit import RabbitBus
from shared.catalogue import Catalogue
from shared.errors import StartupError
from shared.lifecycle import Service
from shared.queries import QueryServer
from shared.settings import Settings
from shared.status import Reporter, Reporting, Status
from shared.store import Keys, Store
from shared.store.connect import connect

SERVICES = ("gateway", "timer", "matchmaker", "rooms")
"""In the order of draining: the rooms service must still run when the gateway reports its disconnects."""


class MatchmakerProcess:
    """What `salas matchmaker` runs. Its services know each other only through what is passed here."""

    def __init__(
        self,
        settings: Settings,
        games: Catalogue,
        bus: Bus,
        store: Store,
        random: Random,
        *,
        in_memory: bool = True,
    ) -> None:
        from services import accounts, admin
        from services.history.service import HistoryService
        from services.matchmaker.worker import Matchmaker
        from services.webhooks.sender import WebhookSender
        from services.webhooks.sweeper import Sweeper

        history = HistoryService(settings, games, bus, store, in_memory=in_memory)
        users = history.handlers | accounts.handlers(games, bus, store)
        console = admin.handlers(settings, games, bus, store, users) if settings.console_token else {}
        queries = QueryServer(bus, users | console)
        self._matchmaker = Matchmaker(
            settings,
            games,
            bus,
            store,
            random,
            read_ratings=history.ratings,
            on_query=queries.accept,
        )
        self._parts = [self._matchmaker.run, history.run, queries.run]
        self._webhooks = WebhookSender(settings, store, random) if settings.webhook_url else Sweeper(store)
        self._parts.append(self._webhooks.run)

    async def run(self) -> None:
        await asyncio.gather(*(run() for run in self._parts))

    async def drain(self) -> None:
        # The rest may stop at any step: gateways repeat queries, and matches and webhooks wait in Redis.
        await self._matchmaker.drain()

    async def not_ready_reason(self) -> str | None:
        return await self._matchmaker.not_ready_reason()

    def report_to(self, reporter: Reporter) -> None:
        def add_failure(status: Status) -> None:
            status.webhook_failure = self._webhooks.last_failure

        reporter.listeners.append(add_failure)


class RoomsProcess:
    """What `salas rooms` runs. Its tasks drain first, since their outcomes need a worker."""

    def __init__(self, settings: Settings, games: Catalogue, bus: Bus, store: Store, random: Random) -> None:
        from services.rooms.worker import RoomsWorker
        from services.tasks.service import TaskService

        self._worker = worker = RoomsWorker(settings, games, bus, store, random)
        self._tasks = [TaskService(settings, games, bus, store, random)] if settings.task_slots else []
        self.not_ready_reason, self.report_to = worker.not_ready_reason, worker.report_to

    async def run(self) -> None:
        await asyncio.gather(self._worker.run(), *(tasks.run() for tasks in self._tasks))

    async def drain(self) -> None:
        for tasks in self._tasks:
            await tasks.drain()
        await self._worker.drain()


class TasksProcess:
    """What `salas tasks` runs."""

    def __init__(self, settings: Settings, games: Catalogue, bus: Bus, store: Store, random: Random) -> None:
        from services.tasks.service import TaskService

        if not settings.task_slots:
            raise StartupError("SALAS_TASK_SLOTS is 0, so `salas tasks` would run nothing")
        self._bus, self._store = bus, store
        self._tasks = TaskService(settings, games, bus, store, random)
        self.drain = self._tasks.drain

    async def run(self) -> None:
        await asyncio.gather(self._bus.run(), self._tasks.run())

    async def not_ready_reason(self) -> str | None:
        return self._bus.not_ready_reason() or await self._store.not_ready_reason()


def real_store(settings: Settings) -> Store:
    if not settings.redis_url:
        raise StartupError("set SALAS_REDIS_URL (or --redis-url), such as redis://127.0.0.1:6379")
    return Store(
        connect(settings.redis_url), Keys(settings.prefix), settings.redis_url, settings.wait_replicas
    )


def real_bus(settings: Settings) -> Bus:
    if not settings.amqp_url:
        raise StartupError("set SALAS_AMQP_URL (or --amqp-url), such as amqp://127.0.0.1:5672")
    return RabbitBus(settings.amqp_url, settings.prefix, settings.queue_type)


async def run_one(name: str, settings: Settings) -> None:
    check_storage(settings, own_redis=False)
    store = None if name == "gateway" else real_store(settings)
    games, bus = catalogue.load(settings), real_bus(settings)
    await _serve(name, settings, bus, [build(name, settings, games, bus, store)])


async def run_all(settings: Settings) -> None:
    """All four services in this process: on the servers that the settings name, or on none."""
    embedded = not settings.redis_url and not settings.amqp_url
    check_storage(settings, own_redis=embedded)
    games = catalogue.load(settings)
    if embedded and not settings.task_slots:
        raise StartupError("SALAS_TASK_SLOTS is 0, and no other process can run tasks for this one")
    for port in settings.port:
        # Before any service has logged a line.
        require_free(settings.host, port)

    def announce() -> None:
        host = reachable(settings.host)
        print("Salas is up at", " and ".join(f"http://{host}:{port}" for port in settings.port), flush=True)
        if embedded and settings.data_dir:
            print(f"Rooms and history are kept in {settings.data_dir}. Ctrl-C stops Salas.", flush=True)
        elif embedded:
            print("State is in memory, and is lost when this process stops.", flush=True)

    if not embedded:
        buses = {name: real_bus(settings) for name in SERVICES}
        services = [build(name, settings, games, buses[name], real_store(settings)) for name in SERVICES]
        return await _serve("up", settings, buses["gateway"], services, announce)

    from salas_cli.embedded import EmbeddedRedis

    with claim(settings.data_dir), EmbeddedRedis(settings.prefix, settings.data_dir) as redis:
        settings, bus = settings.model_copy(update={"stream": False}), MemoryBus()
        services = [build(name, settings, games, bus, redis.store, in_memory=True) for name in SERVICES]
        return await _serve("up", settings, bus, [*services, redis], announce)


async def _serve(
    name: str,
    settings: Settings,
    bus: Bus,
    services: Sequence[Service],
    on_ready: Callable[[], None] | None = None,
) -> None:
    """With the console on, every process also publishes its status, and a gateway serves the pages."""
    routes = []
    if settings.console_token:
        reporter = Reporter(name, bus)
        for service in services:
            if isinstance(service, Reporting):
                service.report_to(reporter)
        if name in ("gateway", "up"):
            from services.gateway.server import Gateway

            (gateway,) = (service for service in services if isinstance(service, Gateway))
            routes = gateway.console_routes(reporter)
        services = [reporter, *services]
    with tracing.exporting(name):
        await lifecycle.serve(name, settings, services, on_ready, routes)


def build(
    name: str, settings: Settings, games: Catalogue, bus: Bus, store: Store | None, *, in_memory: bool = False
) -> Service:
    if name == "gateway":
        from services.gateway.server import Gateway

        return Gateway(settings, games, bus, SystemRandom())
    assert store
    if name == "rooms":
        return RoomsProcess(settings, games, bus, store, SystemRandom())
    if name == "tasks":
        return TasksProcess(settings, games, bus, store, SystemRandom())
    if name == "matchmaker":
        # History may be in memory only if Redis is too, or it would take matches out of Redis and lose them.
        if not (in_memory or settings.has_database or "history" in settings.disable):
            raise StartupError(
                "history needs a database: set SALAS_DATABASE_URL to a PostgreSQL, "
                "or do without it with SALAS_DISABLE=history"
            )
        return MatchmakerProcess(settings, games, bus, store, SystemRandom(), in_memory=in_memory)
    from services.timer.timer import Timer

    return Timer(games, bus, store, in_memory=in_memory)
