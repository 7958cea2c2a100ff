"""Rooms and games that ask for more than there is. `make chaos` measures the pauses and the rates."""

import asyncio

from services.gateway.bus.credit import AMPLE, NEW_SECONDS, STALLED_ROOMS, Lane, Pending, Stall
from services.gateway.connection.fan_out import LISTENERS_AT_ONCE, FanOut
from shared.messages import Position, Update, Wake
from tests.budgets.steps import logged, move, room_of_two
from tests.support import pica, trouble
from tests.support.observe import eventually, metric


async def test_a_flooding_room_moves_aside_and_loses_nothing(players, server):
    host, guest, code = await room_of_two(players)
    for _ in range(100):
        host.emit("move", 0.01)
    for count in range(1, 101):
        await guest.expect("moved", count)
    assert logged(server, f"trouble:{code}", "slow_room")


def test_input_behind_a_command_in_the_backlog_shows_that_the_load_goes_on():
    lane = overloaded_lane()
    lane.note_input("another", now=10)
    assert not lane.is_behind(now=11)
    lane.note_input(0, now=10)
    assert lane.is_behind(now=11)


async def test_under_overload_newcomers_are_refused_and_every_move_is_made_once(deploy, clients):
    deployment = await deploy(game=trouble.__file__, rate_limits="off")
    players = clients.on(deployment)
    hosts = await asyncio.gather(*(players.raw() for _ in range(100)))
    newcomer, (host, guest) = await players.raw(), await players.many(2)
    for client in hosts:
        client.emit("open", ack=True)
        await client.expect_ack()

    async def may_open():
        newcomer.emit("open", ack=True)
        return (await newcomer.until("(ack)")).get("message", True)

    refused = asyncio.create_task(eventually(may_open, "The server is busy: try again shortly"))

    async def play(client):
        count = 0
        while not refused.done():
            client.emit("move", 0.025)
            await client.expect("moved", count := count + 1)
        assert await move(client) == count + 1

    await asyncio.gather(refused, pica.play(host, guest), *map(play, hosts))
    await eventually(may_open)
    assert await metric(deployment, "salas_overloads_total", game="trouble") >= 1
    assert logged(deployment, '"cause": "overload"', '"game": "trouble"')


def overloaded_lane():
    lane = Lane(AMPLE)
    lane.limit(0)
    lane.waiting = {key: Pending(key, since=0) for key in range(100)}
    return lane


def taken(lane, now):
    lane.limit(now)
    return [pending.message for pending in lane.take(now)]


def test_an_overload_ends_while_commands_wait_only_for_a_lanes_own_credit():
    lane = Lane(4)
    lane.limit(0)
    lane.waiting = {key: Pending(key, since=0) for key in range(100)}
    lane.review(1.5)
    assert lane.is_limited
    lane.review(2)
    assert not lane.is_limited


def test_an_overloaded_game_is_sent_as_fast_as_it_is_answered():
    lane = overloaded_lane()
    assert taken(lane, 0) == [99, 0]
    lane.remove(0, 0.1)
    assert taken(lane, 0.1) == [98, 1]
    lane.remove(1, 1)
    assert len(taken(lane, 1)) == 1


def test_after_a_surge_a_new_move_passes_the_backlog_and_newcomers_are_let_in():
    lane = overloaded_lane()
    lane.review(1)
    assert lane.is_behind(1)
    lane.waiting["new"] = Pending("new", NEW_SECONDS)
    lane.review(NEW_SECONDS)
    assert set(taken(lane, NEW_SECONDS)) == {"new", 0}
    assert not lane.is_behind(NEW_SECONDS)


def test_commands_that_are_never_answered_keep_no_other_from_its_turn():
    lane, sent = overloaded_lane(), set()
    for now in range(10, 110):
        sent.update(taken(lane, now))
        lane.resend(sent_by=now, now=now)
    assert sent == set(range(100))


def test_neither_a_short_outage_nor_rooms_that_stay_stuck_keep_newcomers_out():
    stall, refusing = Stall(), []
    for now in range(20):
        for room in range(min(STALLED_ROOMS + now, STALLED_ROOMS + 12)):
            stall.note_overdue(Wake("game", str(room)), now)
        refusing += [now] * stall.is_on(now)
    assert refusing == [11, 12, 13]


def test_one_games_lost_commands_keep_nobody_out_while_other_rooms_answer():
    stall = Stall()
    for room in range(100):
        stall.note_answer(room - 0.1)
        stall.note_overdue(Wake("game", str(room)), room)
        assert not stall.is_on(room)


async def test_a_small_rooms_update_passes_a_large_rooms_which_keep_their_order():
    def update(code, listeners, number):
        return Update("game", code, [(str(n), n) for n in range(listeners)], Position(number, 0), None, 0)

    def deliver(part):
        delivered.append((part.code, part.head.number, len(part.listeners)))
        if len(delivered) == 1:
            asyncio.get_running_loop().call_soon(fan_out.add, update("small", 2, 1))

    delivered, fan_out = [], FanOut(deliver)
    running = asyncio.create_task(fan_out.run())
    fan_out.add(update("large", LISTENERS_AT_ONCE + 1, 1))
    fan_out.add(update("large", 3, 2))
    expected = [("large", 1, LISTENERS_AT_ONCE), ("small", 1, 2), ("large", 1, 1), ("large", 2, 3)]
    await eventually(lambda: delivered, expected)
    running.cancel()
