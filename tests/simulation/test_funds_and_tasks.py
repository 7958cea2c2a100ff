"""Promises 11 and 12, with processes that die at any step, a lossy bus, and a Redis that rolls back."""

import asyncio
from collections import Counter
from functools import partial
from random import Random
from unittest.mock import patch

import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from salas.engine import escrow, tasks
from services.gateway.api import server_routes
from services.tasks.pool import failure_of
from services.tasks.service import TaskService
from shared.catalogue import Catalogue
from shared.store.records import Webhook, decode_work
from tests.simulation import world as simulation
from tests.simulation.loop import Process
from tests.simulation.network import LossyBus
from tests.support import bank
from tests.support.bank_tables import Tables

GAMES = Catalogue([bank.game])
KEY = "the key of the server API"


class InThisProcess:
    def __init__(self, game):
        self._game = game

    async def run(self, task, _seconds):
        try:
            return tasks.encode_result(self._game, task.name, await tasks.call(self._game, None, task))
        except Exception as error:
            return failure_of(error)

    def close(self):
        pass


class World(simulation.World):
    def __init__(self, seed, logs):
        super().__init__(seed, logs)
        changes = {"server_key": KEY, "jwt_key": KEY, "webhook_url": "http://127.0.0.1/never-reached"}
        self.settings = self.settings.model_copy(update=changes)
        self.webhooks, self.rollbacks, self._apps = {}, [], {}

    def start(self, kind):
        if kind != "tasks":
            # Webhooks stay in their outbox, where the test reads them.
            with patch("services.webhooks.sender.WebhookSender", lambda *_: NoSender()):
                return super().start(kind)
        self.processes.append(process := Process(kind))
        bus, random = LossyBus(self.broker, process), Random(self.random.random())
        service = TaskService(self.settings, GAMES, bus, self._new_store(), random, InThisProcess)
        process.task = asyncio.create_task(service.run(), context=process.context)
        return None

    async def call(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {KEY}", "Idempotency-Key": self.random.randbytes(8).hex()}
        while True:
            for gateway in self.random.sample(alive := self.alive("gateway"), min(1, len(alive))):
                request = self._request(gateway, method, f"/server/{path}", headers, body)
                handling = asyncio.create_task(request, context=gateway.context)
                if (await asyncio.wait([handling], timeout=3))[0] and (
                    answer := handling.result()
                ).status != 503:
                    return answer.status, answer.body and msgspec.json.decode(answer.body)
            await asyncio.sleep(0.2)

    async def _request(self, gateway, method, path, headers, body):
        if gateway not in self._apps:
            server_routes.add_routes(
                self._apps.setdefault(gateway, web.Application()), self.registries[gateway]
            )

        async def read():
            return msgspec.json.encode(body)

        request = make_mocked_request(
            method,
            path,
            headers,
            writer=object(),
            transport=NoTransport(),
            protocol=NoTransport(),
            payload=object(),
            app=self._apps[gateway],
            loop=asyncio.get_running_loop(),
        )
        request._match_info = await self._apps[gateway].router.resolve(request)
        request.clone, request.read = lambda **_: request, read
        return await request.match_info.handler(request)

    def query(self, text):
        return self.history.committed(text)

    def take_webhooks(self):
        for stored in self.database.redis.zrange("simulation:{0}:webhooks", 0, -1):
            webhook = decode_work(stored, Webhook)
            self.webhooks[webhook.id] = msgspec.json.decode(webhook.body)
        return self.webhooks

    async def roll_back(self):
        redis = self.database.redis
        await asyncio.sleep(self.random.uniform(5, 20))
        start = self.now()
        saved = {key: (max(0, redis.pttl(key)), redis.dump(key)) for key in redis.scan_iter()}
        await asyncio.sleep(self.random.uniform(0.2, 6))
        self.take_webhooks()
        redis.flushdb()
        for key, copy in saved.items() if self.random.random() < 0.8 else ():
            redis.restore(key, *copy)
        self.rollbacks.append((0 if not redis.keys() else start, self.now()))


class NoSender:
    last_failure = ""

    async def run(self):
        pass


class NoTransport:
    ssl_context = peername = sockname = None
    max_field_size = max_line_length = max_headers = 8190

    def get_extra_info(self, _name, default=None):
        return default


async def play(world, rolls_back):
    async def in_backend():
        await tables.credit()
        playing = asyncio.gather(
            tables.play(5), world._cause_outages(), *(world.roll_back() for _ in range(rolls_back))
        )
        await asyncio.sleep(30)
        world.injector.enabled = tables.is_playing = False
        await playing
        await tables.check_end(world.take_webhooks, world.rollbacks)
        world.reasons = Counter(
            dict(await world.query("SELECT reason, count(*) FROM salas_ledger GROUP BY 1"))
        )

    tables = world.tables = Tables(world.call, Random(world.random.random()), world.now, world.query)
    world.start_services()
    for _ in range(2):
        world.start("tasks")
    await asyncio.create_task(in_backend(), context=world.outside.context)


def outcome(seed, monkeypatch, rolls_back):
    def inspect(world):
        errors = [e for e in world.logs if "exception" in e or e["log_level"] == "error"]
        faults = world.tables.faults + [e for e in errors if e.get("event") != "a task failed"]
        return faults, world.tables.counts + world.reasons

    monkeypatch.setattr(simulation, "GAMES", GAMES)
    monkeypatch.setattr(simulation, "World", World)
    return simulation.simulate(seed, inspect, partial(play, rolls_back=rolls_back))


@pytest.mark.parametrize("seed", range(6))
def test_funds_add_up_and_each_outcome_and_each_end_is_told_once(seed, monkeypatch):
    faults, counts = outcome(seed, monkeypatch, rolls_back=seed % 3 > 0)
    assert faults == []
    assert all(counts[what] for what in ("outcomes", "deposit", "room_closed", "audits", "ends told")), counts


def test_a_ledger_that_believes_a_room_after_a_rollback_is_found_out(monkeypatch):
    monkeypatch.setattr(escrow, "_goes_on", lambda *_: True)
    faults = (fault for seed in range(6) for fault in outcome(seed, monkeypatch, rolls_back=True)[0])
    assert any(str(fault).startswith("promise 12, funds") for fault in faults)
