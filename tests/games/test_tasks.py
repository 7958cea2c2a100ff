"""Tasks, bots that think as tasks, and a room's end, in the test kit."""

import pytest
from msgspec import Struct

import salas
from salas.testing import Arena, ClosedRoom
from tests.games.test_funds import act, table


def test_a_task_runs_on_the_virtual_clock_and_its_result_comes_once():
    arena, ana = table("ana", task_seconds=2)
    act(ana, "start")
    arena.advance(1.9)
    assert [task.name for task in arena.tasks] == ["work"] and not ana.payloads("done")
    arena.advance(60)
    assert (ana.payloads("done"), arena.tasks) == ([0], [])


@pytest.mark.parametrize(
    ("how", "attempts", "ending"), [("flaky", 3, "done"), ("raise", 3, "failed"), ("give up", 1, "failed")]
)
def test_retries_are_bounded_and_keep_their_id(tmp_path, how, attempts, ending):
    arena, ana = table("ana")
    act(ana, "start", job={"how": how, "diary": str(diary := tmp_path / "diary")})
    arena.advance(60)
    lines = diary.read_text().splitlines()
    assert (len(lines), len(set(lines)), len(ana.payloads(ending))) == (attempts, 1, 1)


def test_the_test_can_give_the_outcome():
    arena, ana = table("ana", task_seconds=None)
    for key in "ab":
        act(ana, "start", job={"key": key, "how": "crash"})
    arena.advance(60)
    arena.finish_task("work", 7, key="b")
    arena.fail_task("work", key="a")
    assert (ana.payloads("done"), ana.payloads("failed")[0]["cause"]) == ([7], "timeout")


@pytest.mark.parametrize(
    ("what", "results", "runs"), [("stop", [], 0), ("start", [1], 1), ("finish", [], 1), ("close", [], 1)]
)
def test_a_result_that_is_no_longer_wanted_is_dropped(tmp_path, what, results, runs):
    arena, ana = table("ana")
    (diary := tmp_path / "diary").touch()
    act(ana, "play")
    for each in ("start", what):
        act(ana, each, job={"key": "k", "diary": str(diary)})
    arena.advance(60)
    assert (ana.payloads("done"), len(diary.read_text().splitlines())) == (results, runs)


class Count(Struct):
    moves: list[int] = []
    mood: int = 0


def counting_game():
    game = salas.Game("count", Count)
    game.starts(2)(lambda room: room.next_turn(5))
    game.on("mood")(lambda room, _player: setattr(room.state, "mood", room.state.mood + 1))
    game.on("chat")(lambda room, _player: room.broadcast("said"))

    @game.on("move", turn=True)
    def move(room, _player, number: int):
        room.state.moves.append(number)
        room.next_turn(5)

    @game.view
    def view(room, player):
        return {
            "mine": player.id in room.turn,
            "mood": room.state.mood,
            "left": room.clock(player.id),
            "now": room.now,
        }

    game.bot("only", seconds=2)(
        lambda seen, _level, _random: salas.Move("move", seen["mood"]) if seen["mine"] else None
    )
    return game


@pytest.mark.parametrize(
    ("event", "after_two_seconds", "in_the_end"), [("chat", [9, 0], [9, 0]), ("mood", [9], [9, 1])]
)
def test_a_thinking_bots_move_counts_only_for_the_view_that_it_saw(event, after_two_seconds, in_the_end):
    arena = Arena(counting_game())
    (ana := arena.connect("ana")).send("salas:play-bot")
    ana.send("move", 9)
    arena.advance(1.5)
    ana.send(event)
    arena.advance(0.5)
    assert arena.states[ana.code]["moves"] == after_two_seconds
    arena.advance(2)
    assert arena.states[ana.code]["moves"] == in_the_end


def test_a_bot_whose_task_fails_is_asked_again():
    arena = Arena(counting_game(), task_seconds=None)
    (ana := arena.connect("ana")).send("salas:play-bot")
    ana.send("move", 9)
    arena.advance(1)
    arena.fail_task("salas:bot", key="bot-1")
    arena.advance(3)
    assert [task.key for task in arena.tasks] == ["bot-1"]


def test_a_thinking_bot_moves_for_a_late_player():
    arena = Arena(counting_game(), task_seconds=2)
    (ana := arena.connect("ana")).send("salas:create")
    arena.connect("ben").send("salas:join", {"code": ana.code})
    arena.advance(7.5)
    assert arena.states[ana.code]["moves"] == [0]


@pytest.mark.parametrize("reason", ["empty", "rule", "idle", "backend", "operator", "quarantined"])
def test_the_game_learns_of_its_end_once(reason):
    arena, ana = table("ana")
    code = ana.code
    if reason in ("empty", "rule"):
        act(ana, "close") if reason == "rule" else ana.send("salas:leave")
    else:
        arena.close_room(code, reason)
    assert ([each.payload for each in arena.notifications], arena.closed) == (
        [reason],
        [ClosedRoom(code, reason)],
    )


def test_a_room_closes_and_pays_out_though_its_hook_raises():
    arena, ana = table("ana", settings={"on_close": "raise"})
    act(ana, "deposit", 50)
    with pytest.raises(ValueError):
        arena.close_room(ana.code)
    arena.advance(0)
    assert (arena.states, arena.balance(ana, "chips")) == ({}, 100)
