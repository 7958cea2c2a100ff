"""What redis-py and Redis would do by default, and the store must not."""

import asyncio
import contextlib
from functools import partial
from hashlib import sha1

import pytest
from redis.exceptions import ResponseError

from salas_cli.launcher import free_port
from shared.errors import StartupError
from shared.store import Keys, Script, Store, StoreError, causes, nodes, replicas
from shared.store.connect import connect
from shared.store.info import PrimaryInfo, read_primaries
from tests.chaos import redis_cluster, redis_topologies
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

    def open_store(redis_url, wait_replicas=None):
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


@pytest.mark.parametrize(
    "redis_setup", [redis_topologies.single, partial(redis_topologies.cluster, shards=1)]
)
async def test_a_full_redis_is_named_and_runs_every_script_but_the_probe(own, open_store, redis_setup):
    redis_setup = await redis_setup(own)
    store, [redis] = open_store(**redis_setup.settings), redis_setup.nodes
    await redis_topologies.command(redis, "CONFIG", "SET", "maxmemory", 1)
    assert await store.not_ready_reason() == causes.FULL.text
    assert store.memory.is_short and not store.is_failing
    assert await store.run_one(Script("fence"), ["{1}:fence"], 60_000) == b"OK"


async def test_a_redis_that_takes_no_writes_is_still_read(own, open_store):
    [redis] = (await redis_topologies.single(own)).nodes
    store = open_store(redis.url)
    await redis_topologies.command(redis, "HSET", "move", 1, "e4")
    await redis_topologies.command(redis, "CONFIG", "SET", "min-replicas-to-write", 1)
    assert await store.not_ready_reason() == causes.REPLICAS.text
    assert await store.run_one(READ, ["move"], *FIRST_FIELD) == [b"e4"]


async def test_a_redis_older_than_7_stops_the_start(open_store, monkeypatch):
    async def as_redis_6(client, commands, replicas, is_probe):
        reply = "Error compiling script (new function): user_script:1: unexpected symbol near '#'"
        return [ResponseError(reply, status_code="ERR")]

    monkeypatch.setattr(nodes, "execute", as_redis_6)
    with pytest.raises(StartupError, match="needs Redis 7"):
        await open_store(f"redis://127.0.0.1:{free_port()}").not_ready_reason()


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


async def commit(store, key="{1}:count"):
    return await store.run_one(COUNT, [key], replicated=True)


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(replicas, "WAIT_MS", 300)
    monkeypatch.setattr(replicas, "ALONE_SECONDS", 3600)


async def test_without_replicas_a_commit_is_one_round_trip(own, open_store, monkeypatch):
    store, trips, round_trip = (
        open_store(**(await redis_topologies.single(own)).settings),
        [],
        nodes._round_trip,
    )
    await store.run_one(COUNT, ["{1}:count"])

    async def counted(connection, commands):
        trips.append([command[0] for command in commands])
        return await round_trip(connection, commands)

    monkeypatch.setattr(nodes, "_round_trip", counted)
    assert [await commit(store), await commit(store)] == [2, 3]
    assert trips == [["EVALSHA", "INFO"], ["EVALSHA"]]


@pytest.mark.parametrize("acl", ["+info", "-info"])
async def test_play_goes_on_soon_after_the_only_replica_dies_and_waits_for_it_when_it_is_back(
    own, open_store, short_waits, monkeypatch, acl
):
    monkeypatch.setattr(replicas, "WITHHELD_SECONDS", 0)
    topology = await redis_topologies.replicated(own)
    (primary, replica), store = topology.nodes, open_store(**topology.settings)
    await redis_topologies.command(primary, "ACL", "SETUSER", "default", acl)

    async def waited_for():
        return await store.not_ready_reason() or store.wait_replicas

    await eventually(waited_for, 1)
    assert await commit(store) == 1
    await replica.kill()
    with pytest.raises(StoreError):
        await commit(store)
    assert await waited_for() == causes.REPLICAS.text
    monkeypatch.setattr(replicas, "ALONE_SECONDS", 0)
    await eventually(waited_for, 0)
    assert await commit(store) == 3
    await replica.start()
    await eventually(waited_for, 1)


async def test_a_primary_that_is_cut_off_from_its_replica_confirms_nothing(
    own, open_store, short_waits, monkeypatch
):
    monkeypatch.setattr(replicas, "ALONE_SECONDS", 0)
    topology = await redis_topologies.replicated(own)
    topology.nodes[1].freeze()
    store = open_store(**topology.settings)
    for _ in range(2):
        with pytest.raises(StoreError, match="short of replicas"):
            await commit(store)
        assert await store.not_ready_reason() == causes.REPLICAS.text


async def test_a_planned_failover_loses_nothing_and_the_new_primary_serves_alone(
    own, open_store, short_waits
):
    topology = await redis_topologies.replicated(own)
    primary, replica = topology.nodes
    watch = [f"sentinel monitor main 127.0.0.1 {primary.port} 1"]
    sentinel = await redis_topologies.start_redis(own, watch, sentinel=True)
    store, confirmed = open_store(f"redis+sentinel://127.0.0.1:{sentinel.port}/main"), []

    async def starts_failover():
        with contextlib.suppress(ResponseError):
            return bool(await redis_topologies.command(sentinel, "SENTINEL", "FAILOVER", "main"))

    async def commits_on_the_new_primary():
        with contextlib.suppress(StoreError):
            await store.probe()
            confirmed.append(await commit(store))
        return store.wait_replicas == 0

    confirmed.append(await commit(store))
    await eventually(starts_failover)
    await eventually(commits_on_the_new_primary)
    confirmed.append(await commit(store))
    assert confirmed == sorted(set(confirmed))
    assert await redis_topologies.command(replica, "GET", "{1}:count") == str(confirmed[-1])


async def test_each_primary_of_a_cluster_waits_only_if_it_has_a_replica(own, open_store, short_waits):
    topology = await redis_topologies.cluster(own, config=redis_cluster.CONFIG, shards=2)
    replica, store = await redis_cluster.add_replica(own, topology.nodes[0]), open_store(**topology.settings)

    async def waited_for():
        return await store.not_ready_reason() or store.wait_replicas

    await eventually(waited_for, 1)
    key_on = {store.client.get_node_from_key(key).port: key for key in map(store.keys.due, range(64))}
    replica.freeze()
    assert await commit(store, key_on[topology.nodes[1].port]) == 1
    with pytest.raises(StoreError, match="short of replicas"):
        await commit(store, key_on[topology.nodes[0].port])


@pytest.mark.parametrize("acl", ["-wait", "-wait -info"])
async def test_a_redis_that_withholds_wait_still_serves(own, open_store, acl):
    topology = await redis_topologies.replicated(own)
    await redis_topologies.command(topology.nodes[0], "ACL", "SETUSER", "default", *acl.split())
    store = open_store(**topology.settings)
    assert (await commit(store), await store.not_ready_reason()) == (1, None)
    with pytest.raises(StoreError, match="withholds"):
        await commit(open_store(**topology.settings, wait_replicas=1))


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
