"""What a dropped connection does to the game, and what its return does."""

from salas import Player
from salas.games.sketchrace import presence, seating, turns
from salas.games.sketchrace.state import Room, announce, game

FLUSH_SECONDS = 2
"""A client sends what it held back while offline as soon as it connects, before it has seen the replay."""


@game.on_away
def away(room: Room, player: Player) -> None:
    presence.start_waiting(room, player.id)


@game.on_back
def back(room: Room, player: Player) -> None:
    presence.stop_waiting(room, player.id)
    presence.recount_later(room)
    if room.time_left(presence.TIMER) is None:
        turns.end_if_all_solved(room)


@game.on_resume
def resume(room: Room, player: Player, seen: int) -> None:
    if seen < room.state.guessing_ended:
        room.state.behind[player.id] = room.now + FLUSH_SECONDS


@game.on_rejoin
def catch_up(room: Room, player: Player) -> None:
    """The old client sends `join` on every connection, right after what it held back."""
    room.state.behind.pop(player.id, None)


@game.timer(presence.TIMER)
def recount(room: Room, _key: str) -> None:
    replace_absent_owner(room)
    turns.end_if_all_solved(room)
    replace_absent_drawer(room)


def replace_absent_owner(room: Room) -> None:
    state = room.state
    if presence.is_absent(room, state.owner) and presence.connected(room):
        while room.players[state.owner].away:
            owner = state.owner
            state.names[owner] = state.names.pop(owner)
        seating.list_users(room)


def replace_absent_drawer(room: Room) -> None:
    state, turn = room.state, room.state.turn
    if room.phase not in turns.TICKS or not presence.is_absent(room, turn.drawer):
        return
    if len(presence.connected(room)) < presence.MIN_PLAYERS:
        return
    name = state.names[turn.drawer]
    if not turn.solved:
        # The turn earned nothing, so they draw again if they are back before the round ends.
        state.drawn.remove(name)
    announce(room, f"{name} is away. The word was: {turn.word}" if turn.word else f"{name} is away")
    turns.pass_on(room)
