"""A screen says what the server knows."""

import re
from secrets import token_hex

from playwright.async_api import expect

from tests.deploy.tools import salas
from tests.support import pica
from tests.support.observe import eventually
from tests.web.browser_user import NARROW
from tests.web.steps import (
    GUEST_SECRET,
    HOST_SECRET,
    guess,
    invite,
    open_sketchrace,
    pick_word,
    say,
    start_pica,
)

AS_A_PLAYER = {"Authorization": f"Bearer {token_hex(16)}"}
KEEP_BANNERS = """() => {
    const banner = document.querySelector("#banner");
    window.banners = [];
    const everything = { childList: true, characterData: true, subtree: true };
    new MutationObserver(() => banners.push(banner.textContent)).observe(banner, everything);
}"""


async def test_whoever_stays_is_told_when_waiting_wins_and_loses_nothing_by_leaving(visit):
    ana = await visit("Ana")
    beto = await start_pica(visit, ana, "Beto")
    await ana.sees("Your turn")
    await beto.page.close()
    await ana.sees(re.compile(r"If you wait, you win in [12]:\d\d"))
    await ana.check_layout("opponent-away")
    await ana.sees(re.compile(r"you win in 1:(5[0-3]|[0-4]\d)"))
    await ana.link("Leave").click()
    await ana.sees("the game will end with no result")
    await ana.confirm("Leave")
    await expect(ana.region("My matches")).to_contain_text("No result")


async def test_a_result_closes_the_resign_dialog_and_a_replay_keeps_the_rematch(visit):
    ana = await visit("Ana")
    beto = await start_pica(visit, ana, "Beto")
    await beto.click("Resign")
    await expect(beto.page.get_by_role("dialog")).to_be_visible()
    await guess(ana, GUEST_SECRET)
    await expect(beto.page.get_by_role("dialog")).to_have_count(0)

    room_tab = await beto.follow_to_new_tab("Replay")
    await beto.sees("Move 0 of 1")
    await ana.click("Rematch")
    await expect(room_tab.get_by_text("Ana wants a rematch")).to_be_visible()
    await room_tab.close()
    await ana.sees("Beto is away")
    await expect(ana.text("Waiting for an answer")).to_have_count(0)
    await expect(ana.button("Rematch")).to_have_count(0)


async def test_no_rematch_starts_during_maintenance(deploy, servers, visit, clients):
    deployment = await deploy(servers, rate_limits="off")
    ana = await visit("Ana", deployment.urls[0])
    beto = await start_pica(visit, ana, "Beto")
    await guess(ana, GUEST_SECRET)
    await salas("admin", "maintenance", "on", **deployment.settings)

    async def answer_to_create():
        newcomer = await clients.on(deployment).ws()
        newcomer.emit("crearSala", {})
        return (await newcomer.next()).name

    await eventually(answer_to_create, "error")
    await ana.click("Rematch")
    await ana.sees("No new matches during maintenance")
    await expect(beto.text("Ana wants a rematch")).to_have_count(0)


async def test_a_banned_player_is_told_so_and_nothing_else(deploy, visit, http):
    key = token_hex(32)
    [url] = (await deploy(server_key=key)).urls
    ana = await visit("Ana", url)
    await ana.click("Create a room")
    await ana.sees("Waiting for an opponent")
    await ana.page.evaluate(KEEP_BANNERS)
    user = await ana.page.evaluate("import('/js/connection.js').then(({ user }) => user())")
    assert (await http.put(f"{url}/server/users/{user}/ban", headers={"Authorization": f"Bearer {key}"})).ok
    await expect(ana.page.locator("#banner")).to_contain_text("You are banned")
    assert all("You are banned" in text for text in await ana.page.evaluate("banners") if text)
    await ana.page.close()
    ana.ignore_errors("401")  # The home page asks for the lobby.


async def test_a_link_opens_its_own_room_in_a_tab_that_was_in_another(visit):
    ana, beto = await visit("Ana"), await visit("Beto")
    for host in (ana, beto):
        await host.click("Create a room")
        await host.sees("Waiting for an opponent")
    await beto.page.goto("about:blank")
    await beto.page.goto(link := await ana.invite_link())
    await beto.sees("You are invited to")
    assert beto.page.url == link
    await beto.click("Join")
    await ana.sees("Choose your secret number")


