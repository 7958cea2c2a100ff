"""Elemental Battlecards: each turn is a card and its end, until the host leaves."""

import random
import re
from collections.abc import Iterator

from salas_cli.loadtest.client import Client
from salas_cli.loadtest.context import LoadContext
from salas_cli.loadtest.fault import Fault, check
from salas_cli.loadtest.games.two_player import Message, Turn, play_together, schedule, seated

NAME = "battlecards"
ROLES = ("host", "guest")
ELEMENTS = ("fuego", "agua", "planta", "luz", "sombra", "espíritu")


async def play(context: LoadContext) -> None:
    async with context.connected(2) as (host, guest):
        await context.proceed()
        with context.timed("seating"):
            code = await create(context, host)
            await join(guest, code, "guest")
            for client in (host, guest):
                await client.expect("player_joined", {"players": 2, "canStart": True})
                await client.expect(
                    "game_start", {"currentTurn": "host", "hostId": host.sid, "guestId": guest.sid}
                )
        # The real clients ask for their own room again before they show the board.
        with context.awaiting():
            await join(host, code, "host")
            await join(guest, code, "guest")
        await play_together(take_turns(context, host, code, 0), take_turns(context, guest, code, 1))
        with context.awaiting():
            await host.leave()
            await guest.expect("player_left", None)


async def create(context: LoadContext, host: Client) -> str:
    options = [{"turnSeconds": context.plan.turn_seconds}] if context.plan.timeouts else []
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


async def take_turns(context: LoadContext, client: Client, code: str, side: int) -> None:
    rng = random.Random(code)
    with seated(context, NAME, code, client, side) as player:
        await player.play(script(rng, schedule(rng, context.plan, context.plan.timeouts)))


def script(rng: random.Random, played: list[bool]) -> Iterator[Turn]:
    for number, is_played in enumerate(played):
        side = number % 2
        changed = ("turn_changed", {"currentTurn": ROLES[1 - side], "turnNumber": number + 1})
        answers: list[list[Message]] = [[changed], [changed]]
        if not is_played:
            yield Turn(side, [], answers)
            continue
        card = {"element": rng.choice(ELEMENTS), "level": rng.randint(1, 3), "effects": []}
        action = ("game_event", {"type": "play_card", "card": card, "slot": rng.randrange(6), "at": None})
        answers[1 - side].insert(0, action)
        yield Turn(side, [action, ("end_turn", {})], answers)
