"""Nicknames and ranks, and signing in with a token under a sub-path."""

import asyncio
import time
from contextlib import suppress
from secrets import token_hex

import aiohttp
import jwt
import pytest
from playwright.async_api import expect

from salas_cli.launcher import Process, free_port
from tests.deploy.edge import haproxy
from tests.support.observe import eventually
from tests.web.steps import HOST_SECRET, guess, hide, start_pica
from tests.web.test_resilience import BLOCK_STORAGE

SECRET = token_hex(32)
STORED = "JSON.stringify([{...localStorage}, {...sessionStorage}])"

SUB_PATH = """
defaults
    mode http
    timeout connect 5s
    timeout client 60s
    timeout server 60s
listen site
    bind 127.0.0.1:{port}
    http-request deny unless {{ path_beg /play/salas/ }}
    http-request replace-path /play/salas(.*) \\1
    server gateway 127.0.0.1:{gateway}
"""


@pytest.fixture(scope="module")
async def with_tokens(deploy_for_module):
    return (await deploy_for_module(jwt_key=SECRET, jwt_name_claim="name", rate_limits="off")).gateways[0]


def token(name, seconds=600, secret=SECRET):
    return jwt.encode({"sub": name.lower(), "name": name, "exp": time.time() + seconds}, secret)


async def play_and_take_notes(user):
    """Returns the room's code."""
    await user.click("Easy")
    await hide(user, HOST_SECRET)
    await user.click("8: undecided")
    return user.page.url.rpartition("/")[2]


async def is_named(page, name):
    await expect(page.get_by_label("Your nickname")).to_have_value(name)


async def test_a_misleading_nickname_is_refused_and_a_new_one_reaches_history(visit):
    ana = await visit("Ana")
    for name, why in (("\u200b\u3164", "needs something that can be seen"), ("Bot · Hard", "pass for a bot")):
        await ana.rename(name)
        await ana.sees(why)
        await expect(ana.page.get_by_label("Your nickname")).to_have_value("Ana")

    beto = await start_pica(visit, ana, "Beto")
    await guess(ana, "1890")
    await guess(beto, HOST_SECRET)
    await ana.sees("Beto won")
    await ana.link("Leave").click()
    rank = ana.region("Leaderboard").get_by_role("listitem").filter(has_text="(you)")
    await expect(rank).to_contain_text("Ana(you)0 won of 1")
    await ana.rename("Anita")
    await expect(rank).to_contain_text("Anita(you)")
    await ana.check_layout("home-ranked")
    await beto.link("Leave").click()
    await expect(beto.region("My matches")).to_contain_text("WonAnita")


async def test_a_new_nickname_reaches_the_browsers_other_tabs(visit, site):
    ana = await visit("Ana")
    first = await ana.open_tab(site)
    await ana.rename("Anita")
    await expect(first.get_by_label("Your nickname")).to_have_value("Anita")
    await first.get_by_role("button", name="Easy").click()
    await expect(first.locator("main .name").first).to_have_text("Anita")

    await ana.rename("Anabel")
    await first.get_by_role("link", name="Leave").click()
    await expect(first.get_by_label("Your nickname")).to_have_value("Anabel")
    await first.get_by_role("button", name="Easy").click()
    await expect(first.locator("main .name").first).to_have_text("Anabel")


async def test_a_leaderboard_that_comes_before_the_connection_still_marks_me(visit):
    ana, is_shown = await visit(), asyncio.Event()
    user = await ana.page.evaluate("import('/js/connection.js').then(({ user }) => user())")
    leader = {"rank": 1, "user": user, "name": "Ana", "rating": 1000, "played": 1, "won": 1}

    async def connect_later(socket):
        await is_shown.wait()
        socket.connect_to_server()

    await ana.page.route("**/api/leaderboard?*", lambda route: route.fulfill(json={"items": [leader]}))
    await ana.page.route_web_socket(lambda _: True, connect_later)
    await ana.page.reload()
    await expect(ana.region("Leaderboard")).to_contain_text("Ana1 won of 1")
    is_shown.set()
    await expect(ana.region("Leaderboard")).to_contain_text("Ana(you)1 won of 1")


async def test_a_token_in_the_wrong_place_is_sent_in_no_address(visit, site):
    token, requested = jwt.encode({"sub": "ana"}, token_hex(32)), []
    ana = await visit()
    ana.page.on("request", lambda sent: requested.append(sent.url))
    for pasted in (token, f"{site}/#token={token}", f"{site}/#/pica/ABC234#token={token}"):
        await ana.page.get_by_label("Room code or invite link").fill(pasted)
        await ana.click("Join")
        await ana.sees("No room has this code")
    for separator in "#&?":
        await ana.page.goto(f"{site}/#/pica/ABC234{separator}token={token}")
        await ana.sees("There is no such room")
        await expect(ana.page).to_have_url(f"{site}/#/pica/ABC234")
        await ana.link("Back to the games").click()
    assert any("lookup?code=ABC234" in url for url in requested)
    assert [url for url in requested if token in url] == []


