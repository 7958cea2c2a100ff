"""The services without RabbitMQ or without Redis, and with them again."""

import asyncio

import pytest

from salas import SPANISH
from salas_cli.launcher import Deployment
from shared.timing import GRACE_SECONDS
from tests.chaos import redis_topologies
from tests.chaos.sick_servers import admin, expect_readiness
from tests.recovery.steps import expect_first_guess, health, pair
from tests.support import battlecards, pica
from tests.support.observe import eventually, status

TURN_SECONDS = AWAY_SECONDS = 6


@pytest.mark.parametrize("server", ["redis", "rabbitmq"])
async def test_an_outage_is_reported_and_costs_no_move_turn_or_seat(clients, servers, proxy_to, own, server):
    proxy = await proxy_to(getattr(servers, server))
    setting = "redis_url" if server == "redis" else "amqp_url"
    urls = servers.urls | {setting: getattr(proxy, setting)}
    deployment = Deployment(own, **urls, prefix=f"without-{server}", away_seconds=AWAY_SECONDS)

    async def assert_health(*, reachable, has_bans=True):
        for service in deployment.services:
            ready = reachable or (has_bans and (service.kind, server) == ("gateway", "redis"))
            await eventually(lambda service=service: health(service), (200, 200 if ready else 503), 60)

    proxy.close()
    for kind in ("gateway", "rooms", "matchmaker", "timer"):
        deployment.spawn(kind)
    await assert_health(reachable=False, has_bans=False)
    await proxy.open()
    await assert_health(reachable=True)

    players = clients.on(deployment)
    (host, guest), (thinker, waiter), (stayer, dropper) = [await pair(players) for _ in range(3)]
    await pica.start(host, guest)
    await battlecards.seat(stayer, dropper)
    await pica.seat(thinker, waiter, TURN_SECONDS)
    await dropper.drop()

    async def is_away():
        return (await stayer.view())["players"][1]["away"]

    await asyncio.gather(eventually(is_away), pica.begin(thinker, waiter))
    proxy.close()
    host.emit("guess", "5867")
    # The outage lasts until both deadlines have passed.
    await asyncio.gather(assert_health(reachable=False), asyncio.sleep(TURN_SECONDS + 0.1))
    await proxy.open()

    async def is_refused():
        return (await thinker.view())["state"]["secondsLeft"] > 0

    await eventually(is_refused)
    await asyncio.gather(pica.finish(thinker, waiter), dropper.reconnect())
    assert dropper.recovered
    await battlecards.relay(stayer, dropper, "still seated")
    await expect_first_guess(host, guest)
    await assert_health(reachable=True)

    proxy.close()
    await players.close()
    async with asyncio.timeout(20):
        assert await asyncio.gather(*(service.stop() for service in deployment.services)) == [0] * 4


@pytest.mark.long
async def test_an_outage_lasts_until_a_player_reaches_a_gateway(clients, servers, deploy):
    """The edge's DNS may find new gateways long after they have started."""
    deployment = await deploy(servers, drain_seconds=0)
    host, guest = await pair(clients.on(deployment))
    await pica.seat(host, guest, 3)
    await pica.begin(host, guest)
    old = deployment.gateways
    await asyncio.gather(*(gateway.stop() for gateway in old))
    new = await deployment.add("gateway")
    assert await status(f"{new.url}/ping") == 200
    await asyncio.sleep(GRACE_SECONDS + 3 + 1)  # The grace and the turn have both passed.

    for player in (host, guest):
        await player.reconnect(new.url)
    await pica.finish(host, guest)


async def test_the_next_broker_url_takes_over(clients, servers, proxy_to, up):
    dead, first, second = [await proxy_to(servers.rabbitmq) for _ in range(3)]
    dead.close()
    host, guest = await pair(clients.on(await up(amqp_url=[dead.amqp_url, first.amqp_url, second.amqp_url])))
    await pica.start(host, guest)
    assert first.writers and not second.writers
    first.close()
    await pica.finish(host, guest)


async def test_with_replica_wait_a_move_is_not_shown_until_a_replica_has_it(clients, own, up):
    redis_setup = await redis_topologies.replicated(own)
    deployment = await up(**redis_setup.settings)
    host, guest = await pair(clients.on(deployment))
    await pica.start(host, guest)
    [key] = await redis_topologies.command(redis_setup.nodes[0], "KEYS", "*:room:*")
    fields = await redis_topologies.command(redis_setup.nodes[0], "HLEN", key)

    redis_setup.nodes[1].freeze()
    host.emit("guess", "5867")
    await eventually(lambda: redis_topologies.command(redis_setup.nodes[0], "HLEN", key), fields + 1)
    # Each of these takes a whole wait, in which the gateway also repeats the move.
    for _ in range(2):
        assert await health(deployment.services[0]) == (200, 503)
    assert host.unread() == guest.unread() == []
    redis_setup.nodes[1].thaw()
    await expect_first_guess(host, guest)


async def test_a_full_redis_refuses_new_rooms_and_takes_a_move_once(clients, own, up):
    [redis] = (redis_setup := await redis_topologies.single(own)).nodes
    deployment = await up(**redis_setup.settings)
    host, guest = await pair(players := clients.on(deployment))
    await pica.start(host, guest)
    await redis_topologies.command(redis, "CONFIG", "SET", "maxmemory", 1)
    host.emit("guess", "5867")
    await expect_first_guess(host, guest)
    await expect_readiness(deployment.services, "Redis is full")

    async def answer_to_a_latecomer():
        latecomer = await players.stock()
        latecomer.emit("crearSala")
        answer = await latecomer.next()
        return answer.name, answer.data

    # Each service learns of it from its own probe.
    await eventually(answer_to_a_latecomer, ("error", SPANISH["overloaded"]))
    await admin(deployment.services[0], "maintenance", "on")
    assert await redis_topologies.command(redis, "KEYS", "*:maintenance")
    await redis_topologies.command(redis, "CONFIG", "SET", "maxmemory", 0)
    await expect_readiness(deployment.services, "ready")


async def test_a_one_shard_cluster_that_is_taken_for_one_server_stops_the_start(own, servers):
    [node] = (await redis_topologies.cluster(own, shards=1)).nodes
    timer = Deployment(own, **servers.urls | {"redis_url": node.url}).spawn("timer")
    await eventually(lambda: timer.running, False)
    assert await timer.wait() != 0
    assert "must begin with redis+cluster://" in timer.log()


@pytest.mark.parametrize("redis_topology", ["sentinel", "cluster"])
async def test_a_match_outlives_a_redis_primary(clients, own, up, redis_topology):
    redis_setup = await getattr(redis_topologies, redis_topology)(own)
    host, guest = await pair(clients.on(await up(**redis_setup.settings)))
    await pica.start(host, guest)
    [primary] = [
        node for node in redis_setup.nodes if await redis_topologies.command(node, "KEYS", "*:room:*")
    ][:1]
    await primary.kill()
    host.emit("guess", "5867")
    await (redis_topologies.failed_over(redis_setup) if redis_setup.sentinels else primary.start())
    await expect_first_guess(host, guest)
