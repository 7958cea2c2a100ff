"""A game with nothing but funds, tasks and an end. Its players and its backend can both ask for each."""

import asyncio
import os
import time
from pathlib import Path

from msgspec import Struct

import salas

CHIPS = "chips"


class State(Struct):
    started: int = 0
    outcomes: list[int] = []


class Job(Struct):
    how: str = "return"
    seconds: float = 0
    key: str = ""
    diary: str = ""
    """A file in which each attempt notes its task's id and its process."""
    number: int = 0


class Action(Struct):
    what: str
    player: str = ""
    amount: int = 0
    target: str = "pot"
    job: Job | None = None


game = salas.Game("bank", State, namespace="/bank", away_seconds=3600)
game.allow_quick_match(mode="blitz")
ON_CLOSE = game.setting("on_close", "notify")


@game.creates("open")
@game.joins("sit")
@game.on_seat
def sit(room, player):
    room.send(player.id, "seated", room.code)


@game.on("act")
def act(room, player, action: Action):
    action.player = player.id
    act_for_backend(room, action)


@game.on_server("act")
def act_for_backend(room, action: Action):
    if action.player and action.player not in room.players:
        raise salas.Refusal("They have left")
    match action.what:
        case "deposit":
            room.deposit(action.player, CHIPS, action.amount)
        case "pay":
            room.transfer(action.player, action.target, CHIPS, action.amount)
        case "win":
            room.transfer("pot", action.player, CHIPS, action.amount or room.funds("pot", CHIPS))
        case "withdraw":
            room.withdraw(action.player, CHIPS)
        case "remove":
            room.remove(action.player)
        case "start":
            job = action.job or Job()
            job.number, room.state.started = room.state.started, room.state.started + 1
            room.start_task("quick" if job.how == "hang" else "work", job, key=job.key or str(job.number))
        case "stop":
            room.stop_task("work", key=action.job.key)
        case "play":
            room.start_match()
        case "finish":
            room.finish_match(dict.fromkeys(room.players, 1), "over")
        case "close":
            room.close()


@game.on_deposit
def deposited(room, player, _asset, amount):
    if amount == 13:
        raise salas.Refusal("That is unlucky")
    room.broadcast("deposited", {"by": player.id, "amount": amount})


@game.task("work", seconds=60)
@game.task("quick", seconds=0.3, retries=1)
async def work(job: Job, task_id):
    attempts = 0
    if job.diary:
        with Path(job.diary).open("a+") as diary:
            diary.write(f"{task_id} {os.getpid()}\n")
            diary.seek(0)
            attempts = len(diary.readlines())
    await asyncio.sleep(job.seconds)
    if job.how == "hang":
        time.sleep(600)
    if job.how == "crash":
        os._exit(1)
    if job.how == "raise" or (job.how == "flaky" and attempts < 3):
        raise ValueError("the secret is 1234")
    if job.how == "give up":
        raise salas.TaskError("No use")
    return job.number


@game.on_task("work")
def done(room, number: int):
    room.state.outcomes.append(number)
    room.broadcast("done", number)


@game.on_task_error("work")
@game.on_task_error("quick")
def failed(room, error, key):
    room.state.outcomes += [int(key)] if key.isdigit() else []
    room.broadcast("failed", {"cause": error.cause, "message": error.message})


@game.on_close
def closing(room, reason):
    room.broadcast("closing", reason)
    room.notify([], "closing", reason)
    while room.setting(ON_CLOSE) == "hang":
        pass
    if room.setting(ON_CLOSE) == "raise":
        raise ValueError


@game.view
def view(room, _player):
    funds = {holder: amount for holder in (*room.players, "pot") if (amount := room.funds(holder, CHIPS))}
    return {"funds": funds, "started": room.state.started, "outcomes": room.state.outcomes, "mode": room.mode}
