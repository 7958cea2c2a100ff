"""`make chaos ARGS="--random SEED --funds"`: promises 11 and 12 under faults, with rollbacks of Redis."""

import asyncio
import contextlib
from random import Random
from secrets import token_hex
from time import monotonic

import aiohttp
import psycopg

from tests.backend.steps import Backend
from tests.chaos.injections import Injector
from tests.chaos.random_faults import inject_all
from tests.chaos.run import ChaosReport, logged_errors
from tests.chaos.system import System
from tests.support import sql
from tests.support.bank_tables import Tables


async def run(launcher, faults, setup, rooms, announce=lambda _: None):
    report, broker = ChaosReport(), await setup.rabbitmq(launcher)

    async def call(method, path, body=None):
        key = token_hex(12)
        while True:
            with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                if (answer := await backend.call(method, path, body, key=key))[0] != 503:
                    return answer
            await asyncio.sleep(0.2)

    async def query(text):
        """None while the database cannot be reached."""
        with contextlib.suppress(psycopg.OperationalError, TimeoutError):
            async with asyncio.timeout(3):
                return [tuple(row.values()) for row in await sql.execute(system.studio.postgres.url, text)]

    timeout = aiohttp.ClientTimeout(total=3)
    async with (
        System.running(launcher, setup, broker) as system,
        aiohttp.ClientSession(timeout=timeout) as http,
    ):
        for service in [system.deployment.spawn("tasks", setup.program) for _ in range(2)]:
            await service.wait_ready()
        backend, tables = Backend(http, system.deployment), Tables(call, Random(0), monotonic, query)
        system.studio.receiver.expects_rollbacks = True
        await tables.credit()
        playing = asyncio.create_task(tables.play(rooms))
        await inject_all(Injector(system, report, []), faults, report, announce)
        tables.is_playing = False
        await playing
        await tables.check_end(lambda: system.studio.receiver.taken, system.rollbacks)
        reasons = await query("SELECT reason, count(*) FROM salas_ledger GROUP BY reason")
    for node in broker.nodes:
        await node.kill()
    report.faults += tables.faults + logged_errors(system.deployment, ["a task failed"])
    report.counts += tables.counts
    report.counts.update({f"entries for {reason}": count for reason, count in reasons})
    return report
