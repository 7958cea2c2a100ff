"""What a studio's backend can do, and what it is told when it cannot."""

import asyncio
from secrets import token_hex
from urllib.parse import quote

import jwt
import pytest
from jsonschema import Draft202012Validator

from tests.backend.steps import (
    KEYS,
    SERVER_KEY,
    Backend,
    auth_of,
    mark,
    path_of,
    play_noughts,
    resume,
    rooms_of,
    sign_in,
    subjects,
)
from tests.features.steps import Api, beat, known, queue, seated
from tests.support import pica
from tests.support.observe import eventually, metric
from tests.support.stock import Refused

SEATS = [{"subject": "ana"}, {"subject": "ben"}]


def account(subject):
    return f"users/sub:{quote(subject, safe='')}"


async def test_a_room_is_created_read_played_and_closed(backend, players):
    first, number = subjects(1)[0], int(token_hex(6), 16)
    seats = [{"subject": first, "name": "  Ana  María ", "team": "0"}, {"subject": number, "team": 1}]
    status, room = await backend.call(
        "POST", "rooms", {"game": " Noughts", "seats": seats, "options": {"days": "2"}}
    )
    assert (status, list(room), room["game"]) == (201, ["game", "code"], "noughts")

    ana = await sign_in(players.stock, first)
    assert (await resume(ana, room))["you"] == ana.user
    report = await backend.read({"game": "NOUGHTS", "code": room["code"].lower()})
    assert [(p["subject"], p["name"], p["team"], p["away"]) for p in report["players"]] == [
        (first, "Ana María", 0, False),
        (str(number), "", 1, True),
    ]
    assert (report["phase"], round(report["state"]["secondsLeft"] / 86_400)) == ("playing", 2)
    await mark(ana, 4)
    await resume(ben := await sign_in(players.ws, number), room)
    await mark(ben, 0)

    assert await backend.call("DELETE", path_of(room)) == (204, None)
    for player in (ana, ben):
        await player.until("salas:left", {"reason": "room_closed"})
    assert (await backend.read(room), (await backend.call("DELETE", path_of(room)))[0]) == (404, 404)
    assert await rooms_of(ana) == []


async def test_a_built_in_game_takes_reserved_seats(backend, players):
    names = subjects(2)
    room = await backend.create(*names, game="pica")
    pair = [await sign_in(players.stock, name) for name in names]
    assert [(await resume(player, room))["state"]["side"] for player in pair] == [0, 1]
    await pica.begin(*pair)
    await pica.finish(*pair)


async def test_retries_with_one_key_make_one_room_even_once_it_has_closed(backend, players):
    names, key = subjects(2), token_hex(8)
    first, *others = await asyncio.gather(*(backend.create(*names, key=key) for _ in range(6)))
    assert others == [first] * 5
    assert len(await rooms_of(ana := await sign_in(players.stock, names[0]))) == 1
    await backend.call("DELETE", path_of(first))
    assert (await backend.create(*names, key=key), await rooms_of(ana)) == (first, [])
    status, failure = await backend.call("POST", "rooms", {"game": "noughts", "seats": SEATS}, key=key)
    assert (status, failure["error"]["code"]) == (422, "key_reused")
    assert await backend.create(*names) != await backend.create(*names)


async def test_a_refused_request_does_not_use_up_its_key(backend):
    body, key = {"game": "noughts", "seats": SEATS, "options": {"days": 99}}, token_hex(8)
    assert (await backend.call("POST", "rooms", body, key=key))[0] == 400
    await backend.create(*subjects(2), key=key)


async def test_a_retry_finds_the_room_of_a_gateway_that_died_before_it_answered(
    deploy, servers, http, clients, tmp_path
):
    """The game has only two codes, so the second room must also draw again."""
    game = tmp_path / "two.py"
    game.write_text(
        "import msgspec, salas\n"
        "game = salas.Game('two', msgspec.Struct, new_code=lambda random: random.choice('AB'))\n"
        "game.on_seat(lambda room, player: None)\n"
    )
    deployment = await deploy(servers, gateway=2, game=game, jwt_key=KEYS["jwt_key"], server_key=SERVER_KEY)
    (worker,), dying = deployment.of("rooms"), deployment.gateways[0]
    backend = Backend(http, deployment)
    worker.freeze()
    request = asyncio.create_task(backend.create("ana", game="two", key="k"))

    async def has_sent():
        return await metric(dying, "salas_resends_total") >= 1

    await eventually(has_sent)
    await dying.kill()
    worker.thaw()
    await asyncio.wait([request])
    assert request.exception()
    deployment.services.remove(dying)
    backend = Backend(http, deployment)
    codes = [(await backend.create("ana", game="two", key=key))["code"] for key in ("k", "other", "k")]
    assert codes in (["A", "B", "A"], ["B", "A", "B"])
    assert len(await rooms_of(await sign_in(clients.on(deployment).stock, "ana"))) == 2


