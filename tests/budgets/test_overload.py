"""Rooms and games that ask for more than there is. `make chaos` measures the pauses and the rates."""

import asyncio

from services.gateway.bus import throttle
from services.gateway.bus.throttle import Throttle, Waiting
from services.gateway.connection.fan_out import LISTENERS_AT_ONCE, FanOut
from shared.messages import Position, Update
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
    held = Throttle()
    held.add("connection", Waiting("command", since=0, was_sent=False), now=10)
    held.note_input("another", now=10)
    assert not held.is_falling_behind(now=11)
    held.note_input("connection", now=10)
    assert held.is_falling_behind(now=11)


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


def released(limiter, now):
    limiter.renewed_at = now
    return [key for key, _ in limiter.release(now)]


def test_a_throttle_sends_as_fast_as_it_is_answered():
    limiter = Throttle()
    for key in range(100):
        limiter.add(key, Waiting(None, 0, False), 0)
    assert released(limiter, 0) == [0, 1]
    limiter.remove(0, 0.1)
    assert released(limiter, 0.1) == [2, 3]
    limiter.remove(1, 1)
    assert len(released(limiter, 1)) == 1


def test_after_a_surge_a_new_move_passes_the_backlog_and_newcomers_are_let_in():
    limiter = Throttle()
    for key in range(100):
        limiter.add(key, Waiting(None, 0, False), 1)
    assert limiter.is_falling_behind(1)
    now = throttle.FRESH_SECONDS + throttle.BEHIND_SECONDS
    limiter.add("new", Waiting(None, now, False), now)
    assert set(released(limiter, now)) == {"new", 0}
    assert not limiter.is_falling_behind(now)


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
