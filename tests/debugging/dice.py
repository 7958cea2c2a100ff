"""A game with a draw, a task, a timer and a journal, whose rules can be made to fail."""

import time

from msgspec import Struct

import salas

SECRET = "the hidden card"


class State(Struct):
    rolls: dict[str, list[int]] = {}
    verdict: str = ""


game = salas.Game("dice", State)
game.keep_journal()
game.allow_spectators()


@game.starts(2)
def start(room):
    room.state.rolls = {player: [room.random.randrange(10**6)] for player in room.seating}


@game.on("roll")
def roll(room, player):
    room.state.rolls[player.id].append(number := room.random.randrange(10**6))
    room.broadcast("rolled", number)


@game.on("judge")
def judge(room, player):
    room.start_task("judge", sum(map(sum, room.state.rolls.values())))


@game.task("judge")
def judge_slowly(total: int) -> str:
    return f"{total} at {time.time()}"


@game.on_task("judge")
def judged(room, verdict: str):
    room.state.verdict = verdict
    room.notify(room.seating, "judged", verdict)
    room.start_timer("end", 0.05)


@game.timer("end")
def end(room):
    ranked = sorted(room.seating, key=lambda player: sum(room.state.rolls[player]))
    reason = f"{room.state.verdict}, {room.now}, {room.random.random()}"
    room.finish_match({player: rank for rank, player in enumerate(ranked, 1)}, reason)


@game.on_rematch
def rematch(room):
    room.state.verdict = ""


@game.on("reopen")
def reopen(room, player):
    room.finish_match({player.id: 1}, "alone")
    room.phase = "waiting"


@game.on("peek")
def peek(room, player, card: str):
    if room.random.getrandbits(64) and len(room.state.rolls[player.id]) > 1:
        room.send(player.id, "peeked", {"ace": 1}[f"{SECRET} {card}"])


@game.on("hurry")
def hurry(room, player):
    room.give_turn(player.id, seconds=5)


@game.on("misname")
def misname(room, player):
    room.start_timer(SECRET, 1)


@game.on("dawdle")
def dawdle(room, player):
    until = time.process_time() + 0.06
    while time.process_time() < until:
        pass


@game.on("overrun")
def overrun(room, player):
    time.sleep(0.7)
    roll(room, player)


@game.on("hang")
def hang(room, player):
    while True:
        pass


@game.view
def view(room, player):
    return {"rolls": room.state.rolls}
