"""Spades, for two teams of two. Each bids the tricks that they will take, and spades are trumps."""

from random import Random
from typing import Annotated, Any

from msgspec import Meta, Struct

import salas
from salas import Move, Player, Refusal

RANKS = "23456789TJQKA"
DECK = [rank + suit for suit in "CDHS" for rank in RANKS]


class State(Struct):
    hands: dict[str, list[str]] = {}
    bids: dict[str, int] = {}
    tricks: dict[str, int] = {}
    trick: list[tuple[str, str]] = []
    scores: tuple[int, ...] = (0, 0)
    deals: int = 0


Room = salas.Room[State]
game = salas.Game("spades", State, namespace="/spades", phases=("waiting", "bidding", "playing", "over"))
game.allow_quick_match(teams=2, team_size=2, bots=True)
game.allow_spectators()
SECONDS, DEALS = game.setting("seconds", 20.0), game.setting("deals", 4)


@game.starts(4, teams=2)
def deal(room: Room) -> None:
    state, deck = room.state, room.random.sample(DECK, len(DECK))
    state.hands = {each: sorted(deck[n::4], key=DECK.index) for n, each in enumerate(room.seating)}
    state.bids, state.tricks = {}, dict.fromkeys(room.seating, 0)
    room.phase = "bidding"
    room.give_turn(room.seating[state.deals % 4], room.setting(SECONDS))


@game.on("bid", turn=True)
def bid(room: Room, player: Player, tricks: Annotated[int, Meta(ge=0, le=13)]) -> None:
    if room.phase != "bidding":
        raise Refusal("The bidding is over")
    room.state.bids[player.id] = tricks
    if len(room.state.bids) == 4:
        room.phase = "playing"
    room.next_turn(room.setting(SECONDS))


def playable(state: State, player_id: str) -> list[str]:
    hand = state.hands[player_id]
    return [card for card in hand if state.trick and card[1] == state.trick[0][1][1]] or hand


@game.on("play", turn=True)
def play(room: Room, player: Player, card: str) -> None:
    state, card = room.state, card.strip().upper()
    if room.phase != "playing" or card not in playable(state, player.id):
        raise Refusal("Play a card from your hand, and follow suit if you can")
    state.hands[player.id].remove(card)
    state.trick.append((player.id, card))
    room.broadcast("played", {"by": player.id, "card": card})
    if len(state.trick) < 4:
        return room.next_turn(room.setting(SECONDS))
    suit = state.trick[0][1][1]
    winner, _ = max(
        state.trick, key=lambda each: (each[1][1] == "S", each[1][1] == suit, RANKS.index(each[1][0]))
    )
    state.tricks[winner] += 1
    state.trick = []
    return room.give_turn(winner, room.setting(SECONDS)) if state.hands[winner] else score(room)


def points(room: Room, team: int) -> int:
    partners = [each.id for each in room.players.values() if each.team == team]
    promised, taken = (
        sum(counts[each] for each in partners) for counts in (room.state.bids, room.state.tricks)
    )
    return 10 * promised + taken - promised if taken >= promised else -10 * promised


def score(room: Room) -> None:
    state = room.state
    state.scores = tuple(before + points(room, team) for team, before in enumerate(state.scores))
    state.deals += 1
    if state.deals < room.setting(DEALS):
        return deal(room)
    ranks = {
        each.id: 1 + (state.scores[each.team or 0] < max(state.scores)) for each in room.players.values()
    }
    return room.finish_match(ranks, "points", replay={"scores": state.scores})


@game.view
def view(room: Room, player: Player | None) -> dict[str, Any]:
    state, me = room.state, player.id if player else ""
    shown = {"bids": state.bids, "tricks": state.tricks, "trick": state.trick, "scores": state.scores}
    return shown | {
        "turn": room.turn,
        "hand": state.hands.get(me, []),
        "mayBid": me in room.turn and room.phase == "bidding",
        "playable": playable(state, me) if me in room.turn and room.phase == "playing" else [],
    }


@game.bot("normal", takes_over_after=5)
def bot(view: dict[str, Any], _level: str, random: Random) -> Move | None:
    if view["mayBid"]:
        return Move("bid", sum(card[0] == "A" or card in ("KS", "QS", "JS") for card in view["hand"]))
    return Move("play", random.choice(view["playable"])) if view["playable"] else None
