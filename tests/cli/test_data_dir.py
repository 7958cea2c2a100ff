"""With a data folder, what has been shown is on disk, whatever then happens to the process or the disk."""

import asyncio
import contextlib
import shutil
import sqlite3
import subprocess
from random import Random

import pytest

from salas_cli.embedded import EmbeddedRedis
from salas_cli.launcher import Deployment
from shared.errors import StartupError
from shared.messages import RoomId
from shared.store import StoreError, heartbeats
from shared.store.rooms import Rooms, Write
from tests.stored.snapshot import contents, same_as
from tests.support import pica
from tests.support.observe import eventually


def move(store, code, number):
    room = RoomId("pica", f"{code:06}")
    due = ("ZADD", store.keys.due(0), number, str(room))
    return Rooms(store).commit(
        [Write(room, number - 1, b"record %d" % number, number, b"entry", [due])], number
    )


async def after_a_crash(folder):
    """What a new process would find, were this one to end now."""
    copy = folder.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    # Copying here would close the files in this process, which drops SQLite's locks on them.
    subprocess.run(["cp", "-R", folder, copy], check=True)
    with EmbeddedRedis("salas", copy) as redis:
        return await contents(redis.store.client)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    return folder


@pytest.fixture
def connections(monkeypatch):
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: opened.append(connect(*a, **k)) or opened[-1])
    return opened


async def test_after_any_commands_the_file_holds_what_memory_does(folder):
    random = Random(1)

    def command():
        a, b, n = random.choice("abcde"), random.choice("abcde"), random.randrange(5)
        key = random.choice("hzls")
        return random.choice(
            [
                *[("HSET", "h", a, n, b, ""), ("HDEL", "h", a, b), ("HINCRBY", "h", "n", n)],
                *[("ZADD", "z", n, a, 0.5, b), ("ZADD", "z", "XX", n, a), ("ZADD", "z", "NX", "CH", n, a)],
                *[("ZREM", "z", a, b), ("ZREMRANGEBYSCORE", "z", 0, n), ("ZREMRANGEBYRANK", "z", 0, 0)],
                *[("RPUSH", "l", a, b), ("LPUSH", "l", a), ("LREM", "l", 1, a), ("LTRIM", "l", 0, n)],
                *[("SET", "s", a), ("SET", "s", "", "PX", 10**7), ("DEL", key, "s")],
                *[("PEXPIRE", key, 10**7), ("PEXPIRE", key, 0), ("PERSIST", key)],
            ]
        )

    with EmbeddedRedis("salas", folder) as redis:
        client = redis.store.client
        for _ in range(80):
            calls = [f"redis.call({', '.join(map(repr, command()))})" for _ in range(random.randint(1, 5))]
            await client.eval("\n".join(calls), 0)
            await client.execute_command(*command())
            assert await after_a_crash(folder) == same_as(await contents(client))


async def test_an_expired_key_leaves_the_file_and_its_fields_do_not_come_back(folder, connections):
    with EmbeddedRedis("salas", folder) as redis:
        client = redis.store.client
        await client.eval(
            "for _, k in ipairs(KEYS) do redis.call('HSET', k, 'old', 1); redis.call('PEXPIRE', k, 5) end",
            2,
            "a",
            "b",
        )
        await eventually(lambda: client.exists("a", "b"), 0)
        await client.hset("a", "new", 1)
        assert connections[-1].execute("SELECT name, member FROM members").fetchall() == [(b"a", b"new")]


async def test_a_move_takes_the_same_work_however_many_rooms_and_moves_there_are(folder, connections):
    async def work(number):
        steps, before = [], database.total_changes
        database.set_progress_handler(lambda: steps.append(1), 1)
        assert not await move(redis.store, 0, number)
        database.set_progress_handler(None, 1)
        return len(steps), database.total_changes - before

    with EmbeddedRedis("salas", folder) as redis:
        database = connections[-1]
        for number in (1, 2):
            await move(redis.store, 0, number)
        steps, rows = await work(3)
        for n in range(4, 100):
            await move(redis.store, n, 1)
            await move(redis.store, 0, n)
        later_steps, later_rows = await work(100)
        assert later_rows == rows
        # A search that does not end at the index's last row takes a step more.
        assert later_steps <= steps + 10


