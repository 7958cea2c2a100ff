"""What a game can leave to Salas: seats, teams, turns, clocks, bots that stand in, and no-shows."""

import pytest
from msgspec import Struct

import salas
from salas import Move
from salas.games import pica
from salas.testing import ACK, Arena


class State(Struct):
    moves: list[str] = []


def game_of(players=2, *, teams=0, clock=None, takeover=None, **quick_match):
    game = salas.Game("table", State)
    game.allow_quick_match(**quick_match)

    @game.starts(players, teams=teams)
    def start(room):
        if clock:
            room.set_clocks(*clock)
        room.next_turn(10)

    @game.on("move", turn=True)
    def move(room, player):
        room.state.moves.append(player.id)
        room.next_turn(10)

    @game.on("win")
    def win(room, player):
        room.finish_match({each: 1 + (each != player.id) for each in room.seating}, "won")

    @game.on("close")
    def close(room, _player):
        room.broadcast("goodbye")
        room.state.moves.append("close")
        room.close()

    if takeover is None:
        game.on_timeout(
            lambda room, late: room.finish_match({p: 1 + (p == late.id) for p in room.seating}, "late")
        )
    game.view(
        lambda room, me: {
            "mine": bool(me) and me.id in room.turn,
            "moves": room.state.moves,
            "clocks": list(map(room.clock, room.seating)),
        }
    )
    game.bot("only", takes_over_after=takeover)(lambda view, *_: Move("move") if view["mine"] else None)
    return game


def gather(arena, *names):
    host, *guests = clients = [arena.connect(name, user=name) for name in names]
    host.send("salas:create")
    for guest in guests:
        guest.send("salas:join", {"code": host.code.lower()})
    return clients


def queue(arena, *names, **search):
    clients = [arena.connect(name, user=name) for name in names]
    for client in clients:
        client.send("salas:quick-match", search)
    return clients


def refusals(client):
    return [error["code"] for error in client.payloads("salas:error")]


def test_teams_alternate_turns_go_round_and_anyone_else_is_refused():
    ana, ben, cai, dee, late = gather(Arena(game_of(4, teams=2)), "ana", "ben", "cai", "dee", "late")
    assert [player["team"] for player in ana.view["players"]] == [0, 1, 0, 1]
    for client in (ben, ana, ben, cai, dee, ana):
        client.send("move", ack=client is ana)
    assert ana.view["state"]["moves"] == ["ana", "ben", "cai", "dee", "ana"]
    assert (refusals(ben), refusals(late), ana.payloads(ACK)) == (
        ["not_your_turn"],
        ["room_full"],
        [None, None],
    )
    ana.send("win")
    ben.send("move")
    assert (ana.view["phase"], refusals(ben)[1:]) == ("over", ["not_your_turn"])


def test_only_the_host_starts_a_table_that_is_not_full_and_only_with_enough():
    ana, ben = gather(Arena(game_of((3, 5))), "ana", "ben")
    ana.send("salas:start")
    ana.send("salas:add-bot")
    ben.send("salas:start")
    assert (refusals(ana), refusals(ben), ana.view["phase"]) == (["too_few"], ["unavailable"], "waiting")
    ana.send("salas:start")
    assert ana.view["phase"] == "playing"


def test_a_chess_clock_runs_on_its_own_turns_gains_its_increment_and_stands_still_in_an_outage():
    arena = Arena(game_of(clock=(60, 2)))
    ana, ben = gather(arena, "ana", "ben")
    arena.advance(25)
    ana.send("move")
    arena.advance(5)
    arena.outage(40)
    assert ana.view["state"]["clocks"] == [37, 55]
    ben.send("move")
    arena.advance(36.9)
    assert arena.matches == []
    arena.advance(0.1)
    assert (arena.matches[0].ranks, ana.view["state"]["clocks"]) == ({"ana": 2, "ben": 1}, [0, 57])


def test_a_bot_takes_a_seat_over_and_hands_it_back():
    arena = Arena(game_of(takeover=3))
    ana, ben = gather(arena, "ana", "ben")
    ana.drop()
    arena.advance(3.6)
    assert (ben.view["state"]["moves"], ben.view["players"][0]["handedOver"]) == ([], True)
    arena.advance(0.1)
    ana.come_back()
    ben.send("move")
    arena.advance(9)
    assert ben.view["state"]["moves"] == ["ana", "ben"]
    arena.advance(1)
    assert ben.view["state"]["moves"] == ["ana", "ben", "ana"]


def test_a_bot_plays_on_for_a_leaver_whose_loss_counts():
    arena = Arena(game_of(takeover=3))
    ana, ben = gather(arena, "ana", "ben")
    ana.leave()
    arena.advance(1)
    ana.send("salas:rooms")
    ben.send("win")
    assert (ben.view["state"]["moves"], ana.payloads("salas:rooms")) == (["ana"], [{"items": []}])
    assert (arena.matches[0].ranks, arena.matches[0].rated) == ({"ana": 2, "ben": 1}, True)


def test_two_who_drop_a_moment_apart_have_abandoned_their_match():
    arena = Arena(pica.game)
    players = queue(arena, "ana", "ben")
    for player in players:
        player.send("secret", "1234")
    for player in players:
        arena.advance(1)
        player.drop()
    arena.advance(40)
    assert [(match.reason, match.rated) for match in arena.matches] == [("abandoned", False)]


