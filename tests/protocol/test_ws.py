"""/ws, the same events as plain JSON frames, and /ping."""

import json

from tests.support import pica


async def test_a_ws_player_finishes_a_game_against_a_socket_io_player(players):
    await pica.play(await players.ws(), await players.stock())


async def test_the_frames_of_ws(players):
    host, guest = await players.ws(), await players.ws()
    host.send('{"event": "create_room", "ack": 7}')
    code = (await host.expect_ack())["code"]
    guest.send(json.dumps({"event": "join_room", "data": {"code": code}}))
    await host.until("game_start")
    await guest.close()
    await host.expect_bare("player_left")
    assert [json.loads(frame) for frame in host.frames] == [
        {"event": "connect", "data": {"sid": host.id}},
        {"ack": 7, "data": {"success": True, "code": code, "role": "host"}},
        {"event": "room_created", "data": {"code": code}},
        {"event": "player_joined", "data": {"players": 2, "canStart": True}},
        {"event": "game_start", "data": {"currentTurn": "host", "hostId": host.id, "guestId": guest.id}},
        {"event": "player_left"},
    ]


async def test_ws_takes_its_auth_from_the_query(players):
    client = await players.ws(auth={"key": "sixteen-or-more-characters", "name": "Ada"})
    assert (await client.expect("salas:hello"))["name"] == "Ada"


async def test_ping_answers_any_origin(topology, http):
    async with http.get(f"{topology.urls[0]}/ping", headers={"Origin": "http://lan.example"}) as response:
        answer = await response.json()
    assert answer.keys() == {"ok", "time", "host"} and answer["ok"] is True
    assert response.headers["Access-Control-Allow-Origin"] in ("*", "http://lan.example")
