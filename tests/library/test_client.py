"""The library as an application uses it."""

import asyncio
import re
import shutil
import time
from secrets import token_hex
from urllib.parse import urljoin

import jwt
import pytest

from tests.library.conftest import SETTINGS
from tests.support.library import Rejected
from tests.support.observe import eventually

SECRET = "a secret of more than thirty-two characters"


@pytest.fixture(scope="module")
async def server(deploy_for_module):
    return (await deploy_for_module(**SETTINGS, bot_offer_seconds=0.1)).gateways[0]


@pytest.fixture
def browser(library, server):
    """Opens pages of one browser. Those that name the same tab follow each other in it."""
    name = token_hex(4)
    return lambda tab, url=server.url: library.connect(url, browser=name, tab=f"{name}/{tab}")


async def pair(library, server, first=None):
    first, second = first or library.connect(server.url), library.connect(server.url)
    code = (await first.call("create", "tally"))["code"]
    await second.call("join", "tally", code)
    return first, second, code


async def rejection(call):
    with pytest.raises(Rejected) as raised:
        await call
    return raised.value.name, raised.value.code


async def test_sends_keep_their_order_and_settle_after_the_view_shows_them(library, server):
    ana, ben, _ = await pair(library, server)
    answers = await asyncio.gather(*(ana.send("add", n) for n in range(20)))
    assert answers == [{"count": n + 1} for n in range(20)]
    assert ana.last("(view)")["state"] == [*range(20)]
    await eventually(lambda: ben.all("added"), [*range(20)])


async def test_a_refusal_has_its_code_and_the_next_send_goes_on(library, server):
    ana, _, code = await pair(library, server)
    assert await rejection(ana.send("add", -1)) == ("Refusal", "negative")
    assert await rejection(ana.send("add", "many")) == ("Refusal", "bad_payload")
    assert await rejection(ana.send("subtract", 1)) == ("Refusal", "bad_payload")
    assert await rejection(ana.send("salas:leave")) == ("Refusal", "bad_payload")
    assert await rejection(ana.send("echo", "x" * 100_000)) == ("Refusal", "message_size")
    assert await rejection(ana.send("echo", "x" * 3_000_000)) == ("Refusal", "message_size")
    assert await rejection(ana.call("join", "tally", f"{code}X")) == ("Refusal", "no_room")
    assert await ana.send("add", "7") == {"count": 1}
    assert ana.all("(status)") == ["connecting", "online"]


async def test_answers_may_be_anything(library, server):
    ana, _, _ = await pair(library, server)
    for value in (
        None,
        False,
        0,
        "",
        [1, {"a": b"\x00\xff"}],
        {"success": False, "code": "a game's own"},
        "ñ🎲",
    ):
        assert await ana.send("echo", value) == value


async def test_a_send_that_closes_the_room_is_answered_and_the_next_is_not(library, server):
    ana, _, _ = await pair(library, server)
    last, late = ana.send("finish"), ana.send("add", 1)
    assert await last == "the last word"
    assert await rejection(late) == ("Interrupted", "room_closed")
    assert ana.all("(end)") == ["room_closed"]
    assert await ana.call("room") is None


async def test_pica_y_fija_refuses_with_codes_too(library, server):
    ana, ben = library.connect(server.url), library.connect(server.url)
    assert await rejection(ben.call("enter", "unirseSala", "NOPE23")) == ("Refusal", "no_room")
    assert await rejection(ben.call("enter", "buscarSala")) == ("Refusal", "none_open")
    code = (await ana.call("enter", "crearSala", {}))["code"]
    await ben.call("enter", "unirseSala", code)
    assert (await rejection(ana.send("secret", "1111")))[0] == "Refusal"
    await ana.in_room("emit", "secret", "1111")
    await eventually(lambda: len(ana.all("(refusal)")), 1)
    assert ana.all("salaCreada")[0]["codigo"] == code
    assert ana.all("error") == ben.all("error") == []


