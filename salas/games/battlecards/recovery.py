"""Noticing that the old client's move was lost, so that the two boards never differ in silence.

That client puts a move on its own board, sends it once with no ack, and never compares boards. What it sends
into a dying connection is gone. But its turns all have one shape, from which a loss can be told:

- A turn is one `game_event` and, up to 1.4 s later, `end_turn`.
- With no move, `end_turn` comes after 12 s, or at once if the player has nothing to play.
- A turn that ends the game has no `end_turn`: a winning move, or a third turn in a row without a move.

Where a loss can be neither ruled out nor made good, the match is ended as broken.
"""

from salas import Player
from salas.games.battlecards import clock
from salas.games.battlecards.state import Room, Turn, game

CLIENT_TURN_SECONDS = 12
FLUSH_SECONDS = 3
"""By this long after a resume, the `end_turn` of any move made before it has come, or was lost."""
MOVES_TO_WIN = 6
"""A win takes six elements on the field, or six direct attacks."""
SKIPS_TO_LOSE = 3
BROKEN = {
    "code": "match_broken",
    "message": "La partida no puede continuar: se cortó una conexión y pudo perderse una jugada.",
}


def is_old_client(room: Room, player: Player) -> bool:
    """A client that asks for views or for a clock was written for Salas, and its turns may have any shape."""
    return not room.state.turn_seconds and "views" not in player.flags


@game.on_resume
def resume(room: Room, player: Player, seen: int) -> None:
    state, turn = room.state, room.state.turn
    if room.phase != "playing" or turn is None or not is_old_client(room, player):
        return
    timed_out = state.sides[state.players.index(player.id)].timed_out
    if timed_out and timed_out[0] <= seen <= timed_out[1]:
        # The silence that the clock took for idleness may have been a move into a dead connection.
        break_match(room)
    elif player.id == state.on_turn and seen >= turn.revision:
        turn.resumed, turn.flushed = True, False
        room.start_timer(clock.RECOVERY, FLUSH_SECONDS)


def confirm_move(room: Room, turn: Turn) -> None:
    """The turn's one move has come, so none was lost before it."""
    if turn.resumed:
        turn.resumed = False
        room.stop_timer(clock.RECOVERY)


def hides_a_lost_move(room: Room, turn: Turn) -> bool:
    """Whether an `end_turn` that arrives now may follow a move that did not."""
    # The client's clock is not ours, and may run a little fast.
    is_timeout = turn.flushed and room.now - turn.began_at > CLIENT_TURN_SECONDS - 1
    return turn.resumed and not turn.moved and not is_timeout


def only_end_turn_was_lost(room: Room, turn: Turn) -> bool:
    return turn.moved and room.state.sides[room.state.side].moves < MOVES_TO_WIN


def may_have_ended_the_game(room: Room, turn: Turn) -> bool:
    """Whether the missing `end_turn` could be the client's way of finishing."""
    return turn.moved or room.state.sides[room.state.side].skips >= SKIPS_TO_LOSE - 1


def break_match(room: Room) -> None:
    room.phase = "over"
    clock.stop(room)
    room.broadcast("salas:error", BROKEN)
    # Of the old server's events, this is the only one which says that a match is over.
    room.broadcast("player_left")
