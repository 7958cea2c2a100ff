"""What a player did and what the others saw are the same, on a link that is cut, stalls or is slow."""

import pytest
from playwright.async_api import expect

from tests.recovery.proxy import TcpProxy
from tests.support.observe import eventually
from tests.web.browser_user import NO_GATEWAY
from tests.web.steps import (
    drag,
    guesses,
    open_sketchrace,
    pick_word,
    pixel,
    say,
    start_pica,
    type_number,
)

INK, PAPER = "#1b1b1f", "#ffffff"


@pytest.fixture
async def network(home_server):
    async with TcpProxy(home_server.gateways[0].port) as proxy:
        proxy.url = f"http://127.0.0.1:{proxy.port}"
        yield proxy


@pytest.fixture
async def ana(network, visit):
    """She comes through the `network`, which outlasts her page."""
    yield (ana := await visit("Ana", network.url))
    await ana.page.close()
    ana.ignore_errors(*NO_GATEWAY)


async def joined(visit, host, site):
    """A friend who does not come through the host's network."""
    friend = await visit("Beto", f"{site}/#{(await host.invite_link()).partition('#')[2]}")
    await friend.click("Join")
    return friend


async def start_drawing(visit, ana, site):
    await open_sketchrace(ana)
    beto = await joined(visit, ana, site)
    for seconds in ("30 s", "90 s"):
        await ana.page.get_by_role("radio", name=seconds).first.click()
    await ana.click("Start the game")
    return beto, await pick_word(ana)


async def have_the_same_canvas(*players):
    async def pictures():
        return len({await each.page.locator("canvas").evaluate("(c) => c.toDataURL()") for each in players})

    await eventually(pictures, 1)


async def test_a_drawing_goes_on_through_a_gateways_death(deploy, servers, visit):
    doomed, other = (await deploy(servers, gateway=2)).gateways
    async with TcpProxy(doomed.port) as balancer:
        ana = await visit("Ana", f"http://127.0.0.1:{balancer.port}")
        beto, _ = await start_drawing(visit, ana, other.url)
        await drag(ana, (100, 400), (400, 100))
        doomed.freeze()
        await drag(ana, (400, 100), (700, 400))
        await doomed.kill()
        await ana.sees("Reconnecting")
        await drag(ana, (700, 400), (100, 400))
        balancer.target = other.port
        await eventually(pixel(beto, 400, 400), INK)
        await have_the_same_canvas(ana, beto)
        await ana.page.close()
    ana.ignore_errors(*NO_GATEWAY)


async def test_on_a_slow_link_strokes_and_each_clear_keep_their_order(visit, ana, network, site):
    beto, word = await start_drawing(visit, ana, site)
    network.delay = 0.7
    for height in (100, 200, 300):
        await ana.click("Clear the canvas")
        await drag(ana, (100, height), (300, height))
    await eventually(pixel(beto, 299, 300), INK)
    assert [await pixel(beto, 200, height)() for height in (100, 200)] == [PAPER] * 2
    await have_the_same_canvas(ana, beto)

    await say(beto, close := f"is it {word}?")
    await beto.sees("So close")
    await beto.sees(close)


async def test_battlecards_sends_a_repeat_and_no_late_end_of_turn_and_nothing_to_a_closed_tab(
    visit, ana, network, site
):
    await ana.link("Battlecards").click()
    await expect(ana.page).to_have_title("Battlecards · Salas")
    await ana.click("Create a room")
    beto = await joined(visit, ana, site)
    await ana.sees("Your turn")
    log, received = ana.page.get_by_role("log"), beto.page.get_by_role("log").get_by_text("game_event")

    network.freeze()
    for _ in range(2):
        await ana.button("Send event").press("Enter")
    network.thaw()
    await expect(received).to_have_count(2)

    # The first press arrives, and its answer does not. So she presses again, and meanwhile he has played.
    await expect(log.get_by_text("↑ sent")).to_have_count(2)
    network.drops_replies = True
    for _ in range(2):
        await ana.button("End turn").press("Enter")
    await beto.sees("Your turn")
    await beto.click("End turn")
    await beto.sees("Your opponent's turn")
    network.drop_connections()
    network.drops_replies = False
    await expect(log).to_contain_text("That came too late")
    await ana.sees("Your turn")

    await beto.page.close()
    await ana.sees("Away")
    await ana.click("Send event")
    await expect(log.locator("p").last).to_contain_text("refusedgame_eventYour opponent is away")


async def test_a_guess_that_is_still_unsent_outlasts_a_reload(visit, ana, network):
    beto = await start_pica(visit, ana, "Beto")
    await ana.sees("Your turn")
    network.close()
    await ana.sees("Reconnecting")
    await type_number(ana, "1890")
    address = ana.page.url
    await ana.page.goto("about:blank")
    await network.open()
    await ana.page.goto(address)
    await expect(guesses(ana)).to_contain_text(["1890"])
    await beto.sees("Your turn")
    await beto.page.close()
    beto.ignore_errors(*NO_GATEWAY)


async def test_a_clock_that_the_server_holds_at_zero_says_why(deploy, servers, visit):
    frozen, other = (await deploy(servers, gateway=2)).gateways
    ana = await visit("Ana", f"{other.url}/#/sketchrace")
    await ana.click("Create a room")
    beto = await joined(visit, ana, frozen.url)
    await ana.click("Start the game")
    await beto.sees("is picking")
    frozen.freeze()
    await ana.sees("The clock waits")
    frozen.thaw()
    await expect(ana.page.locator("#overdue")).to_be_empty()
    beto.ignore_errors(*NO_GATEWAY)
