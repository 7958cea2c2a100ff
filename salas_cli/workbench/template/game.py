"""Two players spend their coins over three rounds of sealed bids. The higher bid takes the round."""

from random import Random
from typing import Annotated

from msgspec import Meta, Struct

import salas
from salas import Move, Player, Refusal

COINS = 20
ROUNDS = 3


class State(Struct):
    coins: dict[str, int] = {}
    wins: dict[str, int] = {}
    bids: dict[str, int] = {}
    revealed: list[dict[str, int]] = []
    round: int = 0


Room = salas.Room[State]
game = salas.Game("mygame", State)
game.allow_quick_match()
game.allow_spectators()
game.sends("revealed", dict[str, int])
SECONDS = game.setting("seconds", 30.0)


@game.starts(2)
def start(room: Room) -> None:
    room.state.coins = dict.fromkeys(room.seating, COINS)
    room.state.wins = dict.fromkeys(room.seating, 0)
    next_round(room)


def next_round(room: Room) -> None:
    room.state.round += 1
    room.give_turn(room.seating)
    room.start_timer("reveal", room.setting(SECONDS))


@game.on("bid", turn=True)
def bid(room: Room, player: Player, coins: Annotated[int, Meta(ge=0)]) -> None:
    if coins > room.state.coins[player.id]:
        raise Refusal("You do not have that many coins")
    room.state.bids[player.id] = coins
    room.end_turn(player.id)
    if not room.turn:
        reveal(room)


@game.timer("reveal")
def reveal(room: Room) -> None:
    state = room.state
    bids, state.bids = dict.fromkeys(room.seating, 0) | state.bids, {}
    for bidder, coins in bids.items():
        state.coins[bidder] -= coins
        state.wins[bidder] += coins > min(bids.values())
    state.revealed.append(bids)
    room.broadcast("revealed", bids)
    if state.round < ROUNDS:
        next_round(room)
    else:
        most = max(state.wins.values())
        finish(room, [bidder for bidder, wins in state.wins.items() if wins == most], "wins")


@game.on_leave
def leave(room: Room, player: Player) -> None:
    if room.phase == "playing":
        finish(room, list(room.players), "forfeit")


def finish(room: Room, winners: list[str], reason: str) -> None:
    room.stop_timer("reveal")
    room.finish_match({bidder: 1 if bidder in winners else 2 for bidder in room.seating}, reason)


class View(Struct, rename="camel"):
    round: int
    coins: dict[str, int]
    wins: dict[str, int]
    revealed: list[dict[str, int]]
    my_bid: int | None
    max_bid: int | None
    """None unless this player may bid now."""
    deadline: float | None


@game.view
def view(room: Room, player: Player | None) -> View:
    state, me = room.state, player.id if player else ""
    left = room.time_left("reveal")
    return View(
        round=state.round,
        coins=state.coins,
        wins=state.wins,
        revealed=state.revealed,
        my_bid=state.bids.get(me),
        max_bid=state.coins[me] if me in room.turn else None,
        deadline=None if left is None else round(room.now + left, 3),
    )


@game.bot("normal")
def bot(view: View, level: str, random: Random) -> Move | None:
    if view.max_bid is None:
        return None
    return Move("bid", random.randint(0, view.max_bid))
