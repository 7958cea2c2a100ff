"""Chess at 3+2 or 10+5, with takebacks, spectators' chat, and an engine that thinks for seconds.

It needs `pip install -r requirements.txt`.
"""

import time
from random import Random
from typing import Any

import chess
from msgspec import Struct

import salas
from salas import Move, Player, Refusal

CLOCKS = {"blitz": (180, 2), "": (600, 5)}
THINK_SECONDS = {"easy": 0.2, "hard": 2.0}
WORTH = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9, chess.KING: 0}


class State(Struct):
    moves: list[str] = []
    takeback: str | None = None  # Who has asked for one.


Room = salas.Room[State]
game = salas.Game("chess", State, namespace="/chess")
game.allow_quick_match()
game.allow_quick_match(mode="blitz")
game.allow_spectators()


def board_of(moves: list[str]) -> chess.Board:
    board = chess.Board()
    for each in moves:
        board.push(chess.Move.from_uci(each))
    return board


@game.starts(2)
def begin(room: Room) -> None:
    room.state = State()
    room.set_clocks(*CLOCKS[room.mode])
    room.next_turn()


@game.on("move", turn=True)
def move(room: Room, player: Player, uci: str) -> None:
    board, uci = board_of(room.state.moves), salas.fold(uci)
    if uci not in map(chess.Move.uci, board.legal_moves):
        raise Refusal("That move is not legal")
    board.push_uci(uci)
    room.state = State([*room.state.moves, uci])
    room.stop_task("hint", key=player.id)
    if outcome := board.outcome() or (board.is_repetition() and board.outcome(claim_draw=True)):
        loser = None if outcome.winner is None else room.seating[outcome.winner]
        finish(room, loser, outcome.termination.name.lower())
    else:
        room.next_turn()


@game.on("takeback")
def takeback(room: Room, player: Player) -> None:
    """Once both have asked, the last move is undone. Nobody earns an increment by that."""
    if room.phase != "playing" or not room.state.moves:
        raise Refusal("There is no move to take back")
    if room.state.takeback in (None, player.id):
        room.state.takeback = player.id
    else:
        room.stop_task("hint", key=room.turn[0])
        room.state = State(room.state.moves[:-1])
        room.next_turn(increment=False)


@game.on("chat", spectators=True, relay=True)
def chat(room: Room, player: Player, line: str) -> None:
    """Players do not read the spectators, who could help them."""
    skip = () if player.id in room.players else room.players
    room.broadcast("chat", {"name": player.name, "line": room.text(line)}, skip=skip)


@game.on_timeout
@game.on_resign
@game.on_leave
def lose(room: Room, player: Player) -> None:
    if room.phase == "playing":
        finish(room, player.id, "time" if room.clock(player.id) == 0 else "resigned")


def finish(room: Room, loser: str | None, reason: str) -> None:
    room.finish_match({each: 1 + (each == loser) for each in room.seating}, reason, replay=room.state.moves)


@game.view
def view(room: Room, player: Player | None) -> dict[str, object]:
    board, is_on_turn = board_of(room.state.moves), player and player.id in room.turn
    legal = [each.uci() for each in board.legal_moves] if is_on_turn else []
    clocks = {each: room.clock(each) for each in room.seating}
    return {"fen": board.fen(), "legal": legal, "clocks": clocks, "takeback": room.state.takeback}


@game.on("hint", turn=True)
def ask_for_hint(room: Room, player: Player) -> None:
    if not any(each.bot for each in room.players.values()):
        raise Refusal("Hints are for games against the engine")
    room.start_task("hint", board_of(room.state.moves).fen(), key=player.id)


@game.on_task("hint")
def give_hint(room: Room, uci: str, player_id: str) -> None:
    room.send(player_id, "hint", uci)


@game.bot("easy", "hard", seconds=2)
def engine(seen: dict[str, Any], level: str, _random: Random) -> Move | None:
    return Move("move", best_move(seen["fen"], THINK_SECONDS[level])) if seen["legal"] else None


@game.task("hint", seconds=5)
def best_move(fen: str, seconds: float = 2) -> str:
    """It searches ever deeper, until the time is up."""
    board, deadline = chess.Board(fen), time.monotonic() + seconds
    best = next(iter(board.legal_moves))
    for depth in range(1, 20):
        found = search(board, depth, -1000, 1000, deadline)[1]
        if time.monotonic() > deadline:
            break
        best = found or best
    return best.uci()


def search(board: chess.Board, depth: int, low: int, high: int, end: float) -> tuple[int, chess.Move | None]:
    if not (moves := sorted(board.legal_moves, key=board.is_capture, reverse=True)):
        return (-500 - depth if board.is_check() else 0), None
    if depth == 0 or time.monotonic() > end:
        pieces = board.piece_map().values()
        return sum(WORTH[each.piece_type] * (1 if each.color == board.turn else -1) for each in pieces), None
    best = None
    for each in moves:
        board.push(each)
        if (score := -search(board, depth - 1, -high, -low, end)[0]) > low:
            low, best = score, each
        board.pop()
        if low >= high:
            break
    return low, best
