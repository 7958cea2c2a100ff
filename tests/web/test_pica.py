"""Pica y Fija, played through the page."""

import itertools
import re
from functools import partial

from playwright.async_api import expect

from salas.games.pica.numbers import score
from tests.support.observe import eventually
from tests.web.browser_user import MARKUP
from tests.web.small_screens import check_playable
from tests.web.steps import GUEST_SECRET, HOST_SECRET, guess, guesses, hide, invite, start_pica, type_number


async def test_a_whole_game_between_a_desktop_and_a_phone_then_its_rematch_and_replay(visit):
    ana = await visit("Ana")
    # On a busy machine, the scans of a screen can outlast a turn of the usual length.
    await ana.text("Room options").click()
    await ana.page.get_by_label("5 min").check()
    await ana.click("Create a room")
    await ana.click("Copy link")
    link = await ana.page.evaluate("navigator.clipboard.readText()")
    await ana.check_layout("pica-waiting")
    beto = await visit("Beto", link, phone=True)
    await beto.check_layout("invitation")
    await beto.click("Join")

    await hide(ana, HOST_SECRET)
    await ana.sees("Beto is choosing a number")
    for digit in GUEST_SECRET:
        await beto.button(digit).tap()
    await beto.check_layout("pica-choosing")
    await expect(ana.page.get_by_role("timer")).to_have_text(re.compile(r"^[1-5]:\d\d$"))
    await check_playable(beto, "pica-choosing", beto.button("Hide it"), beto.page.get_by_role("timer"))
    await beto.button("Hide it").tap()

    await guess(ana, "1890")
    await guess(beto, "5610")
    await guess(ana, "2345")
    await guess(beto, "7182")
    await guess(ana, "4675")
    await guess(beto, "0132")
    await expect(beto.page.locator("#announcer")).to_contain_text("Beto: 0 1 3 2. 2 fijas, 2 picas")
    await expect(guesses(ana)).to_contain_text(["0 fijas, 0 picas", "0 fijas, 2 picas", "1 fija, 3 picas"])
    await expect(guesses(ana, "Beto's guesses").last).to_have_text("01322 fijas, 2 picas")
    await expect(ana.page.get_by_role("img", name="Secret number: hidden")).to_be_visible()
    await expect(beto.button("Guess")).to_be_in_viewport(ratio=1)
    for digit in "1890":
        await ana.click(f"{digit}: undecided")
    await ana.page.keyboard.type("45")
    await ana.check_layout("pica-playing")
    timer = ana.page.get_by_role("timer")
    await check_playable(ana, "pica-playing", ana.button("Guess"), timer, guesses(ana).last)
    await type_number(ana, "67")

    await ana.sees("You won!")
    await beto.sees("Ana won")
    await beto.sees("Cracked in 4 guesses.")
    await expect(beto.page.get_by_role("img", name="Secret number: 0 1 2 3")).to_be_visible()
    await beto.button("Rematch").dblclick()
    await ana.sees("Beto wants a rematch")
    await ana.check_layout("pica-won")
    await check_playable(ana, "pica-won", ana.button("Rematch"))
    await ana.click("Rematch")
    await hide(ana, "9876")
    await hide(beto, "5432")
    await beto.sees("Your turn")
    await expect(guesses(ana)).to_have_count(0)
    await expect(ana.button("1: undecided")).to_be_visible()
    await beto.click("Resign")
    await beto.check_layout("confirmation")
    await beto.confirm("Resign")
    await ana.sees("Beto resigned.")

    await ana.link("Back to the games").click()
    await beto.sees("Left")
    await expect(beto.button("Rematch")).to_be_hidden()
    matches = ana.region("My matches").get_by_role("listitem")
    await expect(matches).to_contain_text(["WonBeto", "WonBeto"])
    await expect(ana.region("Leaderboard")).to_contain_text("Ana(you)2 won of 2")
    await ana.check_layout("home")
    await matches.last.get_by_role("link", name="Replay").click()
    await ana.sees("Move 0 of 7")
    await ana.page.get_by_role("slider").fill("4")
    await ana.click("Next move")
    await expect(guesses(ana, "Ana's guesses")).to_contain_text(["1890", "2345", "4675"])
    await expect(guesses(ana, "Beto's guesses")).to_have_count(2)
    await ana.check_layout("replay")
    await ana.click("To the end")
    await ana.sees("Ana won")


