"""A game whose rules misbehave on request. Load it with `--game`."""

import contextlib
import ctypes
import itertools
import os
import re
import signal
import sys
import time

from msgspec import Struct

import salas


class State(Struct):
    moves: int = 0
    turn_seconds: float = 0
    bad_view: str = ""


def read_code(code: str):
    if code.startswith("regex"):
        backtrack()
    return code


game = salas.Game("trouble", State, read_code=read_code)
game.allow_spectators()


def compute(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def backtrack():
    re.match(r"(a+)+$", "a" * 64 + "!")


def swallow_everything():
    while True:
        with contextlib.suppress(BaseException):
            compute(3600)


def block_the_signal():
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    compute(3600)


def leak():
    while True:
        LEAKED.append(bytes(100_000))


LEAKED = []
MISBEHAVIOURS = {
    "loop": lambda: compute(3600),
    "a tenth": lambda: compute(0.1),
    "two seconds": lambda: compute(2),
    "sleep": lambda: time.sleep(3600),
    "regex": backtrack,
    "power": lambda: 7 ** (10**8),
    "loop in C": lambda: sum(itertools.repeat(0)),
    "swallow": swallow_everything,
    "block the signal": block_the_signal,
    "sys.exit": sys.exit,
    "os._exit": lambda: os._exit(1),
    "segfault": lambda: ctypes.string_at(0),
    "raise": lambda: 1 / 0,
    "leak": leak,
    "memory": lambda: bytes(1 << 30),
}


@game.creates("open")
def open_room(room, _player, misbehaviour: str | None):
    if misbehaviour:
        MISBEHAVIOURS[misbehaviour]()
    room.ack({"success": True, "code": room.code})


@game.joins("enter")
def enter(room, _player):
    room.ack({"success": True})


@game.joins("barge in")
def barge_in(_room, _player):
    os._exit(1)


@game.on("begin")
def begin(room, _player):
    room.start_match()


@game.on("move")
def move(room, _player, seconds: float | None):
    compute(seconds or 0)
    room.state.moves += 1
    room.broadcast("moved", room.state.moves)
    if room.state.turn_seconds:
        room.start_timer("turn", room.state.turn_seconds)


@game.on("clock")
def start_clock(room, _player, seconds: float):
    room.state.turn_seconds = seconds
    room.start_timer("turn", seconds)


@game.timer("turn")
def lose_turn(room):
    room.broadcast("turn lost")


@game.on("misbehave")
def misbehave(_room, _player, how: str):
    MISBEHAVIOURS[how]()


@game.on("shout")
def shout(room, _player, megabytes: int):
    room.broadcast("shouted", "x" * (megabytes << 20))


@game.on("later")
def later(room, _player, timer: tuple[str, float, str]):
    room.start_timer(*timer)


@game.timer("alarm")
def alarm(room, how):
    if how:
        MISBEHAVIOURS[how]()
    room.broadcast("alarm")


@game.on("spoil the view")
def spoil_the_view(room, _player, how: str):
    room.state.bad_view = how


@game.view
def view(room, _player):
    if room.state.bad_view:
        MISBEHAVIOURS[room.state.bad_view]()
    return {"moves": room.state.moves}
