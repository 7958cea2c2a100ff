"""`salas check` finds each kind of fault, and none in the games that are here."""

import subprocess
from pathlib import Path

import pytest

from salas.testing import Arena
from salas.testing.check import Checker
from salas_cli.launcher import salas_program
from shared import catalogue
from tests.conftest import EXAMPLES
from tests.games import faulty


def findings(game, matches):
    checker = Checker(game, {})
    return [finding for seed in range(matches) if (finding := checker.play(seed))], checker.counts


def run_pasted(finding, game):
    names = {"Arena": Arena, "game": game}
    exec(finding.test, names)
    next(test for name, test in names.items() if name.startswith("test_"))()


@pytest.mark.parametrize("fault", ["exception", "ending", "clock", "determinism", "growth"])
def test_a_planted_fault_is_found_as_a_short_test_that_passes_once_it_is_fixed(fault):
    (finding,), _ = findings(faulty.race(fault), 40)
    assert finding.kind == fault and len(finding.test.splitlines()) <= 14
    with pytest.raises(KeyError if fault == "exception" else AssertionError):
        run_pasted(finding, faulty.race(fault))
    run_pasted(finding, faulty.race())


@pytest.mark.parametrize(
    "source", ["pica", "sketchrace", "battlecards", *EXAMPLES], ids=lambda each: Path(each).stem
)
def test_the_games_here_have_none(source):
    found, counts = findings(catalogue.load_one(str(source)), 10)
    assert found == [] and counts["steps"] > 100
    assert counts["finished"] or source == "battlecards"


def test_the_command_says_where_the_fault_is_and_fails():
    done = subprocess.run(
        [salas_program(), "check", faulty.__file__, "--matches", "40"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "# exception: KeyError: 3, at faulty.py:" in done.stdout
    compile(done.stdout, "output", "exec")


def test_a_bot_that_would_pass_its_budget_is_named_at_once(tmp_path):
    source = (Path(__file__).parents[2] / "examples" / "chess" / "chess_game.py").read_text()
    (path := tmp_path / "slow.py").write_text(source.replace(", seconds=2)", ")"))
    done = subprocess.run([salas_program(), "check", path], capture_output=True, text=True)
    assert done.returncode == 1 and "# slow: a rule or a bot took more than 0.5 s" in done.stdout


def test_a_games_own_invariant_is_checked():
    game = faulty.race()

    @game.invariant
    def nobody_wins(room):
        assert room.phase != "over"

    (finding,), _ = findings(game, 10)
    assert "AssertionError" in finding.message and "test_check.py" in finding.message
