"""Real Chromium. Any test fails if one of its pages logs an error or asks another host for anything."""

import pytest
from playwright.async_api import async_playwright, expect

from salas_cli.launcher import Deployment, find_program
from tests.support.inbox import PATIENCE
from tests.web.browser_user import DESKTOP, PHONE, BrowserUser

# Headless or not, each window would load its address bar's popups, which cost more CPU than our page.
FLAGS = ["--disable-gpu", "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup"]

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="package")
async def browser():
    chromium = find_program("chromium", "chromium-browser", "google-chrome", package="chromium")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="package")
async def site(launcher):
    """`salas up`, with a lobby and a history that only these tests write to."""
    deployment = Deployment(launcher, bot_offer_seconds=1, drain_seconds=0)
    yield (await deployment.add("up")).url
    await deployment.kill()


@pytest.fixture
async def visit(browser, site, deploy):
    """Opens an address in a browser of its own, and types a nickname if given one.

    It asks for `deploy` so that the pages close before a test's own servers are killed.
    """
    users = []

    async def visit(name=None, url=site, *, phone=False, locale="en-US"):
        context = await browser.new_context(
            viewport=PHONE if phone else DESKTOP,
            has_touch=phone,
            locale=locale,
            reduced_motion="reduce",
            permissions=["clipboard-read", "clipboard-write"],
        )
        context.set_default_timeout(PATIENCE * 1000)
        user = BrowserUser(await context.new_page(), url)
        users.append(user)
        await user.page.goto(url)
        if name:
            await user.rename(name)
        return user

    yield visit
    problems = [problem for user in users for problem in user.problems]
    for user in users:
        await user.page.context.close()
    assert problems == []
