"""What makes a move cheap, and must cost no promise: the cache, overlapping commits, and a short log."""

import asyncio
from random import Random

import pytest

from services.gateway.connection.cursor import LogCursor
from services.gateway.connection.offsets import ResumePoint
from shared.messages import FetchLog, LogPage, Position, RoomId, Seated
from shared.store import clock
from tests.simulation import promises
from tests.simulation.network import Database
from tests.simulation.test_long_waits import seat_two
from tests.simulation.world import simulate


async def talk(players, seconds):
    for _ in range(2 * seconds):
        for player in players:
            player.chat()
        await asyncio.sleep(0.5)


def kept_entries(world):
    [(key, record)] = world.records.items()
    kept = [field for field in world.database.redis.hkeys(key) if field.isdigit()]
    assert len(kept) == record.log.head.number - record.log.trimmed
    return len(kept)


def test_the_log_of_a_busy_room_does_not_grow():
    async def scenario(world):
        players = await seat_two(world)
        await talk(players, 20)
        early = kept_entries(world)
        await talk(players, 40)
        [record] = world.records.values()
        assert kept_entries(world) < 1.5 * early and kept_entries(world) < record.log.head.number / 5

    assert simulate(0, lambda world: list(promises.events_arrive_whole_and_in_order(world)), scenario) == []


def recovers_after_a_deaf_spell():
    """The client's moves get through, but for 15 s it receives nothing."""

    async def scenario(world):
        deaf, other = await seat_two(world)
        await talk([deaf, other], 10)
        world.id_before, deaf.transport.deaf = deaf.id, True
        await talk([deaf, other], 15)
        deaf.drop()
        await asyncio.sleep(3)

    def inspect(world):
        assert list(promises.events_arrive_whole_and_in_order(world)) == []
        return world.players[0].id == world.id_before

    return simulate(0, inspect, scenario)


def test_the_log_keeps_what_was_sent_but_never_arrived():
    assert recovers_after_a_deaf_spell()


def test_that_fails_if_sending_is_taken_for_arriving(monkeypatch):
    sent = property(lambda cursor: cursor.position.number, lambda *_: None)
    monkeypatch.setattr(LogCursor, "delivered", sent, raising=False)
    assert not recovers_after_a_deaf_spell()


def test_a_distant_redis_costs_a_move_one_round_trip_while_other_rooms_wait_for_theirs(monkeypatch):
    leg_seconds = 0.1

    async def slow_leg(_database):
        await asyncio.sleep(leg_seconds)

    async def move(world, player, delay):
        await asyncio.sleep(delay)
        seen, start = len(player.seen[player.stay]), world.now()
        player.chat()
        while len(player.seen[player.stay]) == seen:
            await asyncio.sleep(0.001)
        return world.now() - start

    async def scenario(world):
        world.injector.enabled = False
        for kind in ("gateway", "rooms", "timer"):
            world.start(kind)
        await asyncio.sleep(2)
        for player in world.players:
            player.connect()
            player.transport.emit("create", None)
        await asyncio.sleep(1)
        monkeypatch.setattr(Database, "_leg", slow_leg)
        world.waits = await asyncio.gather(*(move(world, p, 0.02 * n) for n, p in enumerate(world.players)))

    waits = simulate(0, lambda world: world.waits, scenario)  # In virtual time.
    assert 2 * leg_seconds < min(waits) <= max(waits) < 3 * leg_seconds


def test_a_page_that_was_trimmed_does_not_matter_once_its_commits_have_come_live():
    asked_at, head = Position(9, 9), Position(10, 10)
    point = ResumePoint(RoomId("probe", "A"))
    page = LogPage(FetchLog(*point.room, "connection", 0, asked_at), None, head)
    assert [
        LogCursor(None, point, Seated("", 0, 0, at, 0), 0).is_continued_by(page) for at in (asked_at, head)
    ] == [
        False,
        True,
    ]


def test_a_stream_that_its_worker_closed_unheard_is_opened_again():
    async def scenario(world):
        first, _ = await seat_two(world)
        opened = world.injector.counts["stream opened"]
        world.network.blocked = True
        first.transport.emit("alarm", {"key": "a", "seconds": 0.5})
        await asyncio.sleep(3)
        world.network.blocked = False
        await asyncio.sleep(35)
        assert world.injector.counts["stream opened"] > opened

    def streams_of_workers(world):
        return [len(process.service._streams.streams) for process in world.alive("rooms")]

    assert simulate(0, streams_of_workers, scenario) == [2, 2, 2]


def test_with_streams_blocked_the_promises_hold():
    async def scenario(world):
        world.network.blocked = True
        await world.run()
        assert not world.injector.counts["stream opened"]

    assert simulate(1, promises.broken, scenario) == {}


@pytest.mark.parametrize("seed", range(5))
def test_the_estimate_of_a_servers_clock_is_never_behind_and_follows_a_jump(seed, monkeypatch):
    random, estimate, local = Random(seed), clock.ServerClock(), 0.0
    monkeypatch.setattr(clock, "local_ms", lambda: local)
    for offset in (10**12, 10**12 + 60_000, 10**12 - 60_000):
        for _ in range(50):
            there, back = (random.choice([0.2, 1, 4000]) for _ in range(2))  # The last is a freeze.
            sent, local = local, local + there + back
            estimate.observe(int(sent + there + offset), sent, local)
            assert estimate.now() >= int(local + offset)
        assert estimate.now() - (local + offset) < 2
