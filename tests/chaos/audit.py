"""A game made to be checked: it keeps a log of all that happens in a room, and announces each entry.

AUDIT_VERSION sets its version. Each version renames a field, so an upgrade must migrate every live room.
"""

import itertools
import os

import msgspec

import salas

VERSION = int(os.environ.get("AUDIT_VERSION", "1"))
CODE_FIELD = f"code_{VERSION}"
INCREMENT_SECONDS = 1
FAILURES = {"loop": lambda: sum(itertools.repeat(0)), "crash": lambda: os._exit(1), "raise": lambda: 1 / 0}

State = msgspec.defstruct("State", [("log", list[list[str | int]], []), (CODE_FIELD, str, "")])
game = salas.Game("audit", State, version=VERSION)
game.allow_spectators()

for old in range(1, VERSION):
    game.migrate(old)(lambda state, old=old: {"log": state["log"], f"code_{old + 1}": state[f"code_{old}"]})


def record(room, *entry):
    room.broadcast("entry", [len(room.state.log), entry])
    room.state.log.append(list(entry))


@game.starts(3)
def start(room):
    setattr(room.state, CODE_FIELD, room.code)


@game.on("add")
def add(room, player, move: tuple[int, int, float]):
    """The player then has so many seconds for the next move. With 0 there is none.

    Side 0 has them on a chess clock, for all its moves together, so whatever it is charged adds up.
    """
    side, number, seconds = move
    if side == 0:
        if number == 0:
            room.set_clocks(seconds, INCREMENT_SECONDS)
        elif room.clock(player.id) == 0:
            # The move has beaten a timer that was overdue.
            lose_on_time(room, player)
        room.give_turn([player.id] if seconds else [])
    elif seconds:
        room.start_timer("turn", seconds, str(side))
    else:
        room.stop_timer("turn", str(side))
    room.send(player.id, "secret", player.id)
    room.ack(len(room.state.log))
    record(room, "added", side, number)


@game.timer("turn")
def lose_turn(room, side):
    record(room, "lost a turn", int(side))


@game.on_timeout
def lose_on_time(room, _player):
    lose_turn(room, 0)


@game.on("say")
def say(room, _player, line: tuple[int, int]):
    record(room, "said", *line)


@game.on("set")
def set_alarm(room, _player, alarm: tuple[int, float]):
    room.start_timer("alarm", alarm[1], str(alarm[0]))


@game.on("cancel")
def cancel_alarm(room, _player, number: int):
    if room.time_left("alarm", str(number)) is not None:
        room.stop_timer("alarm", str(number))
        record(room, "cancelled", number)


@game.timer("alarm")
def ring(room, number):
    record(room, "rang", int(number))


@game.on("read")
def read(room, player):
    room.ack({"log": room.state.log, "code": getattr(room.state, CODE_FIELD), "id": player.id})


@game.on("fail")
def fail(room, _player, how: str):
    if how == "timer":
        room.start_timer("failure", 0)
    else:
        FAILURES[how]()


@game.timer("failure")
def fail_in_a_timer(_room):
    FAILURES["raise"]()


@game.view
def view(_room, player):
    return {"secret": player and player.id}
