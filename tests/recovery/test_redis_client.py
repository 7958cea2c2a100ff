"""What redis-py and Redis would do by default, and the store must not."""

import asyncio
from functools import partial
from hashlib import sha1

import pytest

from shared.store import Keys, Script, Store, StoreError
from shared.store.connect import connect
from shared.store.info import PrimaryInfo, read_primaries
from tests.chaos import redis_topologies
from tests.recovery.steps import pair
from tests.support import battlecards
from tests.support.observe import eventually, metric

READ = Script("fields")
FIRST_FIELD = ("", 1, 1, 100)
COUNT = Script("probe")
COUNT.source = b"return redis.call('INCR', KEYS[1])"
COUNT.sha = sha1(COUNT.source).hexdigest()


@pytest.fixture
async def open_store():
    opened = []

    def open_store(redis_url, wait_replicas=0):
        opened.append(Store(connect(redis_url), Keys("client"), redis_url, wait_replicas))
        return opened[-1]

    yield open_store
    for store in opened:
        await store.client.aclose()


async def test_a_script_whose_reply_is_lost_is_not_run_again(own, proxy_to, open_store):
    [redis] = (await redis_topologies.single(own)).nodes
    proxy = await proxy_to(redis)
    store = open_store(proxy.redis_url)
    assert await store.run_one(COUNT, ["count"]) == 1
    proxy.drops_replies = True
    running = asyncio.create_task(store.run_one(COUNT, ["count"]))
    await eventually(lambda: redis_topologies.command(redis, "GET", "count"), "2")
    proxy.drops_replies = False
    proxy.drop_connections()
    with pytest.raises(StoreError):
        await running
    assert await store.run_one(COUNT, ["count"]) == 3


async def test_a_silent_redis_is_an_error_and_its_late_reply_is_nobodys(own, open_store):
    [redis] = (await redis_topologies.single(own)).nodes
    store = open_store(redis.url)
    await store.run_one(COUNT, ["late"])
    redis.freeze()
    with pytest.raises(StoreError):
        await store.run_one(COUNT, ["late"])
    redis.thaw()
    assert await store.run_one(COUNT, ["fresh"]) == 1


async def test_more_callers_than_connections_wait_their_turn(own, open_store):
    store = open_store((await redis_topologies.single(own)).nodes[0].url)
    counts = await asyncio.gather(*(store.run_one(COUNT, ["count"]) for _ in range(300)))
    assert sorted(counts) == list(range(1, 301))


@pytest.mark.parametrize("redis_setup", [redis_topologies.single, redis_topologies.cluster])
async def test_forgotten_scripts_are_sent_again_and_never_asked_after(own, open_store, redis_setup):
    redis_setup = await redis_setup(own)
    store = open_store(**redis_setup.settings)
    calls = [([store.keys.due(tag)], ()) for tag in range(store.keys.tags)]
    for count in (1, 2, 3):
        assert await store.run(COUNT, calls) == [count] * len(calls)
        if count == 2:
            for node in redis_setup.nodes:
                await redis_topologies.command(node, "SCRIPT", "FLUSH")
    for node in redis_setup.nodes:
        used = await redis_topologies.command(node, "INFO", "commandstats")
        assert "cmdstat_script|exists" not in used
        assert used["cmdstat_evalsha"]["calls"] > used["cmdstat_evalsha"]["failed_calls"] > 0


async def test_a_script_follows_a_slot_that_has_moved(own, open_store):
    redis_setup = await redis_topologies.cluster(own, shards=2)
    store, command = open_store(**redis_setup.settings), redis_topologies.command
    assert await store.run_one(COUNT, ["{moved}"]) == 1
    port = store.client.get_node_from_key("{moved}").port
    old, new = sorted(redis_setup.nodes, key=lambda node: node.port != port)
    slot, new_id = store.client.keyslot("{moved}"), await command(new, "CLUSTER", "MYID")
    await command(old, "DEL", "{moved}")
    for node in (new, old):
        await command(node, "CLUSTER", "SETSLOT", slot, "NODE", new_id)
    assert [await store.run_one(COUNT, ["{moved}"]) for _ in range(2)] == [1, 2]
    assert await command(new, "GET", "{moved}") == "2"


async def test_replica_wait_covers_what_another_connection_wrote(own, open_store):
    redis_setup = await redis_topologies.replicated(own)
    store = open_store(**redis_setup.settings)
    assert await store.run_one(READ, ["{1}:move"], *FIRST_FIELD, replicated=True) == []
    redis_setup.nodes[1].freeze()
    await redis_topologies.command(redis_setup.nodes[0], "HSET", "{1}:move", 1, "e4")
    with pytest.raises(StoreError):
        await store.run_one(READ, ["{1}:move"], *FIRST_FIELD, replicated=True)
    redis_setup.nodes[1].thaw()
    await eventually(store.not_ready_reason, None)
    assert await store.run_one(READ, ["{1}:move"], *FIRST_FIELD, replicated=True) == [b"e4"]


async def test_a_replayed_payload_has_not_been_through_luas_json(clients, cluster):
    host, guest = await pair(clients.on(cluster))
    await battlecards.seat(host, guest)
    await guest.drop()
    payload = {"list": [], "object": {}, "integer": 2**53 - 1, "float": 0.1234567890123456, "none": None}
    host.emit("game_event", payload)
    await host.view()
    await guest.reconnect()
    await guest.expect("game_event", payload)


@pytest.mark.parametrize(
    ("redis_setup", "also", "database"),
    [
        (redis_topologies.replicated, "+wait +select", "/1"),
        (partial(redis_topologies.cluster, shards=1), "+cluster|slots +command +asking", ""),
    ],
    ids=["replica-wait", "cluster"],
)
async def test_what_a_topology_adds_to_the_least_acl(own, open_store, redis_setup, also, database):
    redis_setup = await redis_setup(own)
    acl = f"narrow on >narrow ~client:* {redis_topologies.LEAST_ACL} {also}"
    await redis_topologies.command(redis_setup.nodes[0], "ACL", "SETUSER", *acl.split())
    url = redis_setup.settings["redis_url"].replace("//", "//narrow:narrow@") + database
    await eventually(open_store(**redis_setup.settings | {"redis_url": url}).not_ready_reason, None)


async def test_info_may_lack_any_field():
    class Reticent:
        async def info(self):
            return {"used_memory": 5, "maxmemory_policy": ""}

    [primary] = await read_primaries(Reticent())
    assert (primary, primary.fullness) == (PrimaryInfo(used_memory=5), 0)


async def test_a_redis_that_can_lose_games_is_reported(own, up):
    [redis] = (await redis_topologies.single(own)).nodes
    await redis_topologies.command(
        redis, "CONFIG", "SET", "appendonly", "no", "maxmemory-policy", "volatile-lru"
    )
    deployment = await up(redis_url=redis.url)
    await eventually(lambda: "set maxmemory-policy noeviction" in deployment.services[0].log())
    assert "set appendonly yes" in deployment.services[0].log()
    assert await metric(deployment, "salas_redis_durable") == 0
