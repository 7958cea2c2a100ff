"""Matches that span an upgrade.

Each is a generator of three steps. Under the old release it seats its players, and then starts a turn. Under
the new one it is played to its end.
"""

import asyncio
import time
from functools import partial
from unittest.mock import patch

from tests.backend.steps import auth_of, play_noughts, resume, rooms_of, sign_in
from tests.features.steps import queue, seated
from tests.support import battlecards, library, pica, sketchrace
from tests.support.observe import eventually
from tests.support.stock import Refused
from tests.upgrade.blitz import CLOCK_SECONDS

TURN_SECONDS = 4
STOP_SECONDS = TURN_SECONDS + 0.5


async def step(matches):
    await asyncio.gather(*(anext(match, None) for match in matches))


async def recover(*players, url=None):
    for player in players:
        before = player.id
        await player.disconnected()
        await player.reconnect(url)
        assert (player.id, player.recovered) == (before, True)


async def pica_with_a_turn_running(site):
    host, guest = await site.pair()
    await pica.seat(host, guest, TURN_SECONDS)
    yield
    await pica.begin(host, guest)
    yield
    await recover(host, guest)
    await pica.finish(host, guest)


async def quick_match_before_its_first_move(site):
    pair = await site.pair()
    await asyncio.gather(*map(queue, pair))
    host, guest = await seated(*pair)
    yield
    yield
    await recover(host, guest)
    await pica.begin(host, guest)
    await pica.finish(host, guest)


async def public_room_that_waits_for_a_guest(site):
    host = await site.player()
    code = await pica.create(host, publica=True)
    yield
    yield
    await recover(host)
    guest = await site.player()
    guest.emit("buscarSala")
    await pica.expect_seated(host, guest, code)
    await pica.begin(host, guest)
    await pica.finish(host, guest)


async def battlecards_with(site, options):
    host, guest = await site.pair()
    code = (await host.call("create_room", options))["code"]
    yield
    guest.emit("join_room", {"code": code})
    for player in (host, guest):
        await player.until("game_start")
    yield
    await recover(host, guest)
    for number, (mover, other, role) in enumerate([(host, guest, "guest"), (guest, host, "host")], start=1):
        await battlecards.relay(mover, other, {"card": number})
        mover.emit("end_turn")
        for player in (host, guest):
            await player.expect("turn_changed", {"currentTurn": role, "turnNumber": number})
    await host.disconnect()
    await guest.expect_bare("player_left")


async def sketchrace_with_a_word_to_guess(site):
    ana, ben = await site.pair()
    room = await sketchrace.gather(Ana=ana, Ben=ben)
    ana.emit("settings", {"rounds": 1, "guessSeconds": TURN_SECONDS})
    yield
    ana.emit("start-game", room)
    await sketchrace.pick(ana, "zeppelin", ben)
    sketchrace.draw(ana, [0])
    await sketchrace.expect_drawing(ben, [0])
    yield
    await recover(ana, ben)
    ben.emit("salas:view")
    await sketchrace.expect_drawing(ben, [0])
    sketchrace.say(ben, "zeppelin")
    assert (await ben.until("scores-update"))["Ben"] > 0
    await sketchrace.pick(ben, "quokka", ana)
    sketchrace.say(ana, "quokka")
    assert await ana.until("final-scores") == await ben.until("final-scores")


async def reserved_room_with_a_webhook_waiting(site):
    """Ben comes to his seat only after the upgrade."""
    site.receiver.status = 503
    room = await site.backend.create("ana", "ben", key="the request")
    ana = await sign_in(site.connect, "ana")
    await resume(ana, room)
    await eventually(lambda: bool(site.receiver.attempts))
    yield
    await play_noughts(ana, None, squares=[0])
    yield
    assert await site.backend.create("ana", "ben", key="the request") == room
    ana, ben = [await sign_in(site.connect, subject) for subject in ("ana", "ben")]
    for player in (ana, ben):
        assert await rooms_of(player) == [room | {"phase": "playing"}]
        await resume(player, room)
    await play_noughts(ben, ana, squares=(3, 1, 4, 2))
    await site.receiver.wait_for(room, "room.notification", 5)


async def ban(site):
    await site.backend.call("PUT", "users/sub:cheat/ban")
    yield
    yield

    async def is_refused():
        try:
            await site.connect(auth=auth_of("cheat"))
        except Refused as refusal:
            return "banned" in str(refusal)
        return False

    await eventually(is_refused)


async def chess_clock_and_numbered_sends(site):
    """Ana's page has the old release's library. Ben numbers his sends by hand, so that he can repeat one."""

    async def send(client, number):
        ben.emit("salas:send", {"client": client, "number": number, "room": f"blitz:{code}", "event": "move"})
        return await ben.until("salas:answer")

    with patch.object(library, "SOURCE", site.release.source / "clients" / "js"):
        async with library.Library() as node:
            ana, ben = node.connect(site.url, tokens=[auth_of("ada")["token"]]), await site.player()
            code = (await ana.call("create", "blitz"))["code"]
            began = time.time()
            ben.emit("salas:join", {"game": "blitz", "code": code})
            await ben.until("salas:view")
            refused = await send("early", 1)
            assert refused["refusal"]["code"] == "not_your_turn"
            assert await ana.send("move") == 1
            answered = await send("tab", 1)
            assert answered["value"] == 2
            yield
            yield
            await recover(ben)
            assert await ana.send("move") == 3
            assert [await send("early", 1), await send("tab", 1)] == [refused, answered]
            assert (await send("tab", 2))["value"] == 4
            ben.emit("salas:view")
            clocks = (await ben.until("salas:view"))["state"]["clocks"]
            assert 2 * CLOCK_SECONDS - sum(clocks) < time.time() - began - STOP_SECONDS
            assert ana.all("(end)") == ana.all("(reset)") == []


def all_matches(site):
    matches = [
        pica_with_a_turn_running,
        quick_match_before_its_first_move,
        public_room_that_waits_for_a_guest,
        partial(battlecards_with, options={}),
        partial(battlecards_with, options={"turnSeconds": TURN_SECONDS}),
        sketchrace_with_a_word_to_guess,
    ]
    if site.has_backend:
        matches += [reserved_room_with_a_webhook_waiting, ban, chess_clock_and_numbered_sends]
    return [match(site) for match in matches]
