"""Steps through the page that several tests take."""

from playwright.async_api import expect

HOST_SECRET, GUEST_SECRET = "0123", "4567"


async def invite(visit, host, name, **options):
    """A friend opens the host's link, and joins."""
    friend = await visit(name, await host.invite_link(), **options)
    await friend.page.locator("button.primary").click()
    return friend


async def type_number(player, digits):
    await player.page.keyboard.type(digits)
    await player.page.keyboard.press("Enter")


async def hide(player, secret):
    await player.sees("Choose your secret number")
    await type_number(player, secret)


def guesses(player, board="Your guesses"):
    return player.region(board).get_by_role("listitem")


async def guess(player, digits):
    await player.sees("Your turn")
    await type_number(player, digits)
    await expect(guesses(player).last).to_contain_text(digits)


async def start_pica(visit, host, name, **options):
    await host.click("Create a room")
    guest = await invite(visit, host, name, **options)
    await hide(host, HOST_SECRET)
    await hide(guest, GUEST_SECRET)
    return guest


async def open_sketchrace(owner):
    await owner.link("SketchRace").click()
    await expect(owner.page).to_have_title("SketchRace · Salas")
    await owner.click("Create a room")


async def pick_word(drawer):
    choice = drawer.page.get_by_role("group", name="Pick a word to draw").get_by_role("button").first
    word = await choice.inner_text()
    await choice.click()
    await drawer.sees("Draw this")
    return word


async def on_screen(player, x, y):
    """Where a point of the 800 by 600 canvas is in the window."""
    canvas = player.page.locator("canvas")
    await canvas.scroll_into_view_if_needed()
    box = await canvas.bounding_box()
    return {"x": box["x"] + box["width"] * x / 800, "y": box["y"] + box["height"] * y / 600}


async def drag(drawer, start, end):
    mouse = drawer.page.mouse
    await mouse.move(**await on_screen(drawer, *start))
    await mouse.down()
    await mouse.move(**await on_screen(drawer, *end), steps=5)
    await mouse.up()


def pixel(player, x, y):
    """A probe for the colour at a point of the canvas."""
    script = """(canvas, [x, y]) => {
        const scale = canvas.width / 800;
        const [r, g, b] = canvas.getContext("2d").getImageData(x * scale, y * scale, 1, 1).data;
        return "#" + [r, g, b].map((part) => part.toString(16).padStart(2, "0")).join("");
    }"""
    return lambda: player.page.locator("canvas").evaluate(script, [x, y])


async def say(player, message):
    box = player.page.locator(".composer input")
    await box.fill(message)
    await box.press("Enter")