async def test_an_entry_resolves_only_with_the_room_that_it_led_to(library, server):
    ana = library.connect(server.url)
    code = (await ana.call("enter", "crearSala", {}))["code"]
    assert (await ana.call("enter", "unirseSala", code))["code"] == code
    for event in ("crearsala", "buscarSala"):
        assert await rejection(ana.call("enter", event)) == ("Refusal", "no_room")
    assert ana.all("(end)") == []


@pytest.mark.js
async def test_a_send_that_meets_the_end_of_its_room_leaves_nothing_waiting(library, server, proxy_to):
    proxy = await proxy_to(server)
    ben, ana, _ = await pair(library, server, library.connect(proxy.url, io={"transports": ["polling"]}))
    last, late = ana.send("finish"), ben.send("add", 1)
    await asyncio.gather(last, late, return_exceptions=True)
    await ben.call("create", "tally")
    # Each heartbeat looks for a request that is over 3 s old.
    proxy.traffic.clear()
    await eventually(lambda: proxy.traffic.count(b"salas:time") >= 3)
    assert ben.all("(status)") == ["connecting", "online"]


async def test_if_away_is_true_or_is_ignored(library, server, clients):
    key = token_hex(16)
    ana, _, code = await pair(library, server, library.connect(server.url, key=key))
    other = await clients.stock(server.url, auth={"key": key, "codes": True})
    assert (await other.call("salas:resume", {"game": "tally", "code": code, "ifAway": True}))[
        "code"
    ] == "seat_taken"
    assert await other.call("salas:resume", {"game": "tally", "code": code, "ifAway": [10**400]}) is None
    await ana.reaches("displaced")


async def test_a_mistyped_code_and_a_reload_do_not_hide_the_last_room(library, server, browser):
    ana, _, code = await pair(library, server, browser("one"))
    await ana.call("close")
    await rejection(browser("two").call("join", "tally", "NOPE23"))
    assert (await browser("two").call("restore"))["code"] == code


async def test_a_room_that_was_only_watched_is_not_the_last_room(library, server, browser):
    *_, code = await pair(library, server)
    watcher = browser("one")
    await watcher.call("watch", "tally", code)
    assert await watcher.call("lastRoom") is None


async def test_a_spectator_sees_what_is_pinned_and_cannot_play(library, server):
    ana, _, code = await pair(library, server)
    await ana.send("pin", "a stroke")
    watcher = library.connect(server.url)
    assert (await watcher.call("watch", "tally", code))["you"] is None
    assert await rejection(watcher.send("add", 1)) == ("Refusal", "spectator")
    assert watcher.all("pinned") == ["a stroke"]


async def test_entering_another_room_ends_the_first_after_its_sends(library, server):
    ana, ben, _ = await pair(library, server)
    sent, created = ana.send("add", 1), ana.call("enter", "crearSala", {})
    assert (await sent, (await created)["game"]) == ({"count": 1}, "pica")
    await eventually(
        lambda: [name for name, _ in ana.heard if name in ("(end)", "salaCreada")], ["(end)", "salaCreada"]
    )
    await eventually(lambda: len(ben.last("(view)")["players"]), 1)


async def test_leaving_gives_the_seat_up(library, server, browser):
    ana, ben, _ = await pair(library, server, browser("one"))
    await ana.in_room("leave")
    assert ana.all("(end)") == ["left"]
    await eventually(lambda: len(ben.last("(view)")["players"]), 1)
    assert await browser("one").call("restore") is None


async def test_quick_match_seats_two_and_can_be_cancelled(library, server):
    ana, ben = library.connect(server.url), library.connect(server.url)
    waiting = ana.call("quickMatch", "tally")
    await eventually(lambda: ana.all("salas:queued"), [{"game": "tally"}])
    await ana.call("cancelQuickMatch")
    assert await rejection(waiting) == ("Interrupted", "cancelled")
    first, second = await asyncio.gather(ana.call("quickMatch", "tally"), ben.call("quickMatch", "tally"))
    assert first["code"] == second["code"]


