"""Emits and sends in one order, sends that are meant for one turn, and sends from before a reload."""

from secrets import token_hex

import pytest

from tests.library.conftest import SETTINGS
from tests.library.test_client import pair, rejection
from tests.support.observe import eventually
from tests.workbench.tools import ROOT


@pytest.fixture(scope="module")
async def server(deploy_for_module):
    """It allows bursts of 250 events."""
    settings = SETTINGS | {"rate_limits": "on", "events_per_second": 50}
    return (
        await deploy_for_module(**settings | {"game": [*SETTINGS["game"], ROOT / "bench/quiz.py"]})
    ).gateways[0]


@pytest.mark.parametrize("loss", ["nothing", "answers", "all"])
async def test_emits_and_sends_take_effect_once_in_one_order(library, server, proxy_to, loss):
    proxy = await proxy_to(server)
    ana, ben, _ = await pair(library, server, library.connect(proxy.url))
    if loss == "all":
        proxy.freeze()
    proxy.drops_replies = loss == "answers"
    calls = [ana.in_room("emit" if number % 10 < 9 else "send", "add", number) for number in range(30)]
    await calls[0]
    if loss == "answers":
        await eventually(lambda: len(ben.all("added")), 10)
    if loss != "nothing":
        proxy.drop_connections()
        proxy.drops_replies = False
        proxy.thaw()
    assert await calls[-1] == {"count": 30}
    assert ana.last("(view)")["state"] == [*range(30)]


async def test_a_stream_that_passes_the_rate_limit_or_holds_a_bad_event_keeps_the_rest(library, server):
    ana, _, _ = await pair(library, server)
    for number in range(300):
        ana.in_room("emit", "add", number)
        if number == 5:
            ana.in_room("emit", "echo", "x" * 100_000)
            ana.in_room("emit", "add", -1)
    assert await ana.send("add", 300) == {"count": 301}
    assert ana.last("(view)")["state"] == [*range(301)]
    assert ana.all("(refusal)") == ["message_size", "negative"]


async def test_a_client_that_is_reset_gets_what_its_unanswered_emits_pinned(library, deploy, proxy_to):
    [server] = (await deploy(**SETTINGS, recovery="off")).gateways
    proxy = await proxy_to(server)
    ana, _, _ = await pair(library, server, library.connect(proxy.url))
    await ana.send("pin", "first")
    proxy.close()
    await ana.reaches("reconnecting")
    await ana.in_room("emit", "pin", "second")
    await proxy.open()
    await eventually(lambda: len(ana.all("(reset)")), 2)

    def since_reset():
        names = [name for name, _ in ana.heard]
        last = len(names) - names[::-1].index("(reset)")
        return [payload for name, payload in ana.heard[last:] if name == "pinned"]

    await eventually(since_reset, ["first", "second"])


async def test_a_second_reset_doubles_nothing_that_others_pin_meanwhile(library, deploy, proxy_to):
    [server] = (await deploy(**SETTINGS, recovery="off")).gateways
    proxy = await proxy_to(server)
    ana, ben, _ = await pair(library, server, library.connect(proxy.url))
    proxy.close()
    await ana.reaches("reconnecting")
    await ana.in_room("emit", "pin", "hers")
    proxy.delay = 0.1
    await proxy.open()
    count = 0
    while len(ana.all("(reset)")) < 2 or count % 50:
        await ben.send("pin", str(count := count + 1))
    await ana.send("add", 1)
    names = [name for name, _ in ana.heard]
    pins = [payload for name, payload in ana.heard[-names[::-1].index("(reset)") :] if name == "pinned"]
    assert sorted(pins) == sorted(["hers", *map(str, range(1, count + 1))])


async def test_a_text_in_any_script_counts_by_its_bytes(library, server):
    ana, _, _ = await pair(library, server)
    await ana.send("echo", "漢" * 15_000)
    assert await rejection(ana.send("echo", "漢" * 30_000)) == ("Refusal", "message_size")


async def test_a_send_for_an_earlier_turn_is_refused(library, server):
    ana, ben = library.connect(server.url), library.connect(server.url)
    await ben.call("join", "quiz", (await ana.call("create", "quiz"))["code"])
    await ana.send("salas:start")
    for player in (ana, ben):
        await player.send("answer", 1, {"expect": {"round": 0}})
    assert await rejection(ben.send("answer", 2, {"expect": {"round": 0}})) == ("Refusal", "too_late")
    assert await rejection(ben.send("answer", 2, {"expect": {"rund": 1}})) == ("Refusal", "too_late")
    await ben.send("answer", 2, {"expect": {"round": 1}})


@pytest.mark.js
@pytest.mark.parametrize("has_arrived", [False, True])
async def test_the_next_page_makes_the_unanswered_sends_once(library, server, proxy_to, has_arrived):
    proxy, storage = await proxy_to(server), {"browser": token_hex(4), "tab": token_hex(4)}
    first, ben, _ = await pair(library, server, library.connect(proxy.url, **storage))
    proxy.drops_replies = True
    if not has_arrived:
        proxy.close()
        await first.reaches("reconnecting")
    lost = [first.send("add", number) for number in (1, -1, 2)]
    await first.call("status")
    await eventually(lambda: ben.all("added"), [1] * has_arrived)
    proxy.close()

    # A page that is reloaded has no time to close its client, which would take the sends out of storage.
    stored = await library.stored(storage["tab"])
    await first.call("close")
    await library.put_back(storage["tab"], stored)
    proxy.drops_replies = False
    await proxy.open()
    second = library.connect(proxy.url, **storage)
    await second.call("restore")
    assert await second.send("add", 3) == {"count": 3}
    assert (second.last("(view)")["state"], second.all("(refusal)")) == ([1, 2, 3], ["negative"])
    assert {await rejection(each) for each in lost} == {("Interrupted", "closed")}