async def test_a_move_waits_for_the_disk_and_a_heartbeat_does_not(folder, connections):
    with EmbeddedRedis("salas", folder) as redis:
        statements, health = [], heartbeats.ClusterHealth()
        connections[-1].set_trace_callback(statements.append)
        for _ in range(3):
            health = await heartbeats.record(redis.store, ["gateway"], health, ends_outage=True)
            await redis.store.probe()
        assert "PRAGMA synchronous = FULL" not in statements
        await move(redis.store, 0, 1)
        assert statements.count("PRAGMA synchronous = FULL") == 1


async def test_nobody_sees_a_change_that_could_not_be_written(folder, connections):
    with EmbeddedRedis("salas", folder) as redis:
        store, room = redis.store, RoomId("pica", "000000")
        await move(store, 0, 1)
        connections[-1].execute("PRAGMA query_only = ON")
        for attempt in (move(store, 0, 2), Rooms(store).load([room]), store.probe()):
            with pytest.raises(StoreError, match="disk"):
                await attempt
        assert str(folder) in await store.not_ready_reason()
        connections[-1].execute("PRAGMA query_only = OFF")
        assert await store.not_ready_reason() is None
        seen = (await Rooms(store).load([room]))[room][0]
        assert (await after_a_crash(folder))[store.keys.room(room).encode()][0][b"r"] == seen


async def test_a_changed_byte_is_harmless_or_is_named_and_the_file_is_left_alone(folder):
    with EmbeddedRedis("salas", folder) as redis:
        await move(redis.store, 0, 1)
        stored = await contents(redis.store.client)
    path = folder / "rooms.sqlite"
    sound, refused = path.read_bytes(), set()
    in_a_record = sound.index(b"record 1")
    for at in [in_a_record, *Random(1).sample([n for n, byte in enumerate(sound) if byte], 200)]:
        path.write_bytes(changed := sound[:at] + bytes([sound[at] ^ 0x81]) + sound[at + 1 :])
        try:
            with EmbeddedRedis("salas", folder) as redis:
                assert await contents(redis.store.client) == stored
        except StartupError as error:
            refused.add(at)
            assert str(path) in str(error) and "\n" not in str(error)
            assert path.read_bytes() == changed
    assert in_a_record in refused
    path.write_bytes(b"")
    with pytest.raises(StartupError, match="is damaged"), EmbeddedRedis("salas", folder):
        pass


@pytest.fixture
def small_disk(folder):
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


async def test_on_a_full_disk_play_pauses_and_then_goes_on(small_disk, launcher, clients, http):
    deployment = Deployment(launcher, data_dir=small_disk, drain_seconds=0)
    up = await deployment.add("up")

    async def readiness():
        async with http.get(f"{up.admin_url}/readyz") as response:
            return response.status, (await response.text()).strip()

    async def fill():
        with contextlib.suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(4 << 20))
        await eventually(
            readiness, (503, f"cannot write to {small_disk}/rooms.sqlite: database or disk is full")
        )

    host, guest = await clients.on(deployment).many(2, auth={"recovery": True})
    await pica.start(host, guest)
    await fill()
    finishing = asyncio.create_task(pica.finish(host, guest))
    for _ in range(20):
        assert (await readiness())[0] == 503
    assert not finishing.done()
    (small_disk / "filler").unlink()
    await finishing
    await eventually(readiness, (200, "ready"))

    await fill()
    assert await up.stop() == 1
    assert "disk is full" in up.last_line() and "Traceback" not in up.log()
