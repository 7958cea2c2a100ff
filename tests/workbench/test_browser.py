"""The playground and a new project's page, in Chromium. A test fails if one of its pages logs an error."""

import json
import re

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.browsers import launch_chromium
from tests.support.inbox import PATIENCE
from tests.workbench.tools import ROOT, run_pytest, salas

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
MARKUP = "<img src=x><b>"

ECHO = """
from typing import Literal

from msgspec import Struct

import salas

game = salas.Game("echo", Struct)

class Walk(Struct, tag=True):
    steps: int

class Say(Struct, tag=True):
    text: str

class Order(Struct, rename="camel"):
    unit_name: str
    speed: Literal["slow", "fast"]
    to: tuple[int, int]
    plan: list[Walk | Say]
    note: str | None = None
    loud: bool = False

@game.starts(1)
def start(room): ...

@game.on("order")
def order(room, player, order: Order):
    room.ack(order)
"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright:
        yield await launch_chromium(playwright)


@pytest.fixture
async def visit(browser, dev):
    """It asks for `dev` so that the pages close before the server stops. They are tabs of one browser."""
    context, errors = await browser.new_context(viewport={"width": 1300, "height": 800}), []
    context.set_default_timeout(PATIENCE * 1000)
    context.on("weberror", lambda event: errors.append(event.error.stack))
    context.on("console", lambda line: line.type == "error" and errors.append(line.text))

    async def visit(url):
        page = await context.new_page()
        await page.goto(url)
        return page

    yield visit
    await context.close()
    assert errors == []


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


async def click(within, name):
    await within.get_by_role("button", name=name, exact=True).click()


async def shows(within, text):
    await expect(within).to_contain_text(text)


async def bid(seat, coins):
    await seat.get_by_role("spinbutton").fill(str(coins))
    await seat.get_by_role("spinbutton").press("Enter")


async def test_the_tutorial_from_salas_new_to_a_changed_rule(tmp_path, dev, visit):
    new, cd, start = re.search(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)[1].splitlines()
    assert (new.split()[:2], start) == (["salas", "new"], "salas dev")
    assert salas(*new.split()[1:], cwd=tmp_path).returncode == 0
    folder = tmp_path / cd.removeprefix("cd ")
    server = await dev(folder)
    page = await visit(server.playground)
    ana, ben, spectator, state = (region(page, name) for name in ("Ana", "Ben", "Spectator", "True state"))

    await bid(ana, 13)
    await shows(state, "bids: {ana: 13}")
    await shows(ana, "myBid: 13")
    for other in (ben, spectator):
        await expect(other).not_to_contain_text("13")
    await bid(ben, 5)
    await shows(spectator, "revealed {ana: 13, ben: 5}")
    await shows(state, "coins: {ana: 7, ben: 15}")

    removed, added = (re.findall(rf"^\{sign}(.*\n)", diff(), re.MULTILINE) for sign in "-+")
    await server.save(folder / "game.py", "".join(removed), "".join(added))
    await shows(state, "coins: {ana: 7, ben: 20}")
    await shows(ben, "maxBid: 20")

    await click(page, "Skip ahead")
    await shows(state, "round: 3")
    await click(page, "Back")
    await shows(state, "round: 2")
    await click(page, "Save as a test")
    await page.get_by_label("What it shows").fill("only the winner pays")
    await page.get_by_role("button", name="Save", exact=True).dblclick()
    await shows(page.get_by_role("dialog"), "pytest test_only_the_winner_pays.py")
    assert "5 passed" in run_pytest(folder)


def diff():
    return re.search(r"```diff\n(.*?)```", TUTORIAL, re.DOTALL)[1]


async def test_drops_time_bots_and_mistakes(project, dev, visit):
    server = await dev(project)
    page, game = await visit(server.playground), project / "game.py"
    ana, ben, timers, state = (region(page, name) for name in ("Ana", "Ben", "Timers", "True state"))

    await bid(ben, 99)
    await shows(ben, "refused You do not have that many coins")
    await click(ben, "Bot's move")
    await click(ben, "Drop")
    await shows(timers, "ben loses the seat")
    await bid(ana, 0)
    await shows(ben, "away, missed 1")
    await expect(page.get_by_label("Ben's events")).not_to_contain_text("revealed")
    await click(ben, "Return")
    await shows(ben, "revealed {ana: 0")

    await server.save(game, "COINS = 20", "COINS = (20", "last good rules")
    await shows(page.locator(".problems"), "SyntaxError")
    await click(timers, "+10 s")
    await shows(timers, "in 20 s")
    await server.save(game, "COINS = (20", "COINS = 20")
    await expect(page.locator(".problems")).to_be_hidden()

    mistake = f"    raise ValueError({MARKUP!r})\n    room.end_turn("
    await server.save(game, "    room.end_turn(", mistake)
    await shows(page.locator(".problems"), f"ValueError: {MARKUP}")
    await server.save(game, mistake, "    room.end_turn(")

    await page.get_by_role("button", name="Ben connects").click()
    await shows(state, "No room is open")
    await click(ana, "salas:play-bot")
    await click(ana, "Bot's move")
    await page.get_by_label("Let time run").check()
    await shows(state, "round: 2")

    await page.set_viewport_size({"width": 320, "height": 600})
    assert await page.evaluate("document.documentElement.scrollWidth") == 320


async def test_a_form_is_made_from_the_schema_and_text_stays_text(tmp_path, dev, visit):
    (tmp_path / "game.py").write_text(ECHO)
    page = await visit((await dev(tmp_path)).playground)
    ana, events = region(page, "Ana"), page.get_by_label("Ana's events")
    await shows(region(page, "Spectator"), "Nobody is watching")

    await ana.locator("summary").click()
    await ana.get_by_label("unitName").fill(MARKUP)
    await ana.get_by_label("speed").select_option("slow")
    await ana.get_by_label("to 1").fill("3")
    await ana.get_by_label("to 2").fill("4")
    for _ in range(2):
        await click(ana, "Add to plan")
    await ana.get_by_label("Kind of plan 2").select_option("Say")
    await ana.get_by_label("steps").fill("2")
    await ana.get_by_label("text", exact=True).fill("hi")
    await click(ana, "order")
    plan = '[{type: "Walk", steps: 2}, {type: "Say", text: "hi"}]'
    await shows(
        events, f'{{unitName: "{MARKUP}", speed: "slow", to: [3, 4], plan: {plan}, note: null, loud: false}}'
    )
    assert await page.locator("main img").count() == 0

    await click(ana, "JSON")
    raw = ana.get_by_label("order as JSON")
    assert json.loads(await raw.input_value())["to"] == [3, 4]
    await raw.fill("{")
    await raw.press("Enter")
    await shows(ana, "That is not JSON")
    await raw.fill("{}")
    await raw.press("Enter")
    await shows(events, "missing required field `unitName`")


async def test_two_tabs_play_on_the_projects_page_through_a_save_and_a_reload(project, dev, visit):
    server = await dev(project, "--game-settings", "bids.seconds=600")
    host, guest = await visit(server.url), await visit(server.url)
    await click(host, "Invite a friend")
    await shows(host.locator("h2"), "the code")
    await guest.get_by_label("Room code").fill((await host.locator("h2").inner_text()).split()[-1].lower())
    await click(guest, "Join")
    await bid(host, 21)
    await shows(host.get_by_role("alert"), "You do not have that many coins")
    await bid(host, 13)
    await expect(host.locator("#bid")).to_be_hidden()
    await shows(host.locator("#outcome"), "You bid 13. Waiting for your rival")

    await server.save(project / "game.py", "ROUNDS = 3", "ROUNDS = 1")
    await guest.reload()
    await bid(guest, 5)
    await shows(host.locator("#log"), "You bid 13. Your rival bid 5.")
    await guest.reload()
    await shows(guest.locator("#log"), "Your rival bid 13. You bid 5.")
    await shows(guest.locator("#outcome"), "Your rival won.")

    await click(host, "Leave")
    await click(host, "Play the bot")
    await bid(host, 0)
    await shows(host.locator("#log"), "Bot bid")


async def test_on_the_projects_page_a_double_click_bids_once_and_a_copied_tab_is_told(project, dev, visit):
    server = await dev(project, "--game-settings", "bids.seconds=600")
    host, guest = await visit(server.url), await visit(server.url)
    await click(host, "Invite a friend")
    await shows(host.locator("h2"), "the code")
    await guest.get_by_label("Room code").fill((await host.locator("h2").inner_text()).split()[-1])
    await click(guest, "Join")
    await bid(host, 2)
    await guest.get_by_role("spinbutton").fill("3")
    await click(guest, "Bid")
    await shows(guest.locator("h2"), "Round 2")
    await click(guest, "Bid")
    await bid(guest, 4)
    await shows(guest.locator("#outcome"), "You bid 4.")

    # A tab that a script opens has a copy of the session's storage, as a duplicated one does.
    async with guest.context.expect_page() as opened:
        await guest.evaluate("void open(location.href)")
    await shows((await opened.value).locator("#outcome"), "You bid 4.")
    await expect(guest.get_by_text("for a second player, open a new tab")).to_be_visible()
    await click(guest, "Play here")
    await click(guest, "Leave")
    await shows(host.locator("#outcome"), "Your rival left. You won.")


async def test_the_bot_plays_a_seat_and_then_the_match_and_typing_a_name_asks_nothing(project, dev, visit):
    page = await visit((await dev(project)).playground)
    ana, ben, state = (region(page, name) for name in ("Ana", "Ben", "True state"))
    await ben.get_by_label("Bot plays").click()
    await bid(ana, 1)
    await shows(state, "round: 2")
    await click(page, "Bot plays it out")
    await shows(state, "Results")

    await click(page, "Save as a test")
    await shows(page.get_by_role("dialog"), "def test_match")
    requests = []
    page.on("request", lambda request: requests.append(request))
    await page.get_by_label("What it shows").press_sequentially("a whole match")
    await click(page, "Save")
    await shows(page.get_by_role("dialog"), "pytest test_a_whole_match.py")
    assert len(requests) == 1
