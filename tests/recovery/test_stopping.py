"""Processes that are killed, and processes that are asked to stop."""

import asyncio
from time import monotonic

import pytest

from tests.recovery.steps import BROWSER, expect_first_guess, health, pair
from tests.support import battlecards, pica
from tests.support.observe import eventually, samples
from tests.support.stock import POLLING, WEBSOCKET

DRAIN_LIMIT, DRAIN_SECONDS = 20, 2


@pytest.fixture(scope="module")
async def services(deploy_for_module, servers):
    return await deploy_for_module(servers, gateway=2, drain_seconds=DRAIN_SECONDS, rate_limits="off")


@pytest.fixture
async def deployment(services):
    await asyncio.gather(*(service.start() for service in services.services if not service.running))
    return services


async def exits_cleanly(service):
    asked = monotonic()
    return await service.stop() == 0 and monotonic() - asked < DRAIN_LIMIT


async def test_an_unchanged_browser_outlives_its_gateway(clients, deployment):
    victim, other = deployment.gateways
    host = await clients.stock(other.url, **BROWSER)
    guest = await clients.stock(victim.url, reconnection=True, **BROWSER)
    await pica.start(host, guest)
    before = guest.id
    guest.aim(other.url)
    await victim.kill()
    host.emit("guess", "5867")

    await guest.connected()
    assert (guest.id, guest.recovered) == (before, True)
    await expect_first_guess(host, guest)
    guest.emit("guess", pica.HOST_SECRET)
    assert (await host.until("salas:result"))["winner"] == 1


async def test_a_gateway_drains(clients, deployment):
    """It turns unready, disconnects its clients gradually, and loses none of their commands."""
    leaving, staying = deployment.gateways
    tables = []
    for transports in [WEBSOCKET, POLLING] * 3:
        guest = await clients.stock(leaving.url, transports=transports, reconnection=True, **BROWSER)
        host = await clients.stock(staying.url)
        # The player on turn stays, since a resume on one's turn starts a timer that can end it.
        await battlecards.seat(host, guest)
        guest.aim(staying.url)
        tables.append((guest, host, guest.id))

    [worker] = deployment.of("rooms")
    worker.freeze()
    for guest, _, _ in tables:
        guest.burst([("game_event", n) for n in range(20)])
    asked, stopping = monotonic(), asyncio.create_task(exits_cleanly(leaving))
    await eventually(lambda: health(leaving), (200, 503))
    worker.thaw()

    async def disconnected_at(guest):
        assert await guest.disconnected() == "transport close"
        return monotonic()

    times = await asyncio.gather(*(disconnected_at(guest) for guest, _, _ in tables))
    assert await stopping
    assert all(at - asked >= DRAIN_SECONDS * n / len(times) for n, at in enumerate(sorted(times)))
    for guest, host, before in tables:
        await guest.connected()
        assert (guest.id, guest.recovered) == (before, True)
        assert [await host.expect("game_event") for _ in range(20)] == list(range(20))
        await battlecards.relay(guest, host, "from the other gateway")


async def test_workers_stop_cleanly_and_what_is_sent_meanwhile_waits_for_the_next(clients, deployment):
    host, guest = await pair(clients.on(deployment))
    await pica.start(host, guest)
    workers = deployment.of("rooms", "matchmaker", "timer")
    assert all(await asyncio.gather(*map(exits_cleanly, workers)))
    host.emit("guess", "5867")
    await workers[0].start()
    await expect_first_guess(host, guest)


async def test_a_resume_that_cannot_be_answered_is_never_refused(clients, deployment):
    """After CONNECT_ERROR the client would not try again."""
    [worker], (spare, victim) = deployment.of("rooms"), deployment.gateways

    async def connections():
        return next(sample.value for sample in await samples(victim) if sample.name == "salas_connections")

    host, guest = await pair(clients, url=spare.url, reconnection=True, reconnectionDelay=50)
    await pica.start(host, guest)
    await eventually(connections, 0)
    worker.freeze()
    guest.aim(victim.url)
    await guest.drop()
    await eventually(connections, 1)
    guest.aim(spare.url)
    assert await exits_cleanly(victim)
    worker.thaw()
    assert (await guest.connected()).recovered
    await pica.finish(host, guest)
