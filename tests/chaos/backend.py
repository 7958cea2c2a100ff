"""The database and the receiver of webhooks fail. Every finished match must still reach both, once."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from time import monotonic

from salas_cli.launcher import start_postgres
from tests.backend.steps import WEBHOOK_SECRET, Receiver
from tests.chaos.network import ROUTER, Network
from tests.chaos.scenario import Counted, Logged, Scenario
from tests.chaos.system import SHORT_TURN_SECONDS, Setup
from tests.recovery.proxy import TcpProxy
from tests.support import sql
from tests.support.observe import eventually, metric

OUTAGE_SECONDS = 8
CATCH_UP_SECONDS = 90


class Studio:
    def __init__(self, postgres, receiver):
        self.postgres, self.receiver = postgres, receiver
        self.settings = {
            "database_url": postgres.url,
            "webhook_url": receiver.url,
            "webhook_secret": WEBHOOK_SECRET,
        }

    @classmethod
    @asynccontextmanager
    async def running(cls, launcher):
        postgres = await start_postgres(launcher)
        async with Receiver() as receiver, AsyncExitStack() as stack:
            studio = cls(postgres, receiver)
            if isinstance(launcher, Network):
                await stack.enter_async_context(TcpProxy(receiver.port, ROUTER, receiver.port))
                studio.settings["webhook_url"] = receiver.url.replace("127.0.0.1", ROUTER)
            yield studio
        await postgres.stop()

    async def faults(self, deployment):
        """Players' counts are checked against the database, and here the database against the webhooks."""
        for backlog in ("salas_history_backlog", "salas_webhook_backlog"):
            await eventually(lambda name=backlog: metric(deployment, name), 0, CATCH_UP_SECONDS)

        async def agree():
            stored = sorted(
                row["id"] for row in await sql.execute(self.postgres.url, "SELECT id FROM salas_matches")
            )
            return bool(stored) and stored == sorted(
                each["data"]["id"]
                for each in self.receiver.taken.values()
                if each["type"] == "match.finished"
            )

        try:
            await eventually(agree)
        except AssertionError:
            return ["the webhooks do not name each of the database's matches under one id"]
        return []


async def kill_postgres(system):
    start = monotonic()
    await system.studio.postgres.kill()
    await asyncio.sleep(OUTAGE_SECONDS)
    await system.studio.postgres.start()
    return start


async def freeze_postgres(system):
    start = monotonic()
    system.studio.postgres.freeze()
    await asyncio.sleep(OUTAGE_SECONDS)
    system.studio.postgres.thaw()
    return start


async def kill_receiver(system):
    start = monotonic()
    await system.studio.receiver.__aexit__()
    await asyncio.sleep(OUTAGE_SECONDS / 2)
    await system.deployment.of("matchmaker")[0].kill()
    await system.deployment.of("matchmaker")[0].start()
    await asyncio.sleep(OUTAGE_SECONDS / 2)
    await system.studio.receiver.__aenter__()
    return start


def scenario(inject, *evidence):
    setup = Setup(studio=Studio, turn_seconds=SHORT_TURN_SECONDS)
    return Scenario(inject, 1, setup=setup, evidence=evidence)


SCENARIOS = {
    "kill-postgres": scenario(
        kill_postgres, Counted("salas_dependency_failures_total", {"server": "database"})
    ),
    "freeze-postgres": scenario(freeze_postgres, Logged("the database does not answer")),
    "kill-receiver": scenario(kill_receiver, Logged("a webhook was not delivered")),
}
