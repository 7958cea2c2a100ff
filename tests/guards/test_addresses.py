"""Limits for an address, and who is believed about the address. The addresses here are only header text."""

import asyncio

import pytest

from services.gateway.limits import GUESSERS_PER_ADDRESS
from tests.support import pica
from tests.support.limits import counted
from tests.support.stock import Refused

TOO_MANY_ROOMS = "Demasiadas salas nuevas: espera un minuto"
TOO_MANY_CODES = "Demasiados códigos erróneos: espera un minuto"
TOKEN = "the-operators-load-test-token"
TIGHT = {"creations_per_minute": 2, "wrong_codes_per_minute": 2, "api_requests_per_minute": 2}


@pytest.fixture(scope="module")
async def proxied(deploy_for_module):
    return await deploy_for_module(**TIGHT, trusted_proxies="127.0.0.1, 10.0.0.0/8", loadtest_token=TOKEN)


def forwarded(hops):
    return {"headers": {"X-Forwarded-For": hops}}


async def may_create(client):
    client.emit("crearSala")
    event = await client.next()
    assert event.name == "salaCreada" or (event.name, event.data) == ("error", TOO_MANY_ROOMS)
    return event.name == "salaCreada"


async def test_a_classroom_behind_one_address_passes(players):
    async def pair_up():
        host, guest = await players.many(2, **forwarded("192.0.2.1"))
        for player in (host, guest):
            await pica.create(player)
            for typo in ("0OPS01", "0OPS02"):
                player.emit("unirseSala", typo)
                await player.expect("error", "Sala no encontrada")
        await pica.play(host, guest)

    await asyncio.gather(*(pair_up() for _ in range(20)))


async def test_new_rooms_are_limited_in_every_game(proxied, clients):
    players = clients.on(proxied)
    host, second, third = await players.many(3, **forwarded("192.0.2.2"))
    code = await pica.create(host)
    second.emit("join", {"roomId": "open", "name": "Ada"})
    await second.until("user-list")
    async with counted(proxied, "creation_rate", 4):
        assert not await may_create(third)
        assert await third.call("create_room") == {"success": False, "message": TOO_MANY_ROOMS}
        third.emit("join", {"roomId": "new", "name": "Bo"})
        assert (await third.expect("salas:error"))["code"] == "creation_rate"
        third.emit("salas:quick-match", {"game": "pica"})
        await third.expect("error", TOO_MANY_ROOMS)

    third.emit("unirseSala", code)
    await pica.expect_seated(host, third, code)
    third.emit("join", {"roomId": "open", "name": "Bo"})
    await third.until("user-list")
    assert await may_create(await players.stock(**forwarded("192.0.2.3")))


async def test_after_too_many_wrong_codes_a_right_one_is_refused_alike(proxied, clients):
    players = clients.on(proxied)
    host = await players.stock(**forwarded("192.0.2.4"))
    code = await pica.create(host)
    for number in range(GUESSERS_PER_ADDRESS * TIGHT["wrong_codes_per_minute"]):
        guesser = await players.stock(**forwarded("192.0.2.5"))
        guesser.emit("unirseSala", f"WRONG{number}")
        await guesser.expect("error", "Sala no encontrada")
    async with counted(proxied, "wrong_codes", 3):
        guesser.burst([("unirseSala", "WRONG3"), ("unirseSala", code)])
        guesser.emit("salas:watch", {"game": "pica", "code": code})
        for _ in range(3):
            await guesser.expect("error", TOO_MANY_CODES)
    await host.view()


async def test_one_pupils_wrong_codes_do_not_lock_out_a_classmate(players, http, defaults):
    school = forwarded("192.0.2.30")
    host, guest, pupil = await players.many(3, **school)
    code = await pica.create(host)
    pupil.burst([("unirseSala", f"WRONG{number}") for number in range(200)])
    await pupil.until("error", TOO_MANY_CODES)
    statuses = set()
    for number in range(130):
        async with http.get(f"{defaults.urls[0]}/api/lookup?code=NOPE{number}", **school) as response:
            statuses.add(response.status)
    assert statuses == {200, 429}
    guest.emit("unirseSala", code)
    await pica.expect_seated(host, guest, code)


async def test_a_burst_of_guesses_from_many_connections_does_not_pass_the_quota(proxied, clients):
    guessers = [await clients.on(proxied).raw(**forwarded("192.0.2.31")) for _ in range(60)]
    for number, guesser in enumerate(guessers):
        guesser.emit("unirseSala", f"WRONG{number}")
    answers = [await guesser.expect("error") for guesser in guessers]
    assert answers.count("Sala no encontrada") == GUESSERS_PER_ADDRESS * TIGHT["wrong_codes_per_minute"]


