"""Three games on one port. A /ws player against a Socket.IO one in Pica y Fija is in test_ws.py."""

import asyncio

import pytest

from tests.support import battlecards, pica, sketchrace

pytestmark = pytest.mark.sample


def names(*clients):
    return {event.name for client in clients for event in client.history}


async def test_rooms_of_all_three_games_run_at_once_and_never_hear_each_other(players):
    host, guest, left, right, *artists = [await players.stock() for _ in range(8)]
    codes = [await pica.seat(host, guest), await battlecards.seat(left, right)]

    async def play_pica():
        host.emit("game_event", "stray")
        host.emit("message", {"message": "stray"})
        await pica.begin(host, guest)
        await pica.finish(host, guest)

    async def play_cards():
        left.emit("guess", "1234")
        for number in range(20):
            await battlecards.relay(left, right, number)

    async def play_sketch(code, ana, ben):
        """In a room with the very code of another game's."""
        ana.emit("start-game", await sketchrace.gather(code, Ana=ana, Ben=ben))
        await sketchrace.pick(ana, f"word {code}", ben)
        ben.emit("end_turn")
        sketchrace.draw(ana, range(20))
        await sketchrace.expect_drawing(ben, range(20))
        sketchrace.say(ben, f"word {code}")
        await ben.until("message", {"message": "Ben guessed the word!", "name": "System"})

    await asyncio.gather(
        play_pica(), play_cards(), play_sketch(codes[0], *artists[:2]), play_sketch(codes[1], *artists[2:])
    )
    assert names(host, guest) == {
        "salaCreada",
        "info",
        "salaLista",
        "start",
        "turn",
        "result",
        "salas:result",
    }
    assert names(left, right) == {"(ack)", "room_created", "player_joined", "game_start", "game_event"}
    assert not names(*artists) & names(host, guest, left, right)
    assert f"word {codes[1]}" not in str(artists[0].history + artists[1].history)
    assert f"word {codes[0]}" not in str(artists[2].history + artists[3].history)


async def test_entering_another_game_leaves_the_first(players):
    host, guest = [await players.stock() for _ in range(2)]
    await battlecards.seat(host, guest)
    await sketchrace.gather(Ana=host)
    await guest.expect_bare("player_left")


async def test_a_ws_player_finishes_sketchrace_against_a_socket_io_player(players):
    ana, ben = await players.ws(), await players.stock()
    room = await sketchrace.gather(Ana=ana, Ben=ben)
    # With five minutes to guess, a guess within 15 s has the full bonus.
    ana.emit("settings", {"rounds": 1, "guessSeconds": 300})
    ana.emit("start-game", room)
    for drawer, guesser in [(ana, ben), (ben, ana)]:
        await sketchrace.pick(drawer, "zeppelin", guesser)
        drawer.emit("drawing", sketchrace.stroke(1))
        await sketchrace.expect_drawing(guesser, [1])
        sketchrace.say(guesser, "zeppelin")
    assert await ana.until("final-scores") == await ben.until("final-scores") == {"Ana": 35, "Ben": 35}
