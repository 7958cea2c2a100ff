import asyncio
import json
import subprocess
from pathlib import Path

from salas_cli.launcher import environment, salas_program
from tests.backend.steps import sign_in, subjects

GAME = Path(__file__).with_name("dice.py")


async def table(players):
    """Two players of a match that has begun, and its room."""
    pair = []
    for name, subject in zip(("Ana", "Ben"), subjects(2), strict=True):
        pair.append(player := await sign_in(players.ws, subject, name=name, views=True, codes=True))
        player.subject = subject
    pair[0].emit("salas:create")
    code = (await pair[0].until("salas:view"))["code"]
    pair[1].emit("salas:join", {"code": code})
    await pair[1].until("salas:view")
    return *pair, {"game": "dice", "code": code}


async def do(player, event, *payload):
    player.emit(event, *payload, ack=True)
    return await player.until("(ack)")


async def result(player):
    while "result" not in (view := await player.until("salas:view")):
        pass
    return view["result"]


async def replay(*arguments, cwd, **settings):
    command, env = [salas_program(), "replay", *arguments], environment({"game": "dice.py"} | settings)
    return await asyncio.to_thread(subprocess.run, command, cwd=cwd, env=env, capture_output=True, text=True)


def logged(deployment, **fields):
    lines = (line for each in deployment.of("rooms") for line in each.log().splitlines() if line[:1] == "{")
    return [entry for entry in map(json.loads, lines) if fields.items() <= entry.items()]
