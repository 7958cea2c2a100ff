"""Nothing of a session outlives its user, and the same user keeps all of it."""

import re
from secrets import token_hex

import jwt
import pytest

from tests.backend.steps import KEYS, Backend, auth_of
from tests.library.conftest import SETTINGS
from tests.library.test_client import SECRET, rejection
from tests.support import bank
from tests.support.observe import eventually

CHANGED = ("Interrupted", "user_changed")


@pytest.fixture(scope="module")
async def by_key(deploy_for_module):
    return (await deploy_for_module(**SETTINGS)).gateways[0]


@pytest.fixture(scope="module")
async def by_token(deploy_for_module):
    return (await deploy_for_module(**SETTINGS, jwt_key=SECRET)).gateways[0]


def token_of(subject):
    return jwt.encode({"sub": subject, "jti": token_hex(4)}, SECRET)


def new_browser():
    name = token_hex(4)
    return {"browser": name, "tab": f"{name}/tab"}


@pytest.fixture(params=["key", "guest to key", "key to guest", "token", "long number", "token function"])
def change(request, by_key, by_token):
    """A server, and the options of one user and of another."""
    ana, ben = ({"key": token_hex(16)} for _ in range(2))
    first, second = token_of(token_hex(4)), token_of(token_hex(4))
    number = 2**60 + (int(token_hex(4), 16) << 16)
    return {
        "key": (by_key, ana, ben),
        "guest to key": (by_key, {}, ben),
        "key to guest": (by_key, ana, {"key": None}),
        "token": (by_token, {"token": first}, {"token": second}),
        "long number": (by_token, {"token": token_of(number)}, {"token": token_of(number + 1)}),
        "token function": (by_token, {"tokens": [first]}, {"tokens": [second]}),
    }[request.param]


async def assert_is_a_stranger(library, client, user, code, browser):
    assert await client.call("rooms") == []
    assert await client.call("user") not in (user, None)
    assert [await client.call(name) for name in ("room", "lastRoom", "restore")] == [None] * 3
    assert code not in await library.stored(*browser.values())


async def test_another_user_ends_the_seat_and_what_waits(library, change, proxy_to):
    server, ana, ben = change
    proxy = await proxy_to(server)
    client = library.connect(proxy.url, **new_browser(), **ana)
    await client.call("create", "tally")
    proxy.close()
    await client.reaches("reconnecting")
    sent, asked = client.send("add", 1), client.call("create", "tally")
    await client.call("status")
    await client.call("reconnect", ben)
    await proxy.open()
    assert await rejection(sent) == await rejection(asked) == CHANGED
    assert (await client.call("rooms"), client.all("(end)")) == ([], ["user_changed"])


async def test_a_banned_user_is_told_so_and_never_that_the_connection_failed(deploy, library, http):
    deployment = await deploy(**KEYS, **SETTINGS)
    ana = library.connect(deployment.urls[0], **auth_of("ana"))
    await ana.call("create", "tally")
    await Backend(http, deployment).call("PUT", "users/sub:ana/ban")
    await ana.reaches("refused")
    assert (ana.all("(status)"), ana.all("(end)")) == (["connecting", "online", "refused"], ["banned"])


@pytest.mark.js
async def test_another_user_gets_nothing_of_the_last_ones(library, change, proxy_to):
    server, ana, ben = change
    proxy, browser = await proxy_to(server), new_browser()
    client = library.connect(proxy.url, **browser, **ana, io={"transports": ["polling"]})
    code, user = (await client.call("create", "tally"))["code"], await client.call("user")
    [pid] = re.findall(rb'"pid": ?"([^"]+)"', proxy.traffic)
    proxy.close()
    await client.reaches("reconnecting")
    sent, asked = client.send("add", 1), client.call("create", "tally")

    await client.call("reconnect", ben)
    listed = client.call("rooms")
    proxy.traffic.clear()
    await proxy.open()
    assert await listed == []
    assert await rejection(sent) == await rejection(asked) == CHANGED
    assert client.all("(end)") == ["user_changed"]
    await assert_is_a_stranger(library, client, user, code, browser)
    assert pid not in proxy.traffic

    await client.call("reconnect", {"key": None, **ana})
    assert (await client.call("resume", "tally", code))["state"] == []
    await client.in_room("leave")