async def test_an_event_runs_its_rule_once_for_a_key_and_no_player_can_send_it(backend, players):
    names = subjects(2)
    room = await backend.create(*names, days=1)
    extend = "POST", f"{path_of(room)}/events", {"event": "extend", "payload": "2"}
    assert await asyncio.gather(*(backend.call(*extend, key="once") for _ in range(4))) == [(204, None)] * 4
    status, failure = await backend.call(*extend[:2], {"event": "extend", "payload": 5}, key="once")
    assert (status, failure["error"]["code"]) == (422, "key_reused")
    await resume(ana := await sign_in(players.stock, names[0]), room)
    ana.emit("extend", 9)
    assert round((await ana.view())["state"]["secondsLeft"] / 86_400) == 3

    assert (await backend.call(*extend[:2], {"event": "extend", "payload": -1}))[0] == 400
    assert "extend" in (await backend.call(*extend[:2], {"event": "mark"}))[1]["error"]["message"]
    ana.emit("salas:leave")
    await ana.until("salas:left")
    assert await backend.call(*extend) == (
        409,
        {"error": {"code": "no_clock", "message": "No clock is running"}},
    )


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"game": "chess", "seats": SEATS}, 400, "noughts"),
        ({"game": "noughts", "seats": []}, 400, "seats"),
        ({"game": "noughts", "seat": SEATS}, 400, "seat"),
        ({"game": "noughts", "seats": SEATS * 2}, 400, "seats[2].subject"),
        ({"game": "noughts", "seats": [{"subject": "ana", "name": "x" * 65}]}, 400, "seats[0].name"),
        ({"game": "noughts", "seats": [*SEATS, {"subject": "cai"}]}, 409, "full"),
        ({"game": "noughts", "seats": SEATS, "options": {"days": "soon"}}, 400, "days"),
        ({"game": "pica", "seats": SEATS, "options": {"days": 1}}, 400, "no options"),
        ({"game": "bids", "seats": SEATS}, 400, "on_seat"),
        ({"game": "noughts", "seats": SEATS, "options": {"note": "x" * 70_000}}, 413, "65536"),
        (None, 400, "body"),
    ],
)
async def test_a_bad_room_is_told_its_cause(backend, body, status, cause):
    found, failure = await backend.call("POST", "rooms", body)
    assert found == status and cause in failure["error"]["message"]


@pytest.mark.parametrize("header", [None, "Bearer wrong", f"Basic {SERVER_KEY}", "Bearer", "Bearer ñ"])
async def test_nothing_works_without_the_key(backend, header):
    room, headers = await backend.create(*subjects(2)), {"Authorization": header} if header else {}
    for method, path in (("DELETE", path_of(room)), ("PUT", "users/sub:ana/ban"), ("GET", "unknown")):
        assert (await backend.call(method, path, headers=headers))[0] == 401
    assert (await backend.read(room))["phase"] == "playing"


async def test_it_is_off_until_a_key_is_set(http, embedded):
    status, failure = await Backend(http, embedded).call("POST", "rooms", {"game": "pica", "seats": SEATS})
    assert (status, failure["error"]["code"]) == (404, "disabled")


async def test_a_ban_disconnects_everywhere_and_holds_on_a_new_gateway_until_it_is_lifted(
    backend, players, studio
):
    cheat, honest = subjects(2)
    tabs, rival = (
        [await sign_in(players.stock, cheat) for _ in range(2)],
        await sign_in(players.stock, honest),
    )
    await pica.start(rival, tabs[0])
    assert await backend.call("PUT", f"{account(cheat)}/ban") == (204, None)
    for tab in tabs:
        await tab.until("salas:left", {"reason": "banned"})
        await tab.disconnected()
    assert (await rival.until("salas:result"))["reason"] == "forfeit"
    newest = await studio.add("gateway")
    for url in studio.urls:
        with pytest.raises(Refused, match="banned"):
            await players.stock(url, auth=auth_of(cheat))

    async def gets_in():
        client = await players.ws(newest.url, auth=auth_of(cheat), handshake=False)
        return (await client.next()).name == "connect"

    assert await backend.call("DELETE", f"users/{tabs[0].user}/ban") == (204, None)
    await eventually(gets_in)
    assert (await backend.call("PUT", "users/ana/ban"))[0] == 400


