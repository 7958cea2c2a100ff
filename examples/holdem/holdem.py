"""No-limit hold'em for up to nine, with side pots. Players buy in with chips from their balances."""

from collections import Counter
from itertools import combinations

from msgspec import Struct

import salas
from salas import Player, Refusal

CHIPS, POT, BLINDS, SECONDS, RANKS = "chips", "pot", (1, 2), 20, "23456789TJQKA"


class State(Struct):
    deck: list[str] = []
    board: list[str] = []
    hands: dict[str, list[str]] = {}  # Of those who have not folded, from the button's left.
    paid: dict[str, int] = {}  # In this hand.
    to_act: list[str] = []
    least_raise: int = 0
    dealt: int = 0


Room = salas.Room[State]
game = salas.Game("holdem", State, namespace="/holdem", phases=("waiting", "playing"))


@game.creates("open")
@game.joins("sit")
def sit(room: Room, _player: Player) -> None:
    if len(room.players) > 9:
        raise game.refusal("room_full")


@game.on("buy-in")
def buy_in(room: Room, player: Player, chips: int) -> None:
    room.deposit(player.id, CHIPS, chips)


@game.on_deposit
def bought_in(room: Room, player: Player, _asset: str, _amount: int) -> None:
    if player.id in room.state.hands:
        raise Refusal("You cannot add chips during your hand")
    if room.phase == "waiting" and room.time_left("deal") is None:
        room.start_timer("deal", 3)


@game.timer("deal", pacing=True)
def deal(room: Room) -> None:
    if len(ids := [each for each in room.players if room.funds(each, CHIPS)]) < 2:
        return
    first = room.state.dealt % len(ids)
    ids, deck = ids[first:] + ids[:first], room.random.sample([r + s for r in RANKS for s in "cdhs"], 52)
    hands = {each: [deck.pop(), deck.pop()] for each in ids}
    room.phase, dealt = "playing", room.state.dealt + 1
    room.state = State(deck, [], hands, dict.fromkeys(ids, 0), ids[2:] + ids[:2], BLINDS[1], dealt)
    room.start_match()
    for each, blind in zip(ids, BLINDS, strict=False):
        pay(room, each, min(blind, room.funds(each, CHIPS)))
    go_on(room)


def pay(room: Room, player_id: str, chips: int) -> None:
    room.transfer(player_id, POT, CHIPS, chips)
    room.state.paid[player_id] += chips


@game.on("bet", turn=True)
def bet(room: Room, player: Player, chips: int) -> None:
    """0 checks, what is owed calls, more raises, and all that the player has is always allowed."""
    state, ids = room.state, list(room.state.hands)
    more, place = chips - (max(state.paid.values()) - state.paid[player.id]), ids.index(player.id)
    if chips != room.funds(player.id, CHIPS) and more != 0 and more < state.least_raise:
        raise Refusal(f"Put in {chips - more} to call, or at least {state.least_raise} more to raise")
    pay(room, player.id, chips)
    state.to_act = ids[place + 1 :] + ids[:place] if more > 0 else state.to_act[1:]
    state.least_raise = max(state.least_raise, more)
    go_on(room)


@game.on("fold", turn=True)
@game.on_timeout
@game.on_leave  # Salas sends the rest of a leaver's chips back to their balance.
def fold(room: Room, player: Player) -> None:
    if room.state.hands.pop(player.id, None):
        go_on(room)


def go_on(room: Room) -> None:
    state = room.state
    able = [each for each in state.hands if room.funds(each, CHIPS)]
    while len(state.hands) > 1:
        state.to_act = [each for each in state.to_act if each in able]
        if state.to_act and (len(able) > 1 or state.paid[able[0]] < max(state.paid.values())):
            return room.give_turn(state.to_act[0], SECONDS)
        if len(state.board) == 5:
            break
        state.board += [state.deck.pop() for _ in range(1 if state.board else 3)]
        state.to_act, state.least_raise = able, BLINDS[1]
    return show_down(room)


def show_down(room: Room) -> None:
    """Each all-in caps a pot. The last one also has whatever those who folded paid above it."""
    state, below, won = room.state, 0, Counter[str]()
    score = {each: best(cards + state.board) for each, cards in state.hands.items()}
    for cap in sorted({state.paid[each] for each in score}):
        rivals = [each for each in score if state.paid[each] >= cap]
        is_last = cap == max(state.paid[each] for each in score)
        pot = sum(max(0, (paid if is_last else min(paid, cap)) - below) for paid in state.paid.values())
        winners = [each for each in rivals if score[each] == max(map(score.__getitem__, rivals))]
        won.update({each: (pot + len(winners) - 1 - n) // len(winners) for n, each in enumerate(winners)})
        below = cap
    for each, chips in won.items():
        room.transfer(POT, each, CHIPS, chips)
    room.broadcast("showdown", {"hands": state.hands if len(score) > 1 else {}, "won": won})
    room.finish_match({each: 1 if won[each] else 2 for each in state.paid}, "showdown", rated=False)
    room.phase, state.hands = "waiting", {}
    room.start_timer("deal", 3)


def best(cards: list[str]) -> tuple[int, ...]:
    return max(map(value, combinations(cards, 5)), default=())


def value(five: tuple[str, ...]) -> tuple[int, ...]:
    counts = Counter(RANKS.index(card[0]) for card in five)
    ranks = sorted(counts, key=lambda rank: (counts[rank], rank), reverse=True)
    ranks = [3, 2, 1, 0, -1] if ranks == [12, 3, 2, 1, 0] else ranks
    straight, flush = len(ranks) == 5 and ranks[0] - ranks[4] == 4, len({card[1] for card in five}) == 1
    kind = {(4, 2): 7, (3, 2): 6, (3, 3): 3, (2, 3): 2, (2, 4): 1}.get((max(counts.values()), len(ranks)), 0)
    return max(kind, 4 * straight, 5 * flush, 8 * (straight and flush)), *ranks


@game.view
def view(room: Room, player: Player | None) -> dict[str, object]:
    state, stacks = room.state, {each: room.funds(each, CHIPS) for each in [*room.players, POT]}
    table = {"board": state.board, "paid": state.paid, "playing": list(state.hands), "turn": room.turn}
    return table | {"chips": stacks, "cards": state.hands.get(player.id) if player else None}


@game.invariant
def the_pot_holds_what_was_paid(room: Room) -> None:
    assert room.funds(POT, CHIPS) == (sum(room.state.paid.values()) if room.state.hands else 0)
