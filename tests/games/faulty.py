"""A race to 12, in which one of five faults can be planted."""

import random as global_random
from typing import Annotated

from msgspec import Meta, Struct

import salas


class State(Struct):
    total: int = 0
    journal: list[str] = []


def race(fault=""):
    game = salas.Game("race", State)

    @game.starts(2)
    def start(room):
        room.state.total = 0
        room.next_turn(10)

    @game.on("add", turn=True)
    def add(room, player, amount: Annotated[int, Meta(ge=1, le=3)]):
        room.state.total += amount
        if fault == "exception" and (room.state.total, amount) == (7, 3):
            raise KeyError(amount)
        if fault == "determinism":
            room.broadcast("luck", global_random.random())
        if fault == "growth":
            room.state.journal.append(player.id)
        if room.state.total >= 12 and fault != "ending":
            lose(room, player)
        else:
            room.next_turn(None if fault == "clock" and room.state.total == 5 else 10)

    @game.on_timeout
    def time_up(room, player):
        room.next_turn(10) if fault == "ending" else lose(room, player)

    @game.on_leave
    def lose(room, player):
        if room.phase == "playing":
            room.finish_match({each: 1 + (each == player.id) for each in room.seating}, "lost")

    game.on_rematch(lambda room: None)
    return game


game = race("exception")
