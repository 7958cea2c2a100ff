"""Every room that a player can open, and every subject that a token can have, can be named from outside."""

from urllib.parse import quote

import pytest
from yarl import URL

from salas_cli.assemble import real_store
from shared.messages import RoomId
from shared.settings import load
from tests.backend.steps import SERVER_KEY, resume, sign_in, subjects

AWKWARD = ["a/b%2Fc?d#e:f 100%", "{braces}", "ñ\\n \U0001f3a8"]


@pytest.fixture
def server(http, deployment):
    async def call(method, *path):
        url = "/".join([deployment.urls[0], "server", *(quote(part, safe="") for part in path)])
        headers = {"Authorization": f"Bearer {SERVER_KEY}"}
        async with http.request(method, URL(url, encoded=True), headers=headers) as response:
            return response.status

    return call


@pytest.mark.parametrize("text", AWKWARD)
async def test_an_awkward_code_and_subject_are_named_at_every_entrance(players, server, api, text):
    subject = f"{subjects(1)[0]}{text}"
    player = await sign_in(players.stock, subject)
    player.emit("join", {"roomId": text.upper(), "name": "Ana"})
    await player.until("user-list")
    room = f"sketchrace:{text.lower()}"
    assert (await resume(player, {"game": "sketchrace", "code": text}))["code"] == text.lower()
    assert await server("GET", "rooms", "sketchrace", text) == 200
    for typed in (text, room, f"sub:{subject}", f"sub: {subject} "):
        assert [hit["room"] for hit in (await api.read("search", text=typed))["items"]] == [room]
    assert (await api.read("room", room=f"SketchRace:{text.upper()}"))["room"] == room
    assert await server("PUT", "users", f"sub:{subject}", "ban") == 204
    await player.until("salas:left", {"reason": "banned"})


async def test_a_backend_can_seat_the_longest_subject(backend, players):
    room = await backend.create(subject := "x" * 1000, *subjects(1))
    assert (await resume(await sign_in(players.stock, subject), room))["code"] == room["code"]


async def test_a_room_that_was_stored_before_codes_were_folded_is_still_reached(players, server, deployment):
    ana, again, ben = [await sign_in(players.stock, name) for name in (*subjects(1) * 2, *subjects(1))]
    ana.emit("join", {"roomId": "to copy", "name": "Ana"})
    await ana.until("user-list")
    store = real_store(load(redis_url=deployment.settings["redis_url"]))
    await store.client.copy(
        *(store.keys.room(RoomId("sketchrace", code)) for code in ("to copy", "la  stra\u00dfe"))
    )
    await store.client.aclose()
    assert (await resume(again, {"game": "sketchrace", "code": "la  stra\u00dfe"}))[
        "code"
    ] == "la  stra\u00dfe"
    ben.emit("join", {"roomId": "La  Stra\u00dfe", "name": "Ben"})
    assert [user["name"] for user in (await ben.until("user-list"))["users"]] == ["Ana", "Ben"]
    assert await server("GET", "rooms", "sketchrace", "la  stra\u00dfe") == 200
