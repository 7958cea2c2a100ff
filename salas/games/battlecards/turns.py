"""Relaying moves, and passing the turn."""

from typing import Annotated

from msgspec import Meta

from salas import Json, Player, Refusal
from salas.games.battlecards import clock, recovery
from salas.games.battlecards.state import MAX_TURN_SECONDS, ROLES, Room, Turn, game

TURN_SECONDS = game.setting("turn_seconds", 0, Annotated[int, Meta(ge=0, le=MAX_TURN_SECONDS)])


@game.on("game_event", relay=True)
def relay(room: Room, player: Player, event: Json) -> None:
    state, turn = room.state, room.state.turn
    if room.phase == "over":
        return
    if "views" in player.flags and any(each.away and each.resumes for each in room.players.values()):
        # Such a player may come back in a new tab, which is sent no past events.
        raise Refusal("Tu rival está ausente y no lo recibiría", "opponent_away")
    room.broadcast("game_event", event, skip=player.id)
    side = state.sides[state.players.index(player.id)]
    side.timed_out = None
    if turn and player.id == state.on_turn:
        side.moves += not turn.moved
        turn.moved = True
        recovery.confirm_move(room, turn)


@game.on("end_turn")
def end_turn(room: Room, player: Player) -> None:
    state, turn = room.state, room.state.turn
    if room.phase != "playing":
        return
    side = state.sides[state.players.index(player.id)]
    side.timed_out = None
    if player.id != state.on_turn:
        return
    if turn and recovery.hides_a_lost_move(room, turn):
        recovery.break_match(room)
    else:
        side.skips = side.skips + 1 if turn and not turn.moved else 0
        change_turn(room)


def change_turn(room: Room) -> None:
    state = room.state
    if state.turn and state.turn.resumed:
        room.stop_timer(clock.RECOVERY)
    state.turn_number += 1
    state.turn = Turn(room.now, room.revision)
    room.broadcast("turn_changed", {"currentTurn": ROLES[state.side], "turnNumber": state.turn_number})
    # The operator's clock starts only here, because in the first turn a board may not be open yet.
    start_clock(room)


def start_clock(room: Room) -> None:
    if seconds := room.state.turn_seconds or room.setting(TURN_SECONDS):
        room.start_timer(clock.TIMER, seconds)


@game.timer(clock.TIMER)
def deadline(room: Room) -> None:
    turn, player = room.state.turn, room.players[room.state.on_turn]
    if turn and recovery.is_old_client(room, player):
        time_out(room, turn, player)
    else:
        change_turn(room)


def time_out(room: Room, turn: Turn, player: Player) -> None:
    """The old client takes any `turn_changed` as a new turn, even after it has shown the end of the game."""
    if player.away:
        start_clock(room)
    elif not turn.resumed and not recovery.may_have_ended_the_game(room, turn):
        side = room.state.sides[room.state.side]
        side.timed_out = (side.timed_out[0] if side.timed_out else turn.revision, room.revision)
        change_turn(room)


@game.timer(clock.RECOVERY)
def end_recovery(room: Room) -> None:
    """The player on turn has changed connection, and has sent nothing since."""
    turn, player = room.state.turn, room.players[room.state.on_turn]
    assert turn
    if player.away:
        room.start_timer(clock.RECOVERY, recovery.FLUSH_SECONDS)
    elif recovery.only_end_turn_was_lost(room, turn):
        room.state.sides[room.state.side].skips = 0
        change_turn(room)
    elif turn.moved or turn.flushed:
        recovery.break_match(room)
    else:
        # A client that is still choosing ends the turn by its own clock. One that has moved waits for ever.
        turn.flushed = True
        room.start_timer(clock.RECOVERY, recovery.CLIENT_TURN_SECONDS)
