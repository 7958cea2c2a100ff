"""What the console keeps in Redis and reads from it, and that a console which is off keeps nothing."""

from random import Random

import pytest

from salas import Player
from salas.engine.state import RoomState, Seat
from salas_cli.admin import Admin
from salas_cli.assemble import real_store
from salas_cli.launcher import start_redis
from services.admin import webhooks
from shared import names
from shared.messages import RoomId, encode
from shared.settings import load
from shared.store.outbox import Outbox
from shared.store.records import FORMAT, Record, Webhook, decode_work
from tests.console.steps import TOKEN, ConsoleApi
from tests.support import pica
from tests.support.observe import eventually, status

ROOMS = 100_000
FAR_FUTURE = 1 << 45


@pytest.fixture(scope="module")
async def admin(launcher):
    """On a Redis that nothing else uses."""
    redis = await start_redis(launcher, ["appendonly no"])
    admin = Admin(load(redis_url=redis.url))
    yield admin
    await admin.store.client.aclose()
    await redis.kill()


async def fill(store):
    keys, records, sets = store.keys, {}, {}
    for number in range(ROOMS):
        room, name = RoomId("pica", f"{number:06}"), f"Player{number}"
        state, tag = RoomState(b"\x80", "playing", (Seat(0, Player("id", name)),)), keys.tag(room)
        records[keys.room(room)] = encode(Record(state=state))
        sets.setdefault(keys.phases(tag, "pica"), {})[room.code] = 0
        sets.setdefault(keys.names(tag), {})[names.entries(name, str(room))[0]] = 0
    pairs = list(records.items())
    # One script for many rooms is quicker than a command for each.
    script = "for i, key in ipairs(KEYS) do redis.call('HSET', key, 'r', ARGV[i]) end"
    for first in range(0, ROOMS, 5000):
        rooms, stored = zip(*pairs[first : first + 5000], strict=True)
        await store.client.eval(script, len(rooms), *rooms, *stored)
    for key, members in sets.items():
        await store.client.zadd(key, members)


async def test_a_search_among_100000_rooms_reads_few_of_them(admin):
    client = admin.store.client
    await fill(admin.store)
    for text, first, count in (("054321", "054321", 1), ("PLAYER7", "000007", 50), ("nobody", None, 0)):
        await client.config_resetstat()
        hits = await admin.search(text)
        assert [hit.room for hit in hits.items[:1]] == ([f"pica:{first}"] if first else [])
        assert (len(hits.items), hits.has_more) == (count, count == 50)
        stats = await client.info("stats")
        assert stats["total_commands_processed"] < 500 and stats["total_net_output_bytes"] < 500_000


async def test_a_search_passes_over_names_whose_rooms_it_cannot_read(admin):
    store, keys = admin.store, admin.store.keys
    seated = encode(Record(version=7, state=RoomState(b"\x80", "playing", (Seat(0, Player("id", "Olga")),))))
    for code, record in {"gone": None, "newer": encode([FORMAT + 100]), "seated": seated}.items():
        room = RoomId("sketchrace", code)
        await store.client.zadd(keys.names(keys.tag(room)), {f"olga\0{room}": 0})
        if record:
            await store.client.hset(keys.room(room), mapping={"r": record, "v": 7})
    assert [hit.room for hit in (await admin.search("olga")).items] == ["sketchrace:seated"]


async def test_a_webhook_of_a_newer_release_is_counted_and_not_listed(admin):
    queue = admin.store.keys.webhooks(0)
    await admin.store.client.zadd(queue, {encode([FORMAT + 1, {}]): 0})
    backlog = await webhooks.waiting(admin.store)
    await admin.store.client.delete(queue)
    assert (backlog.total, backlog.items) == (1, [])


async def test_a_retry_makes_one_webhook_due_or_all_of_them(admin):
    async def claim():
        claimed = await Outbox(admin.store, admin.store.keys.webhooks).claim(5000, 600_000)
        return [decode_work(each.entry, Webhook).id for each in claimed]

    store, body = admin.store, b'{"type": "match.finished", "data": {"game": "pica", "code": "A"}}'
    ids = [f"msg_{Random(n).randbytes(12).hex()}" for n in range(1200)]
    await store.client.zadd(
        store.keys.webhooks(3), {encode(Webhook(FORMAT, i, 0, body)): FAR_FUTURE for i in ids}
    )
    assert (await webhooks.waiting(store)).total == len(ids) and await claim() == []
    assert await admin.retry(ids[700]) == 1 and await claim() == [ids[700]]
    assert await admin.retry(None) == len(ids) and sorted(await claim()) == sorted(ids)
    await store.client.delete(store.keys.webhooks(3))


async def test_names_are_indexed_only_while_it_is_on_and_leave_with_their_seats(
    deploy, servers, clients, launcher
):
    async def indexed():
        keys = [store.keys.names(tag) for tag in range(store.keys.tags)]
        return sorted([entry.decode() for key in keys for entry in await store.client.zrange(key, 0, -1)])

    deployment = await deploy(**servers.urls, drain_seconds=0)
    (first,), players = deployment.services, clients.on(deployment)
    store = real_store(load(redis_url=servers.redis.url, prefix=deployment.settings["prefix"]))
    host, guest = [await players.stock(auth={"name": name}) for name in ("Ana Ruiz", "Ben")]
    room = f"pica:{await pica.start(host, guest)}"
    assert await indexed() == [] and await status(f"{first.admin_url}/console") == 404

    # A room that was already open is indexed by the first worker with the console that commits it.
    worker = await deployment.add("rooms", console_token=TOKEN)
    for player in (host, guest) * 100:
        player.emit("salas:view")
        await player.until("salas:view")
        if await indexed():
            break
    await eventually(indexed, [f"{name}\0{room}" for name in ("ana ruiz", "ben", "ruiz")], timeout=60)
    await worker.stop()
    await host.close()
    await guest.close()
    await eventually(indexed, [])
    await store.client.aclose()


async def test_it_works_in_one_process_with_no_servers_and_bans_with_no_server_key(deploy, clients, http):
    deployment = await deploy(console_token=TOKEN)
    api, players = ConsoleApi(http, deployment.gateways[0]), clients.on(deployment)
    host = await players.stock(auth={"name": "Ana", "key": "a key that is long enough for a user"})
    user = (await host.expect("salas:hello"))["user"]
    room = f"pica:{await pica.create(host)}"
    assert [hit["room"] for hit in (await api.read("search", text="ana"))["items"]] == [room]
    assert [seat["user"] for seat in (await api.read("room", room=room))["seats"]] == [user]
    assert [each["service"] for each in (await api.read("overview"))["processes"]] == ["up"]
    assert await api.read("webhooks") == {"total": 0, "items": []}
    assert await api.call("POST", "retry", json={}) == (200, 0)
    assert await api.call("POST", "ban", json={"account": user}) == (200, None)
    await host.until("salas:left", {"reason": "banned"})
    assert [each["action"] for each in await api.read("actions")] == ["ban", "retry webhooks"]