async def test_one_click_starts_a_game_against_a_bot_and_the_keyboard_finishes_it(visit):
    ana = await visit()
    await ana.click("Easy")
    await hide(ana, HOST_SECRET)
    candidates = ["".join(digits) for digits in itertools.permutations("0123456789", 4)]
    while True:
        await expect(ana.text("Your turn").or_(ana.button("Rematch"))).to_be_visible()
        if await ana.button("Rematch").is_visible():
            break
        tried = candidates[0]
        await guess(ana, tried)
        told = tuple(map(int, re.findall(r"\d", await guesses(ana).last.locator("small").inner_text())))
        candidates = [secret for secret in candidates if score(secret, tried) == told]

    await ana.sees(re.compile(r"Cracked in \d+ guess"))
    assert await ana.page.locator(".secret").last.text_content() in candidates
    await ana.click("Rematch")
    await ana.sees("Choose your secret number")


async def test_the_keypad_takes_only_four_different_digits(visit):
    ana = await visit()
    await ana.click("Hard")
    await ana.sees("Choose your secret number")
    number = ana.page.get_by_role("status", name="Your number")
    await type_number(ana, "11a2")
    await ana.sees("A number has four different digits")
    await expect(number).to_have_text("12")
    await expect(ana.button("1")).to_be_disabled()
    await ana.page.keyboard.press("Backspace")
    await ana.page.keyboard.type("34567")
    await expect(number).to_have_text("1345")
    await ana.page.evaluate("navigator.clipboard.writeText(' 09 87 ')")
    await ana.page.keyboard.press("ControlOrMeta+V")
    await expect(number).to_have_text("0987")
    await ana.click("Pick at random")
    assert len(set(await number.text_content())) == 4


async def test_the_clock_is_the_servers(visit, clients, site):
    host = await clients.stock(site)
    host.emit("crearSala", {"tiempoTurno": 2})
    code = (await host.until("salaCreada"))["codigo"]
    host.emit("secret", HOST_SECRET)
    beto = await visit(url=f"{site}/#/pica/{code.lower()}")
    await beto.click("Join")
    # Each text is on show for only a moment, and ten such turns end the match, so the page keeps them all.
    shown = await beto.page.evaluate_handle(
        """() => {
            const texts = new Set();
            const read = () => document.querySelectorAll("[role=timer], .status h2, .toast");
            const keep = () => read().forEach((element) => texts.add(element.textContent));
            new MutationObserver(keep).observe(document, { childList: true, subtree: true });
            return texts;
        }"""
    )
    await hide(beto, GUEST_SECRET)
    for text in ("2", "Time ran out · Your turn", "Your time ran out, so the turn has passed."):
        await eventually(partial(shown.evaluate, "(texts, text) => texts.has(text)", text))


async def test_the_host_decides_who_joins_and_a_name_stays_text(visit):
    ana = await visit("Ana")
    await ana.text("Room options").click()
    await ana.page.get_by_label("I approve who joins").check()
    await ana.page.get_by_label("2 min").check()
    await ana.check_layout("home-options")
    await ana.click("Create a room")
    guest = await invite(visit, ana, MARKUP)
    await guest.sees("Waiting for the host to let you in")
    await ana.sees(MARKUP)
    await ana.check_layout("pica-approval")
    await ana.click("Decline")
    await expect(guest.page.locator("#notice")).to_contain_text("The host turned your request down")
    await guest.page.goto(await ana.invite_link())
    await guest.click("Watch")
    await guest.sees("The host does not let you watch this room")

    await guest.click("Join")
    await ana.click("Accept")
    await hide(ana, HOST_SECRET)
    await ana.sees(f"{MARKUP} is choosing a number")
    await hide(guest, GUEST_SECRET)
    await expect(ana.page.get_by_role("timer")).to_have_text(re.compile(r"^(2:00|1:\d\d)$"))
    await expect(ana.page.locator("main img")).to_have_count(0)