async def test_an_erased_user_is_gone_from_the_api(backend, players, http, studio):
    names, api = subjects(2), Api(http, studio)
    ana, ben = [await sign_in(players.stock, name, name="Secret Name") for name in names]
    await beat(ana, ben)
    (match,) = await api.matches_of(ben)
    assert await backend.call("DELETE", account(names[0])) == (204, None)
    after = await api.get(f"matches/{match['id']}/replay")
    assert (after["replay"], after["players"][1]) == (
        None,
        {"user": None, "name": "", "bot": None, "rank": 1},
    )
    assert (await api.error(f"players/{ana.user}"))[0] == 404


async def test_the_openapi_document_describes_requests_answers_and_webhooks(
    backend, players, http, studio, receiver
):
    description = await Api(http, studio).get("openapi.json")

    def check(part, document):
        schema = part["content"]["application/json"]["schema"] | {"components": description["components"]}
        Draft202012Validator(schema).validate(document)
        assert not Draft202012Validator(schema).is_valid({})

    room, paths = await backend.create(*(names := subjects(2))), description["paths"]
    check(paths["/server/rooms"]["post"]["requestBody"], {"game": "noughts", "seats": SEATS})
    check(paths["/server/rooms"]["post"]["responses"]["201"], room)
    check(paths["/server/rooms/{game}/{code}"]["get"]["responses"]["200"], await backend.read(room))
    assert sum(len(item) for path, item in paths.items() if path.startswith("/server")) == 14
    pair = [await sign_in(players.stock, name) for name in names]
    for player in pair:
        await resume(player, room)
    await play_noughts(*pair)
    await receiver.wait_for(room, "match.finished")
    for message in receiver.taken.values():
        check(description["webhooks"][message["type"]]["post"]["requestBody"], message)


async def test_where_tokens_are_required_live_rooms_and_private_matches_need_one(
    backend, players, http, studio
):
    api, names = Api(http, studio), subjects(3)
    ana, ben, cai = [await sign_in(players.stock, name) for name in names]
    await beat(ana, ben)
    (match,) = await api.matches_of(ana)
    code = await pica.create(cai, publica=True)
    forged = api.bearing(jwt.encode({"sub": names[0]}, "not the key that signs the players' tokens"))
    for path in ("lobby", f"lookup?code={code}"):
        for stranger in (api, forged, api.bearing("a key, which counts for nothing here")):
            assert (await stranger.error(path))[:2] == (401, "unauthorized")
        for secret in (ben.proof, SERVER_KEY):
            assert code in await (await api.bearing(secret).request(path)).text()

    theirs = f"players/{ana.user}/matches"
    assert await api.items(theirs) == await api.bearing(cai.proof).items(theirs) == []
    assert (await forged.error(theirs))[:2] == (401, "unauthorized")
    assert (await forged.get(f"matches/{match['id']}/replay"))["replay"]
    assert (await forged.get("games"))["needsToken"]
    paths = (await api.get("openapi.json"))["paths"]
    assert paths["/api/lookup"]["get"]["security"] == [{"player": []}, {"serverKey": []}]

    async def status():
        return (await api.bearing(ben.proof).request("lobby")).status

    await backend.call("PUT", f"users/{ben.user}/ban")
    await eventually(status, 401)


async def test_a_private_read_api_asks_for_the_key(deploy, http):
    api = Api(http, await deploy(api_access="Private", server_key=SERVER_KEY))
    for path in ("matches", "lobby", "players/ana", "openapi.json"):
        assert (await api.error(path))[:2] == (401, "unauthorized")
    assert (await api.request("matches", headers={"Authorization": f"bearer {SERVER_KEY}"})).status == 200
    assert "api" not in (await api.get("games"))["features"]


async def test_private_rooms_matches_are_kept_from_all_but_their_players_and_the_backend(
    deploy, http, clients
):
    deployment = await deploy(server_key=SERVER_KEY)
    api, players = Api(http, deployment), clients.on(deployment)
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    await beat(ana, await players.stock())
    ana = await known(players, "Ana", ana.key)
    await pica.start(ana, ben, publica=True)
    await pica.finish(ana, ben)
    for player in (cai := await known(players, "Cai"), dee := await known(players, "Dee")):
        await queue(player)
    pair = await seated(cai, dee)
    await pica.begin(*pair)
    await pica.finish(*pair)
    await api.matches_of(cai)
    await api.matches_of(ana, 2)
    assert [len(await api.items(path)) for path in ("matches", f"players/{ana.user}/matches")] == [2, 1]
    everything = await api.request("matches", headers={"Authorization": f"Bearer {SERVER_KEY}"})
    assert len((await everything.json())["items"]) == 3