async def test_a_bot_takes_the_place_of_a_wait(library, server):
    ana = library.connect(server.url)
    waiting = ana.call("quickMatch", "pica")
    await eventually(lambda: bool(ana.all("salas:bot-offer")))
    view = await ana.call("playBot", "pica", "easy")
    assert [player["bot"] for player in view["players"]] == [None, "easy"]
    assert await rejection(waiting) == ("Interrupted", "cancelled")


async def test_a_quick_match_outlasts_its_connection(library, server, proxy_to):
    proxy = await proxy_to(server)
    ana, ben = library.connect(proxy.url), library.connect(server.url)
    waiting = ana.call("quickMatch", "tally")
    await eventually(lambda: len(ana.all("salas:queued")), 1)
    proxy.drop_connections()
    await eventually(lambda: len(ana.all("salas:queued")), 2)
    assert (await ben.call("quickMatch", "tally"))["code"] == (await waiting)["code"]


@pytest.mark.parametrize(
    ("tab", "options"), [("one", {"tabOnly": True}), ("two", {})], ids=["reload", "new tab"]
)
async def test_a_new_page_has_the_seat_and_what_is_pinned(library, server, browser, tab, options):
    ana, ben, code = await pair(library, server, browser("one"))
    await ana.send("pin", "a stroke")
    you, user = ana.last("(view)")["you"], await ana.call("user")
    await ana.call("close")
    await ben.send("add", 5)

    again = browser(tab)
    view = await again.call("restore", options)
    assert (view["code"], view["you"], await again.call("user")) == (code, you, user)
    assert await again.send("add", 6) == {"count": 2}
    assert again.all("pinned") == ["a stroke"]


async def test_the_link_gives_a_user_their_own_seat_and_the_first_tab_can_take_it_back(
    library, server, browser
):
    ana, _, code = await pair(library, server, browser("one"))
    other_tab = browser("two")
    assert await other_tab.call("restore", {"tabOnly": True}) is None
    view = await other_tab.call("join", "tally", code.lower())
    assert (view["you"], len(view["players"])) == (ana.last("(view)")["you"], 2)
    await ana.reaches("displaced")
    assert ana.all("(end)") == ["displaced"]
    assert await rejection(ana.call("create", "tally")) == ("Interrupted", "displaced")

    await ana.call("reconnect")
    await other_tab.reaches("displaced")
    await ana.call("rooms")
    assert await ana.send("add", 1) == {"count": 1}


async def test_a_device_that_comes_back_leaves_the_seat_to_the_one_in_use(library, server, browser, proxy_to):
    proxy = await proxy_to(server)
    laptop, _, code = await pair(library, server, browser("laptop", proxy.url))
    proxy.close()
    await laptop.reaches("reconnecting")
    phone = browser("phone")
    await phone.call("resume", "tally", code)
    await proxy.open()
    await laptop.reaches("displaced")
    assert await phone.send("add", 1) == {"count": 1}


@pytest.mark.parametrize("transport", ["websocket", "polling"])
async def test_a_silent_connection_is_replaced(library, server, proxy_to, transport):
    proxy = await proxy_to(server)
    ana, _, _ = await pair(library, server, library.connect(proxy.url, io={"transports": [transport]}))
    proxy.freeze()
    sent = ana.send("add", 1)
    await ana.reaches("stalled")
    proxy.thaw()
    assert await sent == {"count": 1}
    assert await ana.send("add", 2) == {"count": 2}
    assert (ana.all("(status)"), ana.all("(reset)")) == (["connecting", "online", "stalled", "online"], [])


async def test_slow_servers_are_told_from_a_silent_gateway(library, deploy, servers):
    deployment = await deploy(servers, **SETTINGS)
    ana, _, _ = await pair(library, deployment.gateways[0])
    [worker] = deployment.of("rooms")
    worker.freeze()
    sent = ana.send("add", 1)
    await ana.reaches("waiting")
    worker.thaw()
    assert await sent == {"count": 1}
    await ana.reaches("online")
    assert ana.all("(status)") == ["connecting", "online", "waiting", "online"]


