"""Elemental Battlecards: each turn is a card and its end, until the host leaves."""

import random
import re
from collections.abc import Iterator

from salas_cli.loadtest.client import Client
from salas_cli.loadtest.fault import Fault, check
from salas_cli.loadtest.games.duel import Message, Turn, schedule, seated, side_by_side
from salas_cli.loadtest.stage import Stage

NAME = "battlecards"
ROLES = ("host", "guest")
ELEMENTS = ("fuego", "agua", "planta", "luz", "sombra", "espíritu")


async def play(stage: Stage) -> None:
    async with stage.connected(2) as (host, guest):
        await stage.proceed()
        with stage.timed("seating"):
            code = await create(stage, host)
            await join(guest, code, "guest")
            for client in (host, guest):
                await client.expect("player_joined", {"players": 2, "canStart": True})
                await client.expect(
                    "game_start", {"currentTurn": "host", "hostId": host.sid, "guestId": guest.sid}
                )
        # The real clients ask for their own room again before they show the board.
        with stage.awaiting():
            await join(host, code, "host")
            await join(guest, code, "guest")
        await side_by_side(take_turns(stage, host, code, 0), take_turns(stage, guest, code, 1))
        with stage.awaiting():
            await host.leave()
            await guest.expect("player_left", None)


async def create(stage: Stage, host: Client) -> str:
    options = [{"turnSeconds": stage.plan.turn_seconds}] if stage.plan.timeouts else []
    answer = await host.call("create_room", *options)
    code: str = answer["code"]
    if not re.fullmatch("[1-9][0-9]{5}", code):
        raise Fault("wrong_answer", f"{code!r} is not a room code")
    check("create_room", answer, {"success": True, "code": code, "role": "host"})
    await host.expect("room_created", {"code": code})
    return code


async def join(client: Client, code: str, role: str) -> None:
    answer = await client.call("join_room", {"code": code})
    check("join_room", answer, {"success": True, "code": code, "role": role})


async def take_turns(stage: Stage, client: Client, code: str, side: int) -> None:
    dice = random.Random(code)
    with seated(stage, NAME, code, client, side) as player:
        await player.play(script(dice, schedule(dice, stage.plan, stage.plan.timeouts)))


def script(dice: random.Random, played: list[bool]) -> Iterator[Turn]:
    for number, is_played in enumerate(played):
        side = number % 2
        changed = ("turn_changed", {"currentTurn": ROLES[1 - side], "turnNumber": number + 1})
        answers: list[list[Message]] = [[changed], [changed]]
        if not is_played:
            yield Turn(side, [], answers)
            continue
        card = {"element": dice.choice(ELEMENTS), "level": dice.randint(1, 3), "effects": []}
        action = ("game_event", {"type": "play_card", "card": card, "slot": dice.randrange(6), "at": None})
        answers[1 - side].insert(0, action)
        yield Turn(side, [action, ("end_turn", {})], answers)
