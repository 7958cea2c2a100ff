"""Whom the clock waits for, and what players learn when Redis loses writes. There are no other faults."""

import asyncio
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest

from salas.engine.clock import GRACE_MS
from services.gateway.connection.commands import Commands
from services.gateway.connection.registry import QUIET_ROOM_SECONDS
from shared.messages import open_envelope
from shared.timing import SILENT_MS
from tests.simulation.world import simulate

GRACE, SILENT = GRACE_MS / 1000, SILENT_MS / 1000
AWAY = 12
"""Also how long a silent gateway is waited for."""
TURN = 3
SLACK = 2


def simulated(scenario):
    """Make a test of a scenario in which two players, each on a gateway of their own, share a room."""

    def test(recovery):
        async def run(world):
            world.injector.enabled = False
            world.settings = world.settings.model_copy(update={"away_seconds": AWAY})
            world.start_services()
            world.players = world.players[1:3]
            world.players[0].auth["recovery"] = recovery
            for player, gateway in zip(world.players, world.alive("gateway"), strict=True):
                player.connect(gateway)
                await asyncio.sleep(0.5)
                player.transport.emit("join", "RED")
                await asyncio.sleep(0.5)
            await scenario(world, *world.players)

        assert simulate(0, lambda world: [e for e in world.logs if e["log_level"] == "error"], run) == []

    return test


@pytest.fixture
def recovery():
    """Whether the first player has it."""
    return True


with_and_without_recovery = pytest.mark.parametrize("recovery", [True, False])


async def start_turn(player):
    player.transport.emit("alarm", {"key": "turn", "seconds": TURN})
    await asyncio.sleep(0.2)


def happened(world):
    return {name for name, _ in world.events()} & {"rang", "left"}


async def expect_a_whole_turn(world):
    await asyncio.sleep(TURN - 0.7)
    assert happened(world) == set()
    await asyncio.sleep(0.7 + SLACK)
    assert happened(world) == {"rang"}


async def expect_a_whole_grace(world):
    await asyncio.sleep(GRACE - SLACK)
    assert happened(world) == set()
    await asyncio.sleep(2 * SLACK)
    assert happened(world) == {"rang"}


@pytest.mark.parametrize("recovery", [False])
@simulated
async def test_a_gateway_that_is_cut_off_costs_its_players_no_turn_and_no_seat(world, first, _second):
    await start_turn(first)
    world.broker.cut_off.add(gateway := world.alive("gateway")[0])
    await asyncio.sleep(SILENT + AWAY - SLACK)
    world.broker.reconnect(gateway)
    await expect_a_whole_grace(world)


@simulated
async def test_a_short_cut_that_ends_just_before_a_deadline_costs_a_move_none_of_its_time(
    world, first, _second
):
    await start_turn(first)
    world.broker.cut_off.add(gateway := world.alive("gateway")[0])
    first.chat()
    await asyncio.sleep(TURN - 1)
    world.broker.reconnect(gateway)
    await expect_a_whole_turn(world)


@pytest.mark.parametrize("fault", ["cut", "freeze", "broker", "redis"])
@pytest.mark.parametrize("margin", [0.05, 0.5, 1.5])
def test_a_move_that_is_made_in_time_beats_its_deadline_however_soon_that_follows_a_fault(fault, margin):
    async def scenario(world, first, _second):
        await start_turn(first)
        await asyncio.sleep(TURN - 0.2 - margin)
        gateway = world.alive("gateway")[0]
        world.broker.cut_off |= {gateway} if fault == "cut" else set()
        gateway.frozen, world.broker.up, world.database.up = (
            fault == "freeze",
            fault != "broker",
            fault != "redis",
        )
        first.transport.emit("alarm", {"key": "turn", "seconds": None})
        await asyncio.sleep(4)
        world.broker.cut_off.clear()
        gateway.thaw()
        world.database.up = True
        world.broker.come_back()
        await asyncio.sleep(2 * GRACE)
        assert happened(world) == set() and world.events()[-1][0] == "cancelled"

    simulated(scenario)(recovery=True)


@asynccontextmanager
async def second_gateway_loses_updates(world):
    world.network.blocked = True
    await asyncio.sleep(GRACE)
    registry = world.registries[world.alive("gateway")[1]]
    with patch.object(registry._fan_out, "add"):
        yield


