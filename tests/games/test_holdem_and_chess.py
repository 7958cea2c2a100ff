"""The two examples that have funds and tasks."""

from pathlib import Path

import pytest

import salas
from salas.testing import Arena
from salas.testing.check import Checker
from salas_cli.workbench.limits import TimedLimits
from shared.catalogue import load_one
from tests.games.test_tasks import Count

EXAMPLES = Path(__file__).parents[2] / "examples"
HOLDEM, CHESS = EXAMPLES / "holdem" / "holdem.py", EXAMPLES / "chess" / "chess_game.py"


@pytest.mark.parametrize("path", [HOLDEM, CHESS], ids=lambda path: path.stem)
def test_it_is_short_and_passes_the_check(path):
    checker = Checker(load_one(str(path)), {}, ["growth", "ending"], TimedLimits(0, runs_tasks=False))
    assert [finding for seed in range(15) if (finding := checker.play(seed))] == []
    assert checker.counts["finished"] and len(path.read_text().splitlines()) < 150


def test_hands_are_ranked():
    load_one(str(HOLDEM))
    from holdem import best

    hands = "Ac Kd 9h 5s 3c|2c 2d 9h 5s 3c|2c 2d 3h 3s 9c|2c 2d 2h 5s 3c|Ac 2d 3h 4s 5c|2c 3d 4h 5s 6c"
    hands += "|2c 3c 4c 5c 7c|2c 2d 2h 3s 3c|2c 2d 2h 2s 3c|Ac 2c 3c 4c 5c"
    values = [best(hand.split()) for hand in hands.split("|")]
    assert values == sorted(set(values))


@pytest.mark.parametrize("seed", range(12))
def test_an_all_in_wins_no_more_than_it_matched(seed):
    arena, stacks = Arena(load_one(str(HOLDEM)), seed=seed, balance=100), {"ana": 10, "ben": 40, "cai": 100}
    from holdem import best

    players = {name: arena.connect(name, subject=name) for name in stacks}
    for name, player in players.items():
        player.send("sit" if players["ana"].code else "open", players["ana"].code)
        player.send("buy-in", stacks[name])
    arena.advance(3)
    while not arena.matches:
        state = players["ana"].view["state"]
        players[state["turn"][0]].send("bet", state["chips"][state["turn"][0]])
    [showdown], board = players["ana"].payloads("showdown"), players["ana"].view["state"]["board"]
    score, expected = (
        {name: best(cards + board) for name, cards in showdown["hands"].items()},
        dict.fromkeys(stacks, 0),
    )
    for pot, rivals in ((30, ["ana", "ben", "cai"]), (60, ["ben", "cai"]), (60, ["cai"])):
        for winner in (winners := [name for name in rivals if score[name] == max(map(score.get, rivals))]):
            expected[winner] += pot // len(winners)
    arena.close_room(players["ana"].code, "operator")
    assert {name: arena.balance(name, "chips") - 100 + stacks[name] for name in stacks} == expected


def test_takebacks_earn_no_time_and_spectators_chat_among_themselves():
    arena = Arena(load_one(str(CHESS)))
    code, (ana, ben, cai) = (
        arena.create_room("ana", "ben", mode="blitz"),
        (arena.connect(n, subject=n) for n in ("ana", "ben", "cai")),
    )
    for client, event in ((ana, "salas:resume"), (ben, "salas:resume"), (cai, "salas:watch")):
        client.send(event, {"code": code})
    ana.send("move", " E2E4")
    for client in (ana, ben):
        client.send("takeback")
    cai.send("chat", "d4 is better")
    cai.send("move", "d2d4")
    assert ana.view["state"]["clocks"] == {"ana": 182, "ben": 180}
    assert (len(cai.payloads("chat")), ana.payloads("chat"), cai.payloads("salas:error")[0]["code"]) == (
        1,
        [],
        "spectator",
    )


def test_the_engine_answers():
    arena = Arena(load_one(str(CHESS)))
    (ana := arena.connect("ana")).send("salas:play-bot", {"level": "easy"})
    ana.send("move", "e2e4")
    arena.advance(2)
    assert ana.view["state"]["legal"] and len(arena.states[ana.code]["moves"]) == 2


def test_one_clock_can_be_set():
    game = salas.Game("odds", Count)

    @game.starts(2)
    def begin(room):
        room.set_clocks(60)
        room.next_turn()
        room.set_clock("ana", 5)

    game.on_timeout(lambda room, player: room.broadcast("late", [player.id, room.clock("ben")]))
    arena = Arena(game)
    (ana := arena.connect("ana")).send("salas:create")
    arena.connect("ben").send("salas:join", {"code": ana.code})
    arena.advance(5)
    assert ana.payloads("late") == [["ana", 60]]
