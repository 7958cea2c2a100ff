"""`duel`, with tasks that outlast a run."""

import asyncio

import salas
from bench.duel import State, game

TASKS_FOR_A_ROOM = 100


@game.on("ask")
def ask(room: salas.Room[State], _player: salas.Player) -> None:
    for number in range(TASKS_FOR_A_ROOM):
        room.start_task("wait", None, key=str(number))


@game.task("wait", seconds=600)
async def wait(_payload: None) -> None:
    await asyncio.Event().wait()


@game.on_task("wait")
def waited(_room: salas.Room[State], _result: None) -> None:
    pass
