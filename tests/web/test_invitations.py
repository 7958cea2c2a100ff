"""Codes and links as people really pass them on, and what an invitation says of its room."""

from secrets import token_hex

import jwt
import pytest
from playwright.async_api import expect

from tests.support import pica
from tests.web.steps import GUEST_SECRET, HOST_SECRET, guess, hide, start_pica

CODE_FIELD = "Room code or invite link"


async def type_code(user, text):
    await user.page.get_by_label(CODE_FIELD).fill(text)
    await user.click("Join")


@pytest.mark.firefox
async def test_a_code_or_a_link_leads_to_its_room_however_it_comes(visit, clients, site):
    code = await pica.seat(await clients.stock(site), await clients.stock(site))
    link = f"{site}/#/pica/{code}"
    ana = await visit(url=f"{site}/#/battlecards")
    endings = (".", " come and play!", "?utm_source=x", ").")
    pasted = (f"{code[:3].lower()} {code[3:]}", f"Código: {code}", f"Sala {code}", f"¡Ven! «\u200b{code}».")
    for typed in (*pasted, *(f"Look: {link}{ending}" for ending in endings)):
        await type_code(ana, typed)
        await expect(ana.page).to_have_url(link)
        await ana.sees("This room is full")
        await ana.page.go_back()
    for address in (*(link + ending for ending in endings), f"{site}/#/sketchrace/{code}"):
        await ana.page.goto(address)
        await ana.sees("This room is full")
        await ana.link("Back to the games").click()
        await ana.sees("Pick a game")

    owner = await clients.stock(site)
    owner.emit("join", {"roomId": f"{code}10", "name": "Beto"})
    await owner.until("user-list")
    await type_code(ana, f"{code}IO")
    await ana.sees("Beto will start the game")


async def test_an_invitation_says_that_its_room_is_full_over_or_gone(visit, clients, site):
    host, guest = await clients.stock(site), await clients.stock(site)
    code = await pica.create(host)
    ana = await visit(url=f"{site}/#/pica/{code}")
    await expect(ana.button("Join")).to_be_visible()
    guest.emit("unirseSala", code)
    await pica.expect_seated(host, guest, code)
    await ana.click("Join")
    await ana.sees("This room is full, and its match has begun.")
    await expect(ana.button("Join")).to_have_count(0)
    await expect(ana.button("Watch")).to_be_visible()
    await ana.check_layout("invitation-full")

    await pica.begin(host, guest)
    await pica.finish(host, guest)
    await ana.page.reload()
    await ana.sees("This room's match is over.")
    await ana.click("See the result")
    await ana.sees("Cracked in")

    await ana.page.goto(f"{site}/#/sketchrace/mistyped")
    await ana.sees("There is no such room")
    await ana.link("New game").click()
    await type_code(ana, "mistyped")
    await ana.sees("No room has this code")
    await ana.check_layout("home-wrong-code")


async def test_without_the_api_a_code_is_still_found_after_its_label(visit, clients, deploy):
    (url,) = (await deploy(disable="api")).urls
    code = await pica.create(await clients.stock(url))
    ana = await visit(url=f"{url}/#/pica")
    await type_code(ana, f"Código: {code}.")
    await ana.sees("Choose your secret number")


async def test_where_tokens_are_required_the_page_finds_rooms_and_its_own_matches(visit, clients, deploy):
    secret = token_hex(32)
    (url,) = (await deploy(jwt_key=secret)).urls
    tokens = [jwt.encode({"sub": name}, secret) for name in ("ana", "beto", "cai")]
    ana, beto, cai = [await clients.stock(url, auth={"token": each, "name": "Rival"}) for each in tokens]
    for player in (ana, beto, cai):
        await player.expect("salas:hello")
    await pica.start(ana, beto)
    await pica.finish(ana, beto)
    await ana.disconnect()
    code = await pica.create(cai, publica=True)

    page = await visit(url=f"{url}/#/battlecards")
    await page.page.get_by_label("Access token").fill(tokens[0])
    await page.confirm("Sign in")
    await page.page.goto(f"{url}/#/pica")
    for title in ("Open rooms", "My matches"):
        await expect(page.region(title)).to_contain_text("Rival")
    # Only the server can tell which game this code is of.
    await page.page.goto(f"{url}/#/battlecards")
    await type_code(page, f"Sala {code}")
    await page.sees("Choose your secret number")


async def test_a_recent_opponent_is_challenged(visit):
    ana = await visit("Ana")
    beto = await start_pica(visit, ana, "Beto", phone=True)
    await guess(ana, GUEST_SECRET)
    for player in (ana, beto):
        await expect(player.button("Rematch")).to_be_visible()
    for player in (ana, beto):
        await player.link("Leave").click()
    await beto.click("Challenge Ana")
    await beto.sees("Waiting for Ana")
    await beto.check_layout("challenge-waiting")
    await ana.click("Decline")
    await beto.sees("The invitation was declined")
    await ana.click("Challenge Beto")
    await beto.sees("Ana challenges you to Pica y Fija")
    await beto.page.reload()
    await beto.sees("Ana challenges you to Pica y Fija")
    await beto.check_layout("challenged")
    await beto.click("Accept")
    await hide(ana, HOST_SECRET)
    await hide(beto, GUEST_SECRET)
    await ana.sees("Your turn")
