"""A game with chess clocks, which ends after four moves. Releases since the second can run it."""

from msgspec import Struct

import salas

CLOCK_SECONDS = 600


class State(Struct):
    moves: int = 0


game = salas.Game("blitz", State)


@game.starts(2)
def start(room):
    room.set_clocks(CLOCK_SECONDS)
    room.next_turn()


@game.on("move", turn=True)
def move(room, _player):
    room.state.moves += 1
    room.ack(room.state.moves)
    room.next_turn()
    if room.state.moves == 4:
        room.finish_match(dict.fromkeys(room.seating, 1), "done")


@game.on_timeout
def time_up(room, _player):
    room.close()


@game.view
def view(room, _player):
    return {"moves": room.state.moves, "clocks": [room.clock(player) for player in room.seating]}
