"""A person at the page, who finds things by their labels, as a screen reader would."""

import os
from pathlib import Path

from playwright.async_api import expect
from yarl import URL

PHONE = {"width": 375, "height": 667}
NARROW = {"width": 320, "height": 568}
SIDEWAYS = {"width": 667, "height": 375}
DESKTOP = {"width": 1200, "height": 760}
MARKUP = "<img src=x>&lt;<b>"
NO_GATEWAY = ("WebSocket connection to", "ERR_CONNECTION", "ERR_EMPTY_RESPONSE", "/socket.io/?")
AXE = Path(__file__).parents[1] / "support/node_modules/axe-core/axe.min.js"

SCAN = """async (options) => {
    const { violations } = await axe.run({ ...options, preload: false, resultTypes: ["violations"] });
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => [id, node.html, node.failureSummary]));
}"""


class BrowserUser:
    def __init__(self, page, url):
        self.context, self._home = page.context, url
        self.problems = []
        self._attach(page)

    def _attach(self, page):
        self.page = page
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("console", self._check_console)
        page.on("request", lambda sent: self._check_origin(sent.url, self._home))

    async def open_tab(self, url):
        """Go on in a new tab of the same browser. Returns the old one."""
        old = self.page
        self._attach(await self.context.new_page())
        await self.page.goto(url)
        return old

    async def follow_to_new_tab(self, link):
        """Go on in the tab that a link opens. Returns the old one."""
        old = self.page
        async with self.context.expect_page() as opened:
            await self.link(link).click()
        self._attach(await opened.value)
        return old

    def _check_console(self, line):
        if line.type == "error":
            self.problems.append(f"{line.text} ({line.location['url']})")

    def _check_origin(self, requested, home):
        if URL(requested).origin() != URL(home).origin():
            self.problems.append(f"requested {requested}")

    def ignore_errors(self, *fragments):
        """Chromium itself logs each request that fails, even when the test meant it to."""
        self.problems[:] = [line for line in self.problems if not any(part in line for part in fragments)]

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name)

    def region(self, name):
        return self.page.get_by_role("region", name=name)

    def text(self, text):
        return self.page.locator("body > :not(#announcer)").get_by_text(text).filter(visible=True)

    async def click(self, name):
        await self.button(name).click()

    async def confirm(self, action):
        await self.page.get_by_role("dialog").get_by_role("button", name=action).click()

    async def sees(self, text):
        await expect(self.text(text).first).to_be_visible()

    async def rename(self, name):
        field = self.page.locator("[autocomplete=nickname]")
        await field.fill(name)
        # Firefox reports a change only after a real key. The page trims the space.
        await field.press("Space")
        await field.blur()

    async def invite_link(self):
        return await self.page.locator(".invite input").input_value()

    async def check_layout(self, screen):
        """Check that nothing sticks out on a small phone, and that axe-core finds no fault.

        With SCREENSHOTS=folder, also take pictures.
        """
        original = self.page.viewport_size
        for size in (SIDEWAYS, NARROW):
            await self.page.set_viewport_size(size)
            if (width := await self.page.evaluate("document.documentElement.scrollWidth")) > size["width"]:
                self.problems.append(f"{screen} is {width} px wide on a screen of {size['width']}")
        await self.page.set_viewport_size(original)
        # Playwright cannot change Firefox's colour scheme, and the markup is the same in both.
        if self.context.browser.browser_type.name == "chromium":
            await self._take_pictures(screen)
            await self._scan(screen)

    async def _scan(self, screen):
        if not await self.page.evaluate("'axe' in window"):
            await self.page.evaluate(f"() => {{ {AXE.read_text()} }}")
        for scheme, options in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
            await self.page.emulate_media(color_scheme=scheme)
            faults = await self.page.evaluate(SCAN, options)
            self.problems += [f"{screen}, {scheme}: {' | '.join(fault)}" for fault in faults]

    async def _take_pictures(self, screen):
        if not (folder := os.environ.get("SCREENSHOTS")):
            return
        original = self.page.viewport_size
        for name, size, scheme in (
            ("narrow", NARROW, "light"),
            ("sideways", SIDEWAYS, "dark"),
            ("desktop", DESKTOP, "light"),
        ):
            await self.page.set_viewport_size(size)
            await self.page.emulate_media(color_scheme=scheme)
            await self.page.screenshot(path=Path(folder, f"{screen}-{name}.png"), full_page=True)
        await self.page.set_viewport_size(original)
