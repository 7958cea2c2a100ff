"""The two larger examples keep their secrets, and stay short."""

from pathlib import Path

import pytest

from examples import spades, werewolf
from salas.testing import Arena


@pytest.mark.parametrize("example", [spades, werewolf])
def test_each_is_under_120_lines(example):
    assert len(Path(example.__file__).read_text().splitlines()) < 120


def test_a_night_action_sends_nothing_to_those_who_may_not_know():
    arena = Arena(werewolf.game)
    players = [arena.connect(f"p{number}", flags=["views"]) for number in range(8)]
    arena.quick_match(*players)
    (spectator := arena.connect("spectator")).send("salas:watch", {"code": players[0].code})
    roles = arena.states[players[0].code]["roles"]
    (wolf, other_wolf), others = ([p for p in players if (roles[p.id] == "wolf") == w] for w in (True, False))
    arena.advance(3)
    for client in (*players, spectator):
        client.take()
    wolf.send("choose", others[0].id)
    assert [client.take() for client in (*others, spectator)] == [[]] * 7
    assert other_wolf.take()[0][1]["state"]["votes"] == {wolf.id: others[0].id}
    for client in (*others, spectator):
        client.assert_never_received("wolf")


def test_a_card_is_compared_as_a_value():
    arena = Arena(spades.game)
    players = [arena.connect(name, name=name) for name in ("Ada", "Chad", "Nadia", "Vlad")]
    arena.quick_match(*players)
    for player in players:
        hand = player.view["state"]["hand"]
        assert len(hand) == 13
        for card in set(spades.DECK) - set(hand):
            player.assert_never_received(card)
        with pytest.raises(AssertionError):
            player.assert_never_received(hand[0])
        with pytest.raises(AssertionError):
            player.assert_never_saw("AD")