async def test_a_room_that_a_restart_has_lost_is_named(library, deploy, language):
    [server] = (await deploy(**SETTINGS)).gateways
    ana, _, _ = await pair(library, server)
    await server.kill()
    sent = ana.send("add", 1)
    await server.start()
    assert await rejection(sent) == ("Interrupted", "no_room")
    assert await ana.call("lastRoom" if language == "js" else "room") is None


async def test_players_roll_back_and_play_on_when_the_store_is_a_move_behind(library, deploy, tmp_path):
    folder, backup = tmp_path / "data", tmp_path / "backup"
    [server] = (await deploy(**SETTINGS, data_dir=folder)).gateways
    tables = [await pair(library, server) for _ in range(3)]
    await asyncio.gather(*(ana.send("add", 1) for ana, _, _ in tables))
    await server.kill()
    shutil.copytree(folder, backup)
    await server.start()
    for ana, ben, _ in tables:
        assert [await ana.send("add", 2), await ben.send("add", 3)] == [{"count": 2}, {"count": 3}]
    await server.kill()
    shutil.rmtree(folder)
    backup.rename(folder)
    await server.start()
    for ana, ben, _ in tables:
        assert [await ana.send("add", 4), await ben.send("add", 5)] == [{"count": 2}, {"count": 3}]
        assert ben.last("(view)")["state"] == [1, 4, 5]
        assert ana.all("(end)") == ben.all("(end)") == []


async def test_a_seat_that_was_displaced_can_be_taken_back(library, server):
    key = token_hex(16)
    ana, _, code = await pair(library, server, library.connect(server.url, key=key))
    other = library.connect(server.url, key=key)
    await other.call("resume", "tally", code)
    await ana.reaches("displaced")
    assert await rejection(ana.send("add", 1)) == ("Interrupted", "displaced")
    await ana.call("reconnect", {})
    await other.reaches("displaced")
    await ana.call("rooms")
    assert await ana.send("add", 1) == {"count": 1}


async def test_a_refused_token_is_refreshed_once(library, deploy):
    [server] = (await deploy(**SETTINGS, jwt_key=SECRET)).gateways
    expired, fresh = (jwt.encode({"sub": "ana", "exp": time.time() + s}, SECRET) for s in (-100, 1000))
    ana, ben = (
        library.connect(server.url, tokens=[None, expired, fresh]),
        library.connect(server.url, tokens=[expired]),
    )
    await ana.call("create", "tally")
    assert await ana.call("user") == "akAv8wMi12MRKgRxVl1Q"
    assert ana.all("(refusal)") == ["token"]
    assert await rejection(ben.call("create", "tally")) == ("Refusal", "token")
    await ben.reaches("refused")
    await ben.call("reconnect", {"token": fresh})
    assert len(await ben.call("rooms")) == 1


async def test_the_gateway_tells_its_time(library, server, clients):
    before, stock, ana = time.time(), await clients.stock(server.url), library.connect(server.url)
    assert before * 1000 - 1 <= await stock.call("salas:time") <= time.time() * 1000 + 1
    await ana.call("rooms")
    assert abs(await ana.call("now") / 1000 - time.time()) <= time.time() - before


async def test_a_gateway_serves_every_module_to_any_origin(server, http):
    waiting, texts = [f"{server.url}/salas.js"], {}
    while waiting:
        if (url := waiting.pop()) not in texts:
            async with http.get(url, raise_for_status=True) as response:
                assert response.content_type.endswith("/javascript")
                assert response.headers["Access-Control-Allow-Origin"] == "*"
                texts[url] = await response.text()
            waiting += [
                urljoin(url, path) for path in re.findall(r' from "(.+)";$', texts[url], re.MULTILINE)
            ]
    assert {
        f"{server.url}/salas.js/client.js",
        f"{server.url}/socket.io/socket.io.esm.min.js",
    } <= texts.keys()
