"""The playground without its page."""

import contextlib
import shutil
from random import Random

import msgspec
import pytest

from salas_cli.workbench.playground import timeline
from salas_cli.workbench.playground.session import (
    AddPlayer,
    AskBot,
    CloseRoom,
    Connection,
    Declined,
    EndTask,
    GoTo,
    Playground,
    PlayOut,
    Restart,
    Send,
    SendFromBackend,
    Wait,
    WriteTest,
)
from shared import catalogue
from tests.workbench.tools import ROOT, edit, run_pytest

GAMES = ["pica", "sketchrace", "battlecards", *sorted(map(str, (ROOT / "examples").glob("*.py")))]


def open_playground(source, **settings):
    return Playground(str(source), catalogue.load_one(str(source)), settings, 30)


def shown(playground):
    return msgspec.json.decode(msgspec.json.encode(playground.snapshot()))


def changed_game(project, old, new):
    """Under another name, since the catalogue imports a file once."""
    copy = shutil.copy(project / "game.py", project / f"game{len(list(project.glob('game*')))}.py")
    edit(copy, old, new)
    return copy


def play_at_random(playground, random, steps):
    for _ in range(steps):
        now = shown(playground)
        seat, form = random.choice(now["seats"]), random.choice(now["forms"])
        payload = random.choice([None, 3, "1234", 'it\'s "<b>"\n', {"message": "ñ"}, *seat["hints"][:3]])
        if form["place"] == "backend":
            send = (
                SendFromBackend(now["rooms"][0]["code"], form["event"], payload) if now["rooms"] else Wait(1)
            )
        else:
            send = Send(seat["id"], form["event"], payload)
        drop = Connection(seat["id"], "come_back" if seat["isAway"] else "drop")
        back = GoTo(max(now["position"] - 1, len(now["seats"]) * 2 + 1))
        with contextlib.suppress(Declined):
            playground.handle(random.choice([*[AskBot(seat["id"]), send] * 4, drop, Wait(2.5, True), back]))


@pytest.mark.parametrize("source", GAMES, ids=lambda source: source.rpartition("/")[2])
def test_any_game_opens_with_everyone_in_one_room(source):
    now = shown(open_playground(source))
    [room] = now["rooms"]
    assert len(room["players"]) == now["players"] >= 2
    assert {seat["code"] for seat in now["seats"]} == {room["code"]}
    assert [seat["isSpectator"] for seat in now["seats"]].count(True) + bool(now["publicView"]) == 1
    assert not any(step["refusal"] or step["problem"] for step in now["steps"])


def test_the_saved_tests_of_random_matches_pass_under_pytest(project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "test_game.py").unlink()
    unimportable = shutil.copy(project / "game.py", project / "my-game.py")
    sources = [*GAMES, "game.py", unimportable]
    for number, source in enumerate(sources):
        playground = open_playground(source, **({"seconds": 4.0} if source == "game.py" else {}))
        for seed in range(2):
            playground.handle(Restart(shown(playground)["players"], seed))
            play_at_random(playground, Random(seed), 60)
            playground.handle(WriteTest(f"Match {number}.{seed}", save=True))
    assert f"{2 * len(sources)} passed" in run_pytest(project)
    with pytest.raises(Declined, match=r"test_match_0_0\.py exists already"):
        playground.handle(WriteTest("test_match_0_0", save=True))


@pytest.mark.parametrize(("started_in", "saved_in"), [(".", "bids"), ("elsewhere", "elsewhere")])
def test_a_saved_test_finds_the_modules_beside_a_game_in_another_folder(
    project, monkeypatch, started_in, saved_in
):
    (project / f"prices_{saved_in}.py").write_text("COINS = 30\n")
    edit(project / "game.py", "COINS = 20", f"from prices_{saved_in} import COINS")
    (project.parent / started_in).mkdir(exist_ok=True)
    monkeypatch.chdir(project.parent / started_in)
    open_playground(project / "game.py").handle(WriteTest("coins", save=True))
    assert "1 passed" in run_pytest(project.parent / saved_in, "test_coins.py")


def test_a_saved_test_passes_under_the_settings_of_a_project_above_it(tmp_path, monkeypatch):
    (folder := tmp_path / "examples").mkdir()
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --import-mode=importlib\n")
    monkeypatch.chdir(tmp_path)
    playground = open_playground(shutil.copy(ROOT / "examples/spades.py", folder / "cards.py"))
    playground.handle(PlayOut())
    assert shown(playground)["results"]
    playground.handle(WriteTest("whole", save=True))
    assert "1 passed" in run_pytest(folder, "test_whole.py")