@pytest.mark.parametrize("name", ["Eva", None], ids=["and opens it", "and is refused"])
async def test_a_name_that_finds_no_room_is_a_guess_but_locks_out_no_code(proxied, clients, name):
    place = forwarded("192.0.2.32" if name else "192.0.2.33")
    guesser = await clients.on(proxied).raw(auth={"codes": True}, **place)
    for number in range(2 * TIGHT["wrong_codes_per_minute"] + 1):
        guesser.emit("join", {"roomId": f"guess-{name}-{number}", "name": name or "x" * 100}, ack=True)
        answer = await guesser.until("(ack)")
    assert answer["code"] == "wrong_codes"
    guesser.emit("unirseSala", "NOSUCH")
    assert (await guesser.until("salas:error"))["code"] == "no_room"


async def test_a_client_cannot_choose_the_code_of_its_room(deploy, clients):
    codes = set()
    for _ in range(2):
        client = await clients.on(await deploy()).raw(auth={"key": "a key of sixteen letters"})
        client.emit("salas:enter", {"client": "known", "number": 1, "event": "crearSala"})
        codes.add((await client.until("salaCreada"))["codigo"])
    assert len(codes) == 2


async def test_api_requests_are_limited(proxied, http):
    async with counted(proxied, "api_rate"):
        for expected in (200, 200, 429):
            async with http.get(
                f"{proxied.urls[0]}/api/lobby?game=pica", **forwarded("192.0.2.6")
            ) as response:
                assert response.status == expected
                body = await response.json()
    assert body["error"]["message"]


@pytest.mark.parametrize(
    "chains",
    [
        pytest.param(
            ["192.0.2.7", "198.51.100.1, 192.0.2.7", "198.51.100.2, 192.0.2.7"], id="a forged first hop"
        ),
        pytest.param(
            ["192.0.2.8", "192.0.2.8, 10.0.0.1", "192.0.2.8,10.0.0.2, 10.0.0.3"], id="several proxies"
        ),
        pytest.param(["192.0.2.9", "::ffff:192.0.2.9", " 192.0.2.9 "], id="spellings"),
        pytest.param(["192.0.2.12:51234", '"192.0.2.12:51235"', "192.0.2.12, 10.0.0.1:80"], id="ports"),
        pytest.param(["[2001:db8:1::1]:443", "[2001:db8:1::1]", "2001:db8:1::1"], id="brackets"),
        pytest.param(["2001:db8::1", "2001:db8::2", "2001:DB8::ffff:3"], id="one IPv6 network"),
        pytest.param(["unknown", "", "192.0.2.10, nonsense"], id="no address"),
    ],
)
async def test_these_forwarded_headers_name_one_client(proxied, clients, chains):
    players = clients.on(proxied)
    assert [await may_create(await players.ws(**forwarded(hops))) for hops in chains] == [True, True, False]


async def test_clients_that_are_forwarded_with_ports_are_told_apart(proxied, clients):
    for hops in ("192.0.2.20:1", "192.0.2.21:1", "192.0.2.22:1", "[2001:db8:2::1]:1", "[2001:db8:3::1]:1"):
        assert await may_create(await clients.on(proxied).ws(**forwarded(hops)))


async def test_forwarded_headers_are_not_believed_by_default(deploy, clients):
    players = clients.on(await deploy(**TIGHT))
    claims = [await players.stock(**forwarded(f"192.0.2.{n}")) for n in range(3)]
    assert [await may_create(client) for client in claims] == [True, True, False]


async def test_the_load_testers_token_exempts_from_limits_for_an_address(proxied, clients):
    players = clients.on(proxied)
    for tester in await players.many(3, auth={"loadtest": TOKEN}, **forwarded("192.0.2.11")):
        assert await may_create(tester)
    async with counted(proxied, "token"):
        with pytest.raises(Refused, match="SALAS_LOADTEST_TOKEN"):
            await players.stock(auth={"loadtest": "a guess"})


async def test_a_classmate_who_guesses_codes_cannot_keep_a_player_from_recovering(deploy, clients):
    players = clients.on(await deploy(wrong_codes_per_minute=1))
    host, guest, guesser = await players.many(3, auth={"recovery": True})
    await pica.start(host, guest)
    for answer in ("Sala no encontrada", "Demasiados códigos erróneos: espera un minuto"):
        guesser.emit("unirseSala", "NOSUCH")
        await guesser.expect("error", answer)
    await guest.drop()
    assert (await guest.reconnect()).recovered
