"""Bids: two players spend 20 coins over three rounds of sealed bids. The higher bid takes the round."""

from typing import Annotated

from msgspec import Meta, Struct

import salas
from salas import Player, Refusal


class State(Struct):
    coins: dict[str, int] = {}
    wins: dict[str, int] = {}
    bids: dict[str, int] = {}
    round: int = 0


Room = salas.Room[State]
game = salas.Game("bids", State)
SECONDS = game.setting("seconds", 15.0)


@game.creates("bids:create")
@game.joins("bids:join")
def sit_down(room: Room, player: Player) -> None:
    if room.phase != "waiting":
        raise game.refusal("room_full")
    room.state.coins[player.id], room.state.wins[player.id] = 20, 0
    room.send(player.id, "seated", {"code": room.code})
    if len(room.players) == 2:
        room.phase = "playing"
        room.start_match()
        next_round(room)


def next_round(room: Room) -> None:
    room.state.round += 1
    room.broadcast("round", {"number": room.state.round, "coins": room.state.coins})
    room.start_timer("reveal", room.setting(SECONDS))


@game.on("bid")
def bid(room: Room, player: Player, coins: Annotated[int, Meta(ge=0)]) -> None:
    if room.phase != "playing" or player.id in room.state.bids:
        raise Refusal("You cannot bid now")
    if coins > room.state.coins[player.id]:
        raise Refusal("You do not have that many coins")
    room.state.bids[player.id] = coins
    if len(room.state.bids) == 2:
        reveal(room)


@game.timer("reveal")
def reveal(room: Room) -> None:
    state = room.state
    bids, state.bids = dict.fromkeys(state.coins, 0) | state.bids, {}
    for bidder, coins in bids.items():
        state.coins[bidder] -= coins
        state.wins[bidder] += coins > min(bids.values())
    room.broadcast("revealed", bids)
    if state.round < 3:
        next_round(room)
    else:
        most = max(state.wins.values())
        finish(room, [bidder for bidder, wins in state.wins.items() if wins == most], "wins")


@game.on_leave
def leave(room: Room, player: Player) -> None:
    if room.phase == "playing":
        finish(room, list(room.players), "forfeit")


def finish(room: Room, winners: list[str], reason: str) -> None:
    room.phase = "over"
    room.stop_timer("reveal")
    room.broadcast("over", {"winners": winners, "reason": reason})
    room.finish_match({bidder: 1 if bidder in winners else 2 for bidder in room.state.coins}, reason)