def test_a_match_that_begins_while_the_view_raises_is_in_one_room_once_that_is_fixed(project):
    playground = open_playground(changed_game(project, "    left = room", "    1 / 0\n    left = room"))
    assert any(step["problem"] for step in shown(playground)["steps"])
    playground.use(catalogue.load_one(str(project / "game.py")), {})
    assert [room["players"] for room in shown(playground)["rooms"]] == [["ana", "ben"]]


def test_a_saved_test_fails_when_the_rules_change(project, monkeypatch):
    monkeypatch.chdir(project)
    playground = open_playground("game.py")
    playground.handle(Send("ana", "bid", 5))
    playground.handle(WriteTest("coins", save=True))
    edit(project / "game.py", "COINS = 20", "COINS = 200")
    assert "1 failed" in run_pytest(project, "test_coins.py")


def test_an_exception_is_shown_and_its_saved_test_fails_until_it_is_fixed(project, monkeypatch):
    monkeypatch.chdir(project)
    edit(project / "game.py", "bids[player.id] = coins", "bids[player.id] = coins * coins // coins")
    playground = open_playground("game.py")
    playground.handle(Send("ana", "bid", 0))
    problem = shown(playground)["steps"][-1]["problem"]
    assert problem["message"] == "ZeroDivisionError: integer division or modulo by zero"
    assert problem["trace"].count("File ") == 1 and "coins * coins // coins" in problem["trace"]

    playground.handle(WriteTest("zero", save=True))
    assert "ZeroDivisionError" in run_pytest(project, "test_zero.py")
    edit(project / "game.py", "coins * coins // coins", "coins")
    assert "1 passed" in run_pytest(project, "test_zero.py")


def test_an_endless_rule_is_interrupted_and_the_steps_outlast_it(project, monkeypatch):
    monkeypatch.setattr(timeline, "STEP_SECONDS", 0.5)
    playground = open_playground(project / "game.py")
    for sender in ("ana", "ben"):
        playground.handle(Send(sender, "bid", 4))
    before = shown(playground)

    endless = changed_game(project, "    room.end_turn(player.id)", "    while True:\n        pass")
    playground.use(catalogue.load_one(str(endless)), {})
    first, second = shown(playground)["steps"][-2:]
    assert "too long" in first["problem"]["message"] and second["skipped"]

    playground.use(catalogue.load_one(str(project / "game.py")), {})
    assert shown(playground) == before | {"reloads": 2}


def test_steps_follow_a_room_whose_code_the_new_rules_draw_differently(project):
    playground = open_playground(project / "game.py")
    other = changed_game(project, '"bids", State', '"bids", State, new_code=lambda _: "NEW"')
    playground.use(catalogue.load_one(str(other)), {})
    assert [seat["code"] for seat in shown(playground)["seats"]] == ["NEW"] * 3


def test_a_step_from_the_past_replaces_those_after_it(project):
    playground = open_playground(project / "game.py")
    start = shown(playground)["position"]
    for request in (Send("ana", "bid", 4), Wait(1), GoTo(start), Wait(0.5, True), Wait(0.5, True)):
        playground.handle(request)
    now = shown(playground)
    assert [step["text"] for step in now["steps"][start:]] == ["1 s pass"]
    assert now["rooms"][0]["timers"] == [{"name": "reveal", "seconds": 29}]


def test_a_player_who_finds_no_seat_is_told_why(project):
    playground = open_playground(project / "game.py")
    with pytest.raises(Declined, match=r"Cai is connected, but has no seat: .*full"):
        playground.handle(AddPlayer())
    assert [seat["id"] for seat in shown(playground)["seats"]] == ["ana", "ben", "cai", "spectator"]


def test_a_task_is_run_once_and_funds_are_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    playground = open_playground(ROOT / "tests" / "support" / "bank.py")
    playground.handle(Send("ana", "act", {"what": "deposit", "amount": 50}))
    playground.handle(
        Send("ana", "act", {"what": "start", "job": {"diary": str(diary := tmp_path / "diary")}})
    )
    now = shown(playground)
    assert (now["rooms"][0]["funds"], now["tasks"][0]["text"]) == ({"ana": {"chips": 50}}, "Task work 0")
    playground.handle(EndTask("work", "0"))
    playground.handle(CloseRoom(now["rooms"][0]["code"]))
    playground.handle(GoTo(100))
    assert shown(playground)["balances"] == {"ana": {"chips": 10_000}}
    playground.handle(WriteTest("bank", save=True))
    assert "1 passed" in run_pytest(tmp_path)
    assert len(diary.read_text().splitlines()) == 1