@simulated
async def test_a_turn_whose_first_event_is_lost_is_as_long_as_any_other(world, first, second):
    async with second_gateway_loses_updates(world):
        first.transport.emit("alarm", {"key": "turn", "seconds": 2 * TURN})
        await asyncio.sleep(0.5)
    while second.seen[second.stay][-1][0] != "set":
        await asyncio.sleep(0.1)
    await asyncio.sleep(TURN)
    await expect_a_whole_turn(world)


@simulated
async def test_a_gateway_that_stays_cut_off_sends_its_players_to_another(world, first, _second):
    await start_turn(first)
    world.broker.cut_off.add(world.alive("gateway")[0])
    for _ in range(10 * AWAY):
        if len(first.connections) == 1:
            await asyncio.sleep(0.1)
    assert len(first.connections) == 2 and first.stay
    await expect_a_whole_grace(world)


@with_and_without_recovery
@simulated
async def test_a_player_who_never_returns_from_a_dead_gateway_times_out(world, first, _second):
    await start_turn(first)
    first.may_connect = False
    world.alive("gateway")[0].kill()
    await asyncio.sleep(SILENT + AWAY + TURN + SLACK)
    if first.auth["recovery"]:
        assert happened(world) == {"rang"}
        await asyncio.sleep(AWAY)
    assert happened(world) == {"rang", "left"}


@simulated
async def test_while_no_gateway_serves_no_turn_and_no_seat_is_lost(world, first, second):
    await start_turn(first)
    second.may_connect = False
    second.drop()
    await asyncio.sleep(0.2)
    for gateway in world.alive("gateway"):
        gateway.kill()
    await asyncio.sleep(SILENT + 2 * AWAY + SLACK)
    second.may_connect = True
    world.start("gateway")
    await expect_a_whole_grace(world)
    assert first.stay and second.stay


@simulated
async def test_one_worker_without_redis_stops_no_clock(world, first, _second):
    world.database.cut_off.add(world.alive("rooms")[0])
    await asyncio.sleep(SLACK)
    await start_turn(first)
    await asyncio.sleep(TURN + SLACK)
    assert happened(world) == {"rang"}


@simulated
async def test_a_player_whom_a_drain_sends_away_has_time_to_come_back(world, first, _second):
    await start_turn(first)
    gateway = world.alive("gateway")[0]
    [connection] = world.registries[gateway].connections
    first.may_connect = False
    gateway.later(0, connection.send_away)
    await asyncio.sleep(GRACE)
    await expect_a_whole_turn(world)


@simulated
async def test_the_clock_runs_for_a_player_who_drops(world, first, _second):
    await start_turn(first)
    first.may_connect = False
    first.drop()
    await asyncio.sleep(TURN + 0.5)
    assert happened(world) == {"rang"}


def is_a_gateways_batch(body):
    envelope = open_envelope(body)
    return bool(envelope.gateway and envelope.items)


@simulated
async def test_commands_that_wait_while_heartbeats_get_through_cost_no_turn(world, first, _second):
    """As when one primary of a Cluster is slow, or a link loses its longer packets."""
    await start_turn(first)
    world.broker.loses = is_a_gateways_batch
    first.chat()
    await asyncio.sleep(2 * GRACE)
    world.broker.loses = lambda _body: False
    await expect_a_whole_turn(world)


@simulated
async def test_a_command_that_is_sent_twice_stops_the_clock_only_for_that_second(world, first, _second):
    await start_turn(first)
    world.broker.loses = is_a_gateways_batch
    first.chat()
    await asyncio.sleep(0.2)
    world.broker.loses = lambda _body: False
    await asyncio.sleep(TURN + 1)
    assert happened(world) == {"rang"}


@simulated
async def test_a_burst_of_a_clients_own_holds_up_no_deadline(world, first, _second):
    await start_turn(first)
    await asyncio.sleep(TURN - 0.4)
    for _ in range(20):
        for _ in range(50):
            first.transport.emit("join", "RED")
        await asyncio.sleep(0.05)
    assert happened(world) == {"rang"}


@simulated
async def test_an_update_that_a_workers_link_has_lost_is_fetched_once_that_is_back(world, first, second):
    async with second_gateway_loses_updates(world):
        await start_turn(first)
    assert second.seen[second.stay][-1][0] != "set"
    for worker in world.alive("rooms"):
        world.broker.cut_off.add(worker)
        world.broker.reconnect(worker)
    await asyncio.sleep(1)
    assert second.seen[second.stay][-1][0] == "set"


