"""`salas admin status`: the console's first page, from the statuses that processes publish."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import typer

from salas_cli.assemble import real_bus
from salas_cli.flags import with_locations
from services.admin.rooms import printable
from shared import logs
from shared.bus import Bus
from shared.errors import StartupError
from shared.settings import Settings

if TYPE_CHECKING:
    from services.gateway.console.roster import Roster

CONNECT_SECONDS = 10
POLL_SECONDS = 0.05


@asynccontextmanager
async def running(bus: Bus) -> AsyncIterator[Bus]:
    task = asyncio.create_task(bus.run())
    try:
        yield bus
    finally:
        task.cancel()
        await asyncio.wait([task])


@asynccontextmanager
async def listening(settings: Settings) -> AsyncIterator["Roster"]:
    """Once every live process has been heard."""
    from services.gateway.console.roster import Roster

    bus = real_bus(settings)
    roster, now = Roster(bus), asyncio.get_running_loop().time
    async with running(bus):
        deadline = now() + CONNECT_SECONDS
        while not roster.is_complete:
            if bus.subscribed_at is None and now() > deadline:
                raise StartupError(bus.not_ready_reason() or "RabbitMQ does not let Salas subscribe")
            await asyncio.sleep(POLL_SECONDS)
        if not roster.members():
            raise StartupError("no process was heard: they report only if they have SALAS_CONSOLE_TOKEN")
        yield roster


@with_locations
def status(settings: Settings) -> None:
    """Say whether the deployment is healthy, and if not, why. It needs no Redis, and exits with 1 if not."""
    from services.gateway.console.overview import Overview, overview

    async def listen() -> Overview:
        async with listening(settings) as roster:
            return overview(roster)

    logs.configure(settings.model_copy(update={"log_level": "error"}), "admin")
    report = asyncio.run(listen())
    is_healthy = all(finding.level == "note" for finding in report.findings)
    print("Healthy." if is_healthy else "Not healthy.")
    for finding in report.findings:
        print(printable(f"{finding.level}: {finding.title}. {finding.advice}"))
    for each in report.processes:
        print(f"  {each.service:<10} {each.state:<9} {each.version}  pid {each.pid:<8} on {each.host}")
    raise typer.Exit(0 if is_healthy else 1)
