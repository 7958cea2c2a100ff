from game import game

from salas.testing import Arena, Client


def start() -> tuple[Arena, Client, Client]:
    arena = Arena(game)
    ana, ben = arena.connect("ana"), arena.connect("ben")
    ana.send("salas:create")
    ben.send("salas:join", {"code": ana.code})
    return arena, ana, ben


def test_a_bid_stays_sealed_until_time_is_up() -> None:
    arena, ana, ben = start()
    ana.send("bid", 13)
    ben.assert_never_saw(13)
    arena.advance(30)
    assert ben.payloads("revealed") == [{"ana": 13, "ben": 0}]


def test_whoever_takes_more_rounds_wins() -> None:
    arena, ana, ben = start()
    for hers, his in [(13, 1), (4, 5), (3, 14)]:
        ana.send("bid", hers)
        ben.send("bid", his)
    assert arena.matches[0].ranks == {"ben": 1, "ana": 2}


def test_nobody_bids_more_than_they_have() -> None:
    _, ana, _ = start()
    ana.send("bid", 1000)
    assert ana.payloads("salas:error")[0]["message"] == "You do not have that many coins"


def test_leaving_forfeits() -> None:
    _, ana, ben = start()
    ana.leave()
    assert ben.view["result"]["reason"] == "forfeit"