@simulated
async def test_only_a_gateway_can_confirm_a_deadline(world, first, _second):
    first.transport.emit("salas:confirm", 1)
    await start_turn(first)
    [record] = world.records.values()
    assert [binding.confirmed for binding in record.bindings] == [0, 0]
    await expect_a_whole_turn(world)


@simulated
async def test_a_move_that_waits_behind_a_lost_answer_gets_that_time_back(world, first, _second):
    await start_turn(first)
    registry = world.registries[world.alive("gateway")[0]]
    commands, on_done = registry.connections[0].commands, Commands.on_done
    with patch.object(Commands, "on_done", lambda self, number: self is commands or on_done(self, number)):
        first.chat()
        first.chat()
        await asyncio.sleep(TURN - 1)
    await expect_a_whole_turn(world)


@simulated
async def test_time_after_a_gateway_was_taken_for_dead_is_not_given_back(world, first, second):
    first.may_connect = False
    world.alive("gateway")[0].kill()
    await asyncio.sleep(SILENT + AWAY + TURN + SLACK)
    await start_turn(second)
    first.may_connect = True
    first.connect(world.alive("gateway")[0])
    await expect_a_whole_turn(world)
    assert first.stay


def was_told_of_loss(player):
    return player.connected and player.notices[-1] == ("salas:left", {"reason": "room_lost"})


@with_and_without_recovery
@simulated
async def test_all_are_told_when_redis_is_empty(world, first, second):
    world.database.redis.flushall()
    await asyncio.sleep(SLACK)
    assert was_told_of_loss(first) and was_told_of_loss(second)


@simulated
async def test_all_are_told_when_only_their_room_is_lost(world, first, second):
    """As when one primary of a Cluster comes back empty."""
    world.database.redis.delete(*world.records)
    first.chat()
    await asyncio.sleep(SLACK)
    assert was_told_of_loss(first)
    await asyncio.sleep(2 * QUIET_ROOM_SECONDS)
    assert was_told_of_loss(second)


@pytest.mark.parametrize("recovers", [True, False])
def test_after_a_restart_of_everything_on_a_redis_that_is_behind_players_have_their_seats(recovers):
    async def scenario(world, first, _second):
        redis, seat = world.database.redis, first.id
        backup = {key: redis.dump(key) for key in redis.keys("*")}
        first.chat()
        await asyncio.sleep(1)
        for process in world.processes:
            process.kill()
        redis.flushall()
        for key, value in backup.items():
            redis.restore(key, 0, value)
        first.pid = first.pid if recovers else None
        world.start_services()
        await asyncio.sleep(3)
        if not recovers:
            first.transport.emit("salas:resume", {"game": "probe", "code": "RED", "ifAway": True})
            await asyncio.sleep(1)
        names = [name for name, _ in first.notices]
        assert "salas:error" not in names and ("salas:rollback" in names) == recovers
        assert [view["you"] for name, view in first.notices if name == "salas:view"] == [seat]

    simulated(scenario)(recovery=True)


@simulated
async def test_a_numbered_entry_that_is_repeated_on_another_connection_opens_one_room(world, first, _second):
    for gateway in world.alive("gateway"):
        first.transport.end(dropped=True, unnoticed_for=20)
        first.pid = None
        first.connect(gateway)
        await asyncio.sleep(0.5)
        first.transport.emit("salas:enter", {"client": "a secret", "number": 1, "event": "create"})
        await asyncio.sleep(0.5)
    [opened] = [record for key, record in world.records.items() if not key.endswith("RED")]
    assert [binding.gateway for binding in opened.bindings] == [world.registries[gateway].id]


@simulated
async def test_a_rolled_back_room_goes_on_from_a_fresh_view_also_for_one_who_resumes(world, first, second):
    redis, ids = world.database.redis, (first.id, second.id)
    replica = {key: redis.dump(key) for key in redis.keys("*")}
    first.chat()
    await asyncio.sleep(1)
    second.may_connect = False
    second.drop()
    await asyncio.sleep(0.2)
    redis.flushall()
    for key, value in replica.items():
        redis.restore(key, 0, value)
    await asyncio.sleep(1)
    second.may_connect = True
    await asyncio.sleep(SLACK)
    assert (first.id, second.id) == ids and len(first.connections) == 1
    for player in (first, second):
        assert [name for name, _ in player.notices[-2:]] == ["salas:rollback", "salas:view"]
    second.transport.emit("alarm", {"key": "after", "seconds": None})
    await asyncio.sleep(1)
    assert [player.seen[player.stay][-1][0] for player in (first, second)] == ["cancelled"] * 2