async def test_a_spectator_sees_moves_but_no_secret_and_going_back_asks_first(visit):
    ana = await visit("Ana")
    await start_pica(visit, ana, "Beto")
    await guess(ana, "4576")
    watcher = await visit(url=ana.page.url)
    await watcher.click("Watch")
    await expect(guesses(watcher, "Ana's guesses")).to_have_text(["45762 fijas, 2 picas"])
    await expect(watcher.page.get_by_role("img", name="Secret number: hidden")).to_have_count(2)
    await expect(watcher.page.get_by_role("group", name="Keypad")).to_be_hidden()
    await ana.sees("1 watching")
    await watcher.check_layout("pica-watching")

    await ana.page.go_back()
    await ana.confirm("Keep playing")
    await expect(ana.page).to_have_url(watcher.page.url)
    await ana.link("Leave").click()
    await ana.confirm("Leave")
    await ana.sees("Pick a game")
    await watcher.sees("Ana left the game.")
    await watcher.page.reload()
    await watcher.sees("Ana left the game.")
    await watcher.follow_to_new_tab("Replay")
    await watcher.sees("Move 0 of 1")


async def test_a_double_click_is_one_action(visit, clients, site):
    ana = await visit("Ana")
    await ana.text("Room options").click()
    await ana.page.get_by_label("I approve who joins").check()
    await ana.click("Create a room")
    code = (await ana.invite_link()).rpartition("/")[2]
    names = ("Beto", "Cai", "Dee", "Eva")
    beto, cai, dee, eva = [await clients.stock(site, auth={"key": name * 8, "name": name}) for name in names]
    for visitor in (beto, cai, dee, eva):
        visitor.emit("unirseSala", code)
        await visitor.until("info")
    await expect(ana.button("Decline")).to_have_count(4)
    await check_playable(ana, "pica-applicants", ana.button("Accept").first)

    # The answer comes between the two clicks, and puts the next visitor under the pointer.
    await ana.button("Decline").first.click()
    await expect(ana.button("Decline")).to_have_count(3)
    await ana.page.mouse.down(click_count=2)
    await ana.page.mouse.up(click_count=2)
    await ana.button("Decline").first.focus()
    for _ in range(2):
        await ana.page.keyboard.press("Enter")
    await expect(ana.button("Decline")).to_have_count(2)
    await ana.button("Accept").first.dblclick()
    await dee.until("salaLista")

    dee.emit("secret", GUEST_SECRET)
    await hide(ana, HOST_SECRET)
    await ana.sees("Your turn")
    await ana.page.keyboard.type("1890")
    await ana.button("Guess").dblclick()
    await ana.sees("Dee's turn")
    await ana.page.keyboard.press("Enter")
    dee.emit("guess", "9876")
    await ana.sees("Your turn")
    assert await ana.page.locator("#toasts").inner_text() == ""
    await expect(guesses(ana)).to_have_count(1)


async def test_the_host_removes_a_spectator(visit, clients, site):
    ana = await visit("Ana")
    await ana.click("Create a room")
    code = (await ana.invite_link()).rpartition("/")[2]
    fan = await clients.stock(site, auth={"key": "Fan" * 8, "name": "Fan"})
    fan.emit("salas:watch", {"game": "pica", "code": code})
    await ana.click("1 watching")
    await ana.check_layout("spectators")
    await ana.click("Remove Fan")
    await fan.until("salas:left", {"reason": "removed"})
    await ana.sees("Nobody is watching.")