@pytest.mark.firefox
async def test_signing_in_by_a_link_or_by_hand_under_a_sub_path(visit, with_tokens, launcher, http):
    folder, port = launcher.new_folder("proxy"), free_port()
    (folder / "haproxy.cfg").write_text(SUB_PATH.format(port=port, gateway=with_tokens.port))
    proxy = launcher.spawn(Process("proxy", [haproxy(), "-db", "-f", folder / "haproxy.cfg"], folder))
    site = f"http://127.0.0.1:{port}/play/salas/"
    await eventually(lambda: answers(http, site))

    ana = await visit(url=f"{site}#token={token('Ana')}")
    await expect(ana.page.get_by_label("Your nickname")).to_have_value("Ana")
    await ana.click("Create a room")
    link = await ana.invite_link()
    assert link.startswith(f"{site}#/pica/") and ana.page.url == link

    beto = await visit(url=link)
    for pasted, problem in (("hunter2", "That is not a token"), (token("Beto", -600), "has expired")):
        await beto.page.get_by_label("Access token").fill(pasted)
        await beto.confirm("Sign in")
        await beto.sees(problem)
    await beto.check_layout("sign-in")
    await beto.page.get_by_label("Access token").fill(f' "Bearer {token("Beto")}" ')
    await beto.confirm("Sign in")
    await beto.click("Join")
    await hide(ana, HOST_SECRET)
    await ana.sees("Beto is choosing a number")

    await beto.link("Leave").click()
    await beto.click("Sign out")
    await expect(beto.page.get_by_role("dialog", name="Sign in")).to_be_visible()
    await expect(beto.page.locator("[autocomplete=nickname]")).not_to_have_value("Beto")
    # The invitation was looked up with the expired token.
    beto.ignore_errors("401 (Unauthorized)")
    for user in (ana, beto):
        await user.page.close()
    beto.ignore_errors("status of 401")  # The page looked the room up with his expired token.
    await proxy.kill()


async def test_a_link_changes_the_account_only_if_the_player_agrees(visit, with_tokens):
    site, own, other = with_tokens.url, token("Cai"), token("Dora")
    cai = await visit(url=f"{site}/#token={own}")
    code = await play_and_take_notes(cai)
    room = cai.page.url

    for before in (room, "about:blank"):
        await cai.page.goto(before)
        await cai.page.goto(f"{site}/#token={other}")
        await cai.sees("Switch accounts?")
        await cai.confirm("Keep playing")
        await expect(cai.button("8: ruled out")).to_be_visible()
        await expect(cai.page).to_have_url(room)
        assert other not in await cai.page.evaluate(STORED)

    await cai.page.goto(f"{site}/#token={other}")
    await cai.confirm("Switch accounts")
    await is_named(cai.page, "Dora")
    stored = await cai.page.evaluate(STORED)
    assert [left for left in (own, code, "marks", "pid", "unfinished", "Cai") if left in stored] == []


async def test_a_link_renews_a_token_unasked_unless_the_server_refuses_it(visit, with_tokens):
    site, renewed = with_tokens.url, token("Eva", 900)
    eva = await visit(url=f"{site}/#token={token('Eva')}")
    await play_and_take_notes(eva)
    room = eva.page.url
    for offered in (renewed, token("Eva", -600), token("Eva", secret=token_hex(32))):
        await eva.page.goto(f"{site}/#token={offered}")
        await expect(eva.page).to_have_url(room)
        await eva.page.evaluate("import('/js/connection.js').then(({ client }) => client.rooms())")
        assert renewed in await eva.page.evaluate(STORED)
    await expect(eva.button("8: ruled out")).to_be_visible()
    await guess(eva, "1890")


async def test_signing_out_leaves_nothing_in_any_tab(visit, with_tokens):
    fay = await visit(url=f"{with_tokens.url}/#token={token('Fay')}")
    code = await play_and_take_notes(fay)
    playing = await fay.open_tab(with_tokens.url)
    await fay.click("Sign out")
    for page in (fay.page, playing):
        await expect(page.get_by_role("dialog", name="Sign in")).to_be_visible()
        stored = page.url + await page.evaluate(STORED)
        assert [left for left in ("eyJ", code, "marks", "pid", "unfinished", "Fay") if left in stored] == []


async def test_signing_in_works_with_storage_blocked(visit, with_tokens):
    gus = await visit(url=with_tokens.url, prepare=lambda page: page.add_init_script(BLOCK_STORAGE))
    await gus.page.get_by_label("Access token").fill(token("Gus"))
    await gus.confirm("Sign in")
    await is_named(gus.page, "Gus")
    assert "token" not in gus.page.url


async def answers(http, url):
    with suppress(aiohttp.ClientConnectionError):
        async with http.get(url) as response:
            return response.ok
    return False
