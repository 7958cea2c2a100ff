"""SketchRace with the stock client. Its rules one by one are in tests/games."""

import pytest

from tests.support.sketchrace import NOTICE, draw, expect_drawing, gather, join, pick, say, stroke
from tests.support.stock import POLLING, WEBSOCKET


async def solve(word, drawer, *guessers):
    """A turn in which all guess at once: 20 points for each of two guessers, and 20 for the drawer."""
    await pick(drawer, word, *guessers)
    for guesser in guessers:
        say(guesser, f" {word.upper()} ")


def before(client, text):
    """All that a client received before the notice that contains `text`."""
    return str(client.history).partition(text)[0]


@pytest.mark.long
async def test_three_rounds_with_a_hint_a_timeout_a_late_joiner_and_a_drawer_who_leaves(clients, cluster):
    """At the real pace, where a guess has over two seconds to arrive before it is worth a point less."""
    players = clients.on(cluster)
    ana, ben, cai, dee = [await players.stock(auth={"recovery": True}) for _ in range(4)]
    room = await gather(Ana=ana, Ben=ben, Cai=cai)
    ana.emit("start-game", room)
    await cai.expect_bare("game started")
    await cai.expect("message", NOTICE)
    await cai.expect("drawer-selected", {"drawerId": ana.id, "name": "Ana"})
    await solve("zeppelin", ana, ben, cai)
    await cai.until("scores-update", {"Ana": 20, "Ben": 20, "Cai": 20})

    await pick(ben, "quokka", ana, cai)
    draw(ben, range(3))
    await ana.until("drawing", stroke(2))
    join(dee, room, "Dee")
    assert (await dee.expect("user-list"))["gamestarted"] is True
    await dee.until("drawer-selected", {"drawerId": ben.id, "name": "Ben"})
    await dee.expect("word-to-guess", "_ _ _ _ _ _")
    await dee.expect("scores-update", {"Ana": 20, "Ben": 20, "Cai": 20})
    await expect_drawing(dee, range(3))

    hint = await ana.until("word-hint", timeout=45)
    say(ana, "quokka")
    say(ben, "yes, a quokka")
    assert (hint["hint"].count("_"), hint["message"]) == (4, "HINT: Two letters revealed!")
    await dee.until("scores-update", {"Ana": 31, "Ben": 25, "Cai": 20})
    await dee.until("word-guessing-time", 0, timeout=45)
    await dee.expect("scores-update", {"Ana": 31, "Ben": 28, "Cai": 20})
    await dee.expect("message", {"message": "Time is up! The word was: quokka", "name": "System"})
    await dee.expect_bare("clear-canvas")
    ticks = [event.data for event in dee.history if event.name == "word-guessing-time"]
    assert ticks == sorted(set(ticks), reverse=True)
    assert "quokka" not in before(dee, "Time is up") + before(cai, "Time is up")

    await pick(cai, "narwhal", ana, ben, dee)
    await cai.disconnect()
    await solve("xylophone", dee, ana, ben)
    for round in (2, 3):
        await solve(f"yak {round}", ana, ben, dee)
        await solve(f"gnu {round}", ben, ana, dee)
        await solve(f"emu {round}", dee, ana, ben)
    for player in (ana, ben, dee):
        assert await player.until("final-scores") == {"Ana": 171, "Ben": 168, "Cai": 20, "Dee": 140}
        await player.expect_bare("game-ended")

    ana.burst([("reset-game", room), ("start-game", room)])
    await ben.expect_bare("scores-reset")
    await ben.expect_bare("game started")


@pytest.mark.parametrize("transports", [WEBSOCKET, POLLING], ids=["websocket", "polling"])
async def test_a_burst_of_500_strokes_arrives_complete_and_in_order(players, transports):
    ana, ben, late = [await players.stock(transports=transports) for _ in range(3)]
    room = await gather(Ana=ana, Ben=ben)
    ana.emit("start-game", room)
    await pick(ana, "zeppelin", ben)
    draw(ana, range(500))
    await expect_drawing(ben, range(500))
    join(late, room, "Late")
    await expect_drawing(late, range(500))
    say(ana, "done")
    for player, strokes in [(ana, 0), (ben, 500), (late, 500)]:
        await player.until("message", {"message": "done", "name": "Ana"})
        assert sum(event.name == "drawing" for event in player.history) == strokes


async def test_a_room_that_never_stops_drawing_still_chats_and_ticks(players):
    ana, ben = [await players.stock() for _ in range(2)]
    ana.emit("start-game", await gather(Ana=ana, Ben=ben))
    await pick(ana, "zeppelin", ben)
    heard = set()
    draw(ana, range(5))
    say(ben, "a cloud?")
    # Each stroke that arrives sends another, so that five are always on the way.
    while not heard >= {"Ben", "word-guessing-time"}:
        event = await ben.next()
        heard.add(event.data["name"] if event.name == "message" else event.name)
        if event.name == "drawing":
            draw(ana, [0])
    assert "clear-canvas" not in heard


async def test_a_reload_takes_over_the_name_and_its_score(players):
    ana, ben, cai, again = [await players.stock(auth={"recovery": True}) for _ in range(4)]
    room = await gather(Ana=ana, Ben=ben, Cai=cai)
    ana.emit("start-game", room)
    await pick(ana, "zeppelin", ben, cai)
    say(ben, "zeppelin")
    scores = await ben.until("scores-update")
    fan = await players.stock()
    fan.emit("salas:watch", {"game": "sketchrace", "code": room})
    await fan.expect("salas:view")
    await ben.drop()
    while not (await fan.until("salas:view"))["players"][1]["away"]:
        pass
    join(again, room, "Ben")
    assert (await again.expect("user-list"))["users"][1:] == [
        {"id": cai.id, "name": "Cai"},
        {"id": again.id, "name": "Ben"},
    ]
    assert await again.until("scores-update") == scores
    assert "zeppelin" not in str(again.history + fan.history + cai.history)
