"""Elemental Battlecards with the stock client. Its rules one by one are in tests/games."""

import pytest

from tests.support.battlecards import relay, seat
from tests.support.stock import POLLING, UPGRADE, WEBSOCKET

pytestmark = pytest.mark.sample

VALUES = [
    {"card": {"stats": [1, [2, {"deep": [None]}]], "tags": [], "extra": {}}},
    [],
    None,
    "🐉🔥 ñ \u2028 \x00",
    2**53 - 1,
    -(10**18),
    0.1,
    "",
    False,
]


def turn(number):
    return {"currentTurn": ("host", "guest")[number % 2], "turnNumber": number}


async def test_a_game_as_the_old_client_plays_it(players):
    host, guest, third = [await players.stock(transports=UPGRADE, auth={"recovery": True}) for _ in range(3)]
    host.emit("create_room", ack=True)
    created = await host.expect_ack()
    code = created["code"]
    assert created == {"success": True, "code": code, "role": "host"}
    await host.expect("room_created", {"code": code})
    guest.emit("join_room", {"code": f"{code[:3]} {code[3:]}"}, ack=True)
    await guest.expect_ack({"success": True, "code": code, "role": "guest"})
    for role, player in [("host", host), ("guest", guest)]:
        await player.expect("player_joined", {"players": 2, "canStart": True})
        await player.expect("game_start", {"currentTurn": "host", "hostId": host.id, "guestId": guest.id})
        player.emit("join_room", {"code": int(code)}, ack=True)
        await player.expect_ack({"success": True, "code": code, "role": role})

    guest.emit("end_turn")
    guest.emit("game_event")
    await host.expect("game_event", None)
    host.emit("end_turn", {"playerRole": "host"})
    await host.expect("turn_changed", turn(1))
    await guest.expect("turn_changed", turn(1))

    await host.disconnect()
    await guest.expect_bare("player_left")
    assert await third.call("join_room", {"code": code}) == {"success": False, "message": "Sala llena."}
    guest.emit("salas:leave")
    await guest.expect("salas:left")
    gone = {"success": False, "message": "Sala no encontrada."}
    assert await third.call("join_room", {"code": code}) == gone
    assert await third.call("join_room", {}) == gone


@pytest.mark.parametrize("transports", [WEBSOCKET, POLLING], ids=["websocket", "polling"])
async def test_200_pairs_of_game_event_and_end_turn_stay_in_order(players, transports):
    pair = [await players.stock(transports=transports) for _ in range(2)]
    await seat(*pair)
    for number in range(200):
        mover, other = pair[number % 2], pair[1 - number % 2]
        value = VALUES[number % len(VALUES)]
        mover.burst([("game_event", value), ("end_turn",)])
        await other.expect("game_event", value)
        await other.expect("turn_changed", turn(number + 1))
        await mover.expect("turn_changed", turn(number + 1))


async def test_200_pairs_in_one_burst_pass_the_turn_once(players):
    host, guest = [await players.stock() for _ in range(2)]
    await seat(host, guest)
    host.burst([event for number in range(200) for event in [("game_event", number), ("end_turn",)]])
    await guest.expect("game_event", 0)
    await guest.expect("turn_changed", turn(1))
    for number in range(1, 200):
        await guest.expect("game_event", number)
    await relay(host, guest, "last")


async def test_an_integer_that_javascript_cannot_hold_arrives_equal(players):
    host, guest = [await players.ws() for _ in range(2)]
    await seat(host, guest)
    await relay(host, guest, [2**53 + 1, 2**64 + 1])


async def test_the_servers_clock_changes_the_turn(players):
    host, guest = [await players.stock() for _ in range(2)]
    created = await host.call("create_room", {"turnSeconds": 1})
    guest.emit("join_room", {"code": created["code"]})
    await guest.until("game_start")
    await guest.expect("turn_changed", turn(1))
    await guest.expect("turn_changed", turn(2))
