"""Reloads, closed tabs, and a seat that is gone."""

import pytest
from playwright.async_api import expect

from tests.web.browser_user import NO_GATEWAY
from tests.web.steps import GUEST_SECRET, HOST_SECRET, guess, guesses, hide, invite, start_pica


@pytest.mark.firefox
async def test_a_reload_keeps_the_seat_the_secret_and_the_scratch_pad(visit):
    ana = await visit("Ana")
    beto = await start_pica(visit, ana, "Beto")
    await guess(ana, "1890")
    await ana.click("8: undecided")
    await ana.page.reload()
    await expect(guesses(ana)).to_contain_text(["1890"])
    await expect(ana.button("8: ruled out")).to_be_visible()
    await expect(ana.page.get_by_role("img", name="Secret number: 0 1 2 3")).to_be_visible()

    address = ana.page.url
    await ana.page.goto("about:blank")
    await beto.sees("Away")
    await guess(beto, "9876")
    await beto.sees("Ana is away")
    await beto.check_layout("pica-away")
    await ana.page.goto(address)
    await expect(beto.text("Away")).to_have_count(0)
    await expect(guesses(ana, "Beto's guesses")).to_contain_text(["9876"])
    await guess(ana, GUEST_SECRET)
    await beto.sees("Ana won")


async def test_a_second_tab_takes_the_seat_and_the_first_can_take_it_back(visit):
    ana = await visit()
    await ana.click("Easy")
    await ana.sees("Choose your secret number")
    # Like a duplicated tab, one that a page opens starts with a copy of its session storage.
    async with ana.page.expect_popup() as opening:
        await ana.page.evaluate("void open(location.href)")
    second_tab = await opening.value
    await expect(second_tab.get_by_text("Choose your secret number")).to_be_visible()
    await ana.click("Play here")
    await expect(second_tab.get_by_text("This game has moved to another tab.")).to_be_visible()
    await hide(ana, HOST_SECRET)
    await ana.sees("Your turn")


@pytest.mark.firefox
async def test_the_link_gives_the_seat_back_after_a_closed_tab_and_in_an_open_one(visit, site):
    ana = await visit("Ana", f"{site}/#/battlecards")
    await ana.click("Create a room")
    link = await ana.invite_link()
    first = await ana.open_tab(link)
    await ana.sees("Waiting for an opponent")
    await expect(first.get_by_text("This game has moved to another tab.")).to_be_visible()
    await first.close()

    beto = await invite(visit, ana, "Beto")
    await ana.sees("Your turn")
    await (await ana.open_tab("about:blank")).close()
    await beto.sees("Away")
    await ana.page.goto(site)
    await ana.sees("You have a seat in a room")
    await ana.check_layout("home-seat-kept")
    await ana.link("Return").click()
    await ana.click("End turn")
    await beto.sees("Your turn")


async def test_a_result_that_came_while_the_tab_was_closed_is_shown_once(visit, site):
    ana = await visit("Ana")
    beto = await start_pica(visit, ana, "Beto")
    await guess(ana, "1890")
    link = ana.page.url
    await (await ana.open_tab("about:blank")).close()
    await guess(beto, HOST_SECRET)
    await beto.sees("You won!")
    await beto.link("Leave").click()
    await expect(beto.region("My matches")).to_contain_text("WonAna")

    await ana.page.goto(site)
    notice = ana.page.locator("#notice")
    await expect(notice).to_contain_text("Your match ended while you were awayCloseLostBeto")
    await ana.check_layout("missed-result")
    await notice.get_by_role("link", name="Replay").click()
    await ana.sees("Move 0 of 2")
    await (await ana.open_tab(link)).close()
    await ana.sees("Beto won")
    await expect(ana.page.locator("#notice")).to_be_empty()


async def test_a_seat_that_is_gone_is_reported_and_the_page_goes_on(visit, deploy):
    (server,) = (await deploy()).gateways
    ana = await visit(url=server.url)
    await ana.click("Create a room")
    await ana.sees("Waiting for an opponent")
    await server.kill()
    await server.start()
    await ana.sees("The room is gone: the server was restarted")
    await ana.sees("You were in this room, but it has closed since")
    await ana.check_layout("room-gone")
    await ana.link("Back to the games").click()
    await ana.click("Create a room")
    await ana.sees("Waiting for an opponent")
    ana.ignore_errors(*NO_GATEWAY)
