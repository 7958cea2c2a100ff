"""SketchRace, played through the page, with pixels checked on the guesser's canvas."""

import re

from playwright.async_api import expect

from tests.support.observe import eventually
from tests.web.browser_user import MARKUP
from tests.web.small_screens import check_playable
from tests.web.steps import drag, invite, on_screen, open_sketchrace, pick_word, pixel, say

WHITE, BLACK, RED, BLUE = "#ffffff", "#1b1b1f", "#e5383b", "#2f80ed"


async def drag_finger(drawer, start, end):
    devtools = await drawer.page.context.new_cdp_session(drawer.page)
    points = [await on_screen(drawer, *point) for point in (start, end)]
    for kind, touches in (("touchStart", points[:1]), ("touchMove", points[1:]), ("touchEnd", [])):
        await devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})


async def drag_pen(drawer, start, end):
    devtools = await drawer.page.context.new_cdp_session(drawer.page)
    for kind, point in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
        event = {"type": kind, "pointerType": "pen", "button": "left", **await on_screen(drawer, *point)}
        await devtools.send("Input.dispatchMouseEvent", event)


async def test_a_whole_game_from_the_lobby_to_the_podium(visit):
    ana = await visit("Ana")
    await open_sketchrace(ana)
    await ana.sees("It takes two to start")
    guest = await invite(visit, ana, MARKUP, phone=True)
    await ana.page.get_by_role("radio", name="1", exact=True).click()
    await ana.page.get_by_role("radio", name="15 s").click()
    await ana.page.get_by_role("radio", name="90 s").click()
    await expect(guest.page.get_by_role("radio", name="90 s")).to_be_checked()
    await expect(guest.page.get_by_role("radio", name="60 s")).to_be_disabled()
    await ana.check_layout("sketchrace-lobby")
    await ana.click("Start the game")
    await guest.sees("Ana is picking a word")
    await ana.check_layout("sketchrace-picking")
    word = await pick_word(ana)
    await expect(ana.page.locator("canvas")).to_be_focused()

    await ana.page.get_by_role("radio", name="Red").check()
    await drag(ana, (100, 100), (300, 100))
    await ana.page.get_by_role("radio", name="Blue").check()
    await ana.page.get_by_role("radio", name="Huge").check()
    await drag_pen(ana, (100, 300), (300, 300))
    await ana.page.locator("canvas").focus()
    for key in ("Space", *["ArrowDown"] * 6, "Space"):
        await ana.page.keyboard.press(key)
    await eventually(pixel(guest, 300, 370), BLUE)
    expected = {(200, 100): RED, (200, 115): WHITE, (200, 315): BLUE, (200, 200): WHITE}
    assert {point: await pixel(guest, *point)() for point in expected} == expected
    await expect(guest.page.locator(".letters span:not(.gap)")).to_have_text(
        [""] * len(word.replace(" ", ""))
    )

    await say(guest, "<script>x()</script>")
    await expect(ana.page.get_by_role("log")).to_contain_text(f"{MARKUP} <script>x()</script>")
    await expect(ana.page.locator("main img, main script")).to_have_count(0)
    await ana.check_layout("sketchrace-drawing")
    await guest.check_layout("sketchrace-guessing")
    for player, screen in ((ana, "sketchrace-drawing"), (guest, "sketchrace-guessing")):
        control = ana.button("Clear the canvas") if player is ana else guest.button("Send")
        await check_playable(player, screen, player.page.locator("canvas"), control)
    await guest.page.reload()
    await eventually(pixel(guest, 200, 100), RED)
    await guest.sees("<script>x()</script>")
    await ana.click("Clear the canvas")
    await eventually(pixel(guest, 200, 100), WHITE)
    await drag(ana, (500, 100), (700, 100))
    await eventually(pixel(guest, 600, 100), BLUE)
    await say(guest, f" {word.upper()} ")
    await ana.sees(f"{MARKUP} guessed the word!")

    word = await pick_word(guest)
    await drag_finger(guest, (400, 100), (400, 500))
    await eventually(pixel(ana, 400, 300), BLACK)
    assert await pixel(ana, 600, 100)() == WHITE
    await say(ana, word)
    await guest.sees("Final scores")
    await expect(guest.page.locator(".podium li")).to_contain_text([re.compile(r"[23]\d points")] * 2)
    await ana.check_layout("sketchrace-podium")
    await check_playable(ana, "sketchrace-podium", ana.button("Play again"))

    room_tab = await guest.follow_to_new_tab("Replay")
    await expect(guest.page.locator(".words li").last).to_contain_text(f"{word}{MARKUP}, in round 1")
    await guest.check_layout("sketchrace-replay")
    await expect(ana.button("Play again")).to_be_visible()
    await room_tab.get_by_role("link", name="Leave").click()
    await ana.sees("It takes two to start")
    await expect(ana.page.locator(".podium .name")).to_have_count(2)
    await guest.page.goto(ana.page.url)
    await guest.click("Join")
    await ana.click("Play again")
    await guest.sees("Ana is picking a word")