async def test_a_name_is_not_passed_on_to_the_next_user(library, change):
    server, ana, ben = change
    client, names = library.connect(server.url, **new_browser(), **ana, name="Ana"), []
    for changes in ({}, ben, {"name": "Ben"}):
        await client.call("reconnect", changes)
        await client.call("create", "tally")
        names.append(client.last("(view)")["players"][0]["name"])
    assert (names[0], names[1] == "Ana", names[2]) == ("Ana", False, "Ben")


@pytest.mark.js
async def test_a_new_page_of_another_user_restores_nothing(library, change):
    server, ana, ben = change
    browser = new_browser()
    first = library.connect(server.url, **browser, **ana)
    code, user = (await first.call("create", "tally"))["code"], await first.call("user")
    await first.call("close")

    second = library.connect(server.url, **browser, **ben)
    last_room, restored = second.call("lastRoom"), second.call("restore")
    assert (await last_room, await restored) == (None, None)
    await assert_is_a_stranger(library, second, user, code, browser)


async def test_a_token_function_that_turns_to_another_user_ends_a_quick_match(library, by_token, proxy_to):
    proxy = await proxy_to(by_token)
    client = library.connect(proxy.url, tokens=[token_of(token_hex(4))])
    waiting = client.call("quickMatch", "tally")
    await eventually(lambda: len(client.all("salas:queued")), 1)
    await client.call("issue", [token_of(token_hex(4))])
    proxy.drop_connections()
    await eventually(lambda: len(client.all("salas:hello")), 2)
    await client.call("rooms")
    assert len(client.all("salas:queued")) == 1
    assert await rejection(waiting) == CHANGED


@pytest.mark.parametrize("nobody", [{"token": None}, {"tokens": [""]}], ids=["token", "token function"])
@pytest.mark.js
async def test_signing_out_leaves_nothing(library, by_token, nobody):
    browser = new_browser()
    client = library.connect(by_token.url, **browser, token=token_of(token_hex(4)))
    code = (await client.call("create", "tally"))["code"]
    await client.call("reconnect", nobody)
    await client.reaches("refused")
    assert [await client.call(name) for name in ("user", "room", "lastRoom")] == [None] * 3
    assert code not in await library.stored(*browser.values())


@pytest.mark.js
async def test_a_new_token_of_the_same_subject_keeps_the_seat(library, by_token):
    browser, subject = new_browser(), f"ñ{token_hex(4)}"
    client = library.connect(by_token.url, **browser, token=token_of(subject))
    you = (await client.call("create", "tally"))["you"]
    # The second is a function that has no token until it is told to refresh.
    for count, same in enumerate(
        ({"token": f"Bearer {token_of(subject)}"}, {"tokens": ["", token_of(subject)]})
    ):
        client.call("reconnect", same)
        assert await client.send("add", 1) == {"count": count + 1}
    assert client.all("(end)") == client.all("(reset)") == []
    await client.call("close")

    again = library.connect(by_token.url, **browser, tokens=["", token_of(subject)])
    assert (await again.call("restore", {"tabOnly": True}))["you"] == you
    assert again.all("salas:hello") == [], "it was recovered"


async def test_a_user_is_reached_outside_any_room(deploy, library, http):
    deployment = await deploy(**KEYS, game=bank.__file__)
    backend, options = Backend(http, deployment), {"namespace": "/bank"}
    ana, ben = (library.connect(deployment.urls[0], **auth_of(name), **options) for name in ("ana", "ben"))
    await backend.call("POST", "users/sub:ben/balances", {"asset": "chips", "amount": 5})
    assert await ben.call("balances") == {"chips": 5}
    assert (await ana.call("invite", "bank", "sub:ben"))["gathering"]
    await eventually(lambda: len(ben.all("salas:invited")), 1)
    await ben.call("reconnect", {})
    await ben.call("balances")
    await backend.call("POST", "users/sub:ben/events", {"event": "gift", "payload": "rose"})
    await eventually(lambda: ben.all("gift"), ["rose"])
    [invitation] = ben.all("salas:invited")
    await ben.call("decline", "bank", invitation["code"])
    await eventually(lambda: ana.all("(end)"), ["invitation_declined"])