def test_a_first_move_is_timed_from_the_players_own_turn_and_no_bot_makes_it():
    arena = Arena(game_of(takeover=1, first_move_seconds=8))
    ana, ben = queue(arena, "ana", "ben")
    ben.drop()
    arena.advance(7)
    ana.send("move")
    arena.advance(7.9)
    assert ana.view["state"]["moves"] == ["ana"]
    arena.advance(0.1)
    assert (refusals(ana), arena.matches) == (["no_first_move"], [])


def test_a_leaver_who_is_not_awaited_calls_nothing_off():
    ana, _, cai = queue(Arena(game_of(3, takeover=1)), "ana", "ben", "cai")
    ana.send("move")
    cai.leave()
    assert ana.view["phase"] == "playing"


def test_turns_keep_their_order_in_a_game_that_seats_its_players_itself():
    game = salas.Game("open", State)
    game.joins("join", create=True)(lambda room, player: None)
    game.on("pass")(lambda room, player: room.next_turn())
    game.on_leave(lambda room, player: room.next_turn())
    game.view(lambda room, player: room.turn)
    arena = Arena(game)
    ana, ben, _ = clients = [arena.connect(name) for name in ("ana", "ben", "cai")]
    for client in clients:
        client.send("join", "R")
    ana.send("pass")
    ana.send("pass")
    ben.leave()
    assert ana.view["state"] == ["cai"]


def test_a_view_that_goes_by_the_time_is_pushed_when_its_timer_fires():
    game = salas.Game("quiz", State)
    game.creates("create")(lambda room, player: room.start_timer("hide", 5))
    game.timer("hide")(lambda room: room.state.moves.append("shown"))
    game.view(lambda room, player: None if room.time_left("hide") else "the answer")
    arena = Arena(game)
    (ana := arena.connect("ana", flags=["views"])).send("create")
    arena.advance(5)
    assert [view["state"] for view in ana.payloads("salas:view")] == [None, "the answer"]


@pytest.mark.parametrize("takeover", [None, 3])
def test_a_match_that_everyone_quits_is_abandoned(takeover):
    arena = Arena(game_of(takeover=takeover))
    for client in gather(arena, "ana", "ben"):
        client.leave()
    assert [(m.ranks, m.reason, m.rated) for m in arena.matches] == [
        ({"ana": 1, "ben": 1}, "abandoned", False)
    ]


def test_a_rule_closes_its_room_after_its_events():
    arena = Arena(game_of())
    ana, ben = gather(arena, "ana", "ben")
    (viewer := arena.connect("viewer", user="ben", flags=["views"])).send("salas:resume", {"code": ben.code})
    viewer.take()
    ana.send("close")
    assert [event[0] for event in viewer.take()] == ["goodbye", "salas:view", "salas:error", "salas:left"]
    assert (arena.states, arena.matches) == ({}, [])


def test_a_party_is_one_team_however_its_name_is_typed_and_bots_fill_the_rest():
    arena = Arena(game_of(4, teams=2, bots=True, wait_seconds=5))
    ana, cai, ben = (
        *queue(arena, "ana", party="The A Team"),
        *queue(arena, "cai"),
        *queue(arena, "ben", party=" the a  team", partySize="2"),
    )
    arena.advance(4.9)
    assert ana.code is None
    arena.advance(0.1)
    teams = {player["id"]: player["team"] for player in cai.view["players"]}
    assert teams["ana"] == teams["ben"] != teams["cai"] == teams["bot-3"] and ben.view["phase"] == "playing"


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        ({"mode": "blitz"}, "`mode`"),
        ({"party": "x", "partySize": 3}, "1 to 2"),
        ({"partySize": 2}, "`party`"),
    ],
)
def test_a_bad_search_is_told_its_cause(search, cause):
    (ana,) = queue(Arena(game_of(4, teams=2)), "ana", **search)
    assert cause in ana.payloads("salas:error")[0]["message"]


def test_each_mode_has_its_own_queue_and_size():
    game = game_of((2, 4), mode="crowd")
    game.allow_quick_match(2, mode="duel")
    arena = Arena(game)
    (ana,), (ben, cai) = queue(arena, "ana"), queue(arena, "ben", "cai", mode=" Duel")
    assert (ana.code, ana.payloads("salas:queued")) == (None, [{"game": "table", "mode": "crowd"}])
    assert ben.code == cai.code and ben.view["phase"] == "playing"


@pytest.mark.parametrize("how", ["lets the clock run out", "leaves"])
def test_one_who_never_moves_costs_the_others_nothing(how):
    arena = Arena(game_of(3))
    ana, ben, cai = queue(arena, "ana", "ben", "cai")
    (later,) = queue(arena, "later")
    ana.send("move")
    arena.advance(10) if how != "leaves" else ben.leave()
    assert (refusals(ana), refusals(ben)) == (["no_first_move"], [] if how == "leaves" else ["inactive"])
    assert (arena.matches, ben.code) == ([], None)
    assert ana.code == cai.code == later.code is not None


def test_a_game_with_no_turns_can_ask_for_a_first_move():
    arena = Arena(pica.game)
    ana, ben = queue(arena, "ana", "ben")
    ana.send("secret", "1234")
    arena.advance(120)
    assert [each.events[-1][0] for each in (ana, ben)] == ["salas:queued", "salas:left"]
