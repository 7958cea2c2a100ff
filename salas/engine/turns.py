"""Whose turn it is, and their clocks. Each player on turn has a timer of their own, if there is a limit."""

from collections.abc import Iterable

from msgspec.structs import replace

from salas.engine.state import FIRST_MOVE_TIMER, RoomState, Turns

TIMER = "salas:turn"


def timer_of(player: str) -> str:
    return f"{TIMER}/{player}"


def is_on_turn(room: RoomState, player: str) -> bool:
    return room.turns is not None and player in room.turns.active


def give(
    room: RoomState, now: int, players: Iterable[str], milliseconds: int | None, increment: bool
) -> None:
    """End every turn, and begin these. A chess clock counts in place of `milliseconds`."""
    active = tuple(dict.fromkeys(players))
    turns = room.turns or Turns()
    clocks = _stop_clocks(room, now, turns, turns.active, increment)
    turns = room.turns = Turns(active, active[-1] if active else turns.last, clocks, turns.increment)
    if room.matched and room.matched.first_move_ms and any(map(room.is_unmoved, active)):
        room.timers[FIRST_MOVE_TIMER] = now + room.matched.first_move_ms
    for player in active:
        if (limit := turns.clocks.get(player, milliseconds)) is not None:
            room.timers[timer_of(player)] = now + limit


def end(room: RoomState, now: int, players: Iterable[str], increment: bool = True) -> None:
    if (turns := room.turns) is None:
        return
    ended = set(players).intersection(turns.active)
    active = tuple(each for each in turns.active if each not in ended)
    room.turns = replace(turns, active=active, clocks=_stop_clocks(room, now, turns, ended, increment))


def _stop_clocks(
    room: RoomState, now: int, turns: Turns, players: Iterable[str], increment: bool
) -> dict[str, int]:
    clocks = turns.clocks.copy()
    for player in players:
        due = room.timers.pop(timer_of(player), None)
        if player in clocks:
            # A clock that has run out earns no increment.
            clocks[player] = 0 if due is None else max(0, due - now) + turns.increment * increment
    return clocks


def set_clocks(room: RoomState, now: int, players: Iterable[str], milliseconds: int, increment: int) -> None:
    turns, clocks = room.turns or Turns(), dict.fromkeys(players, milliseconds)
    room.turns = replace(turns, clocks=clocks, increment=increment)
    room.timers.update({timer_of(player): now + milliseconds for player in turns.active if player in clocks})


def set_clock(room: RoomState, now: int, player: str, milliseconds: int) -> None:
    turns = room.turns or Turns()
    room.turns = replace(turns, clocks={**turns.clocks, player: milliseconds})
    if player in turns.active:
        room.timers[timer_of(player)] = now + milliseconds


def time_left(room: RoomState, now: int, player: str) -> int | None:
    if (due := room.timers.get(timer_of(player))) is not None:
        return max(0, due - now)
    return room.turns.clocks.get(player) if room.turns else None