async def test_a_host_whose_room_has_expired_is_not_invited_to_it(deploy, visit, http):
    [url] = (await deploy(game_settings="pica.resume_seconds=1", away_seconds=1)).urls
    ana = await visit("Ana", url)
    await ana.click("Create a room")
    await ana.sees("Waiting for an opponent")
    link = await ana.invite_link()
    await ana.page.close()

    async def rooms():
        async with http.get(f"{url}/api/lookup", params={"code": link[-6:]}, headers=AS_A_PLAYER) as response:
            return (await response.json())["items"]

    await eventually(rooms, [])
    await ana.open_tab(link)
    await ana.sees("You were in this room, but it has closed")
    await expect(ana.text("You are invited")).to_have_count(0)


async def test_nobody_watches_a_room_that_needs_approval(visit):
    ana = await visit("Ana")
    await ana.text("Room options").click()
    await ana.page.get_by_label("I approve who joins").check()
    await ana.click("Create a room")
    await ana.sees("Waiting for an opponent")
    stranger = await visit(url=await ana.invite_link())
    await stranger.click("Watch")
    await stranger.sees("The host does not let you watch this room")


async def test_the_podium_and_the_replay_agree_after_the_leader_has_left(visit):
    ana = await visit("Ana")
    await open_sketchrace(ana)
    beto, carla = [await invite(visit, ana, name) for name in ("Beto", "Carla")]
    await carla.sees("Beto")
    await ana.click("Start the game")
    await say(beto, await pick_word(ana))
    await ana.sees("Beto guessed the word!")
    await beto.link("Leave").click()
    await beto.confirm("Leave")
    await ana.sees("Players · 2")
    await ana.click("Stop the game")
    await ana.confirm("Stop the game")
    await expect(ana.page.locator(".podium .name")).to_have_text(["Ana", "Carla"])
    await ana.follow_to_new_tab("Replay")
    await expect(ana.page.locator(".podium .name")).to_have_text(["Ana", "Carla"])


async def test_the_leaderboard_has_my_row_once_and_keeps_up(deploy, visit, clients):
    [url] = (await deploy(rate_limits="off")).urls
    ana = await visit("Ana", url, prepare=lambda page: page.clock.install())
    beto = await start_pica(visit, ana, "Beto")
    await guess(ana, "1890")
    await guess(beto, HOST_SECRET)
    await ana.sees("Beto won")
    await ana.link("Leave").click()
    board = ana.region("Leaderboard")
    await expect(board.get_by_role("listitem")).to_contain_text(["Beto", "Ana(you)"])
    await expect(board.get_by_text("(you)")).to_have_count(1)

    for _ in range(5):
        winner, loser = [await clients.stock(url, auth={"key": token_hex(16)}) for _ in range(2)]
        for player in (winner, loser):
            await player.expect("salas:hello")
        await pica.start(winner, loser)
        loser.emit("salas:resign")
        await winner.until("salas:result")

    async def after_half_a_minute():
        await ana.page.clock.fast_forward(31_000)
        return await board.get_by_role("list", name="Your rank").count()

    await eventually(after_half_a_minute, 1)
    await expect(board.get_by_text("(you)")).to_have_count(1)
    await expect(board.get_by_text("Your rank")).to_be_visible()
    await ana.check_layout("own-rank")


async def test_with_large_text_a_games_title_stays_on_one_line(visit):
    ana = await visit()
    await ana.page.set_viewport_size(NARROW)
    title = ana.link("SketchRace").locator("strong")
    lines = """(title) => {
        const range = new Range();
        range.selectNodeContents(title);
        return range.getClientRects().length;
    }"""
    for size in ("100%", "150%", "200%"):
        await ana.page.evaluate("(size) => (document.documentElement.style.fontSize = size)", size)
        assert await title.evaluate(lines) == 1
        await expect(title).to_be_visible()