async def test_a_spanish_guesser_gets_the_hint_and_the_notices_in_spanish(visit, clients, site):
    owner = await clients.stock(site)
    owner.emit("join", {"roomId": "la sala/ñ", "name": "Ana"})
    owner.emit("settings", {"guessSeconds": 5})
    await owner.until("settings")
    beto = await visit("Beto", f"{site}/#/sketchrace/La Sala%2Fñ", locale="es")
    await beto.click("Entrar")
    await beto.sees("Ana empezará la partida.")
    # The hint is on show for only two seconds, so the page keeps each state of the word.
    shown = await beto.page.locator(".word").evaluate_handle(
        """(word) => {
            const texts = [];
            new MutationObserver(() => texts.push(word.textContent)).observe(word, { childList: true });
            return texts;
        }"""
    )
    owner.emit("start-game")
    owner.emit("word-selected", {"word": "oso polar"})
    await expect(beto.page.get_by_role("log").locator("p")).to_contain_text(
        [
            "Ronda 1 de 3: Ana está eligiendo palabra",
            "Ana ya eligió. ¡A adivinar!",
            "¡Se acabó el tiempo! La palabra era: oso polar",
            "Ronda 1 de 3: Beto está eligiendo palabra",
        ]
    )
    mask, hint, answer, *_ = filter(None, await shown.json_value())
    assert answer == "La palabra eraoso polar"
    assert mask == "8 letras"
    assert re.fullmatch("Aquí va una pista[osplar]{2}", hint)


async def test_the_chat_follows_after_my_turn_and_the_owner_stops_the_game(visit, clients, site):
    ana = await visit("Ana")
    await open_sketchrace(ana)
    beto = await clients.stock(site)
    beto.emit("join", {"roomId": (await ana.invite_link()).rpartition("/")[2], "name": "Beto"})
    await ana.page.get_by_role("radio", name="30 s").first.click()
    await ana.click("Start the game")
    await ana.sees("Pick a word to draw")
    choices = ana.page.get_by_role("group", name="Pick a word to draw").get_by_role("button")
    await check_playable(ana, "sketchrace-picking", choices.first, choices.last)
    word = await pick_word(ana)
    for number in range(30):
        beto.emit("message", {"message": f"line {number}"})
    beto.emit("message", {"message": word})
    await ana.sees("Beto is picking a word")
    beto.emit("message", {"message": "the latest line"})
    await expect(ana.text("the latest line")).to_be_in_viewport()

    await ana.click("Stop the game")
    await ana.confirm("Stop the game")
    await ana.sees("The host stopped the game.")
    await expect(ana.page.locator(".podium .name")).to_have_count(2)
    await beto.until("game-ended")


async def test_a_mistyped_code_opens_no_room_even_if_it_cannot_be_looked_up(visit, site):
    ana = await visit("Ana", f"{site}/#/sketchrace")
    await ana.page.route("**/api/lookup*", lambda route: route.fulfill(status=404, json={}))
    await ana.page.get_by_label("Room code or invite link").fill("typo42")
    await ana.click("Join")
    await ana.sees("Room not found")
    ana.ignore_errors("api/lookup")
