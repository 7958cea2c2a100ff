"""What an operator types, and the arithmetic behind the figures."""

import subprocess
import sys

import pytest
import typer
from msgspec.structs import replace
from typer.testing import CliRunner

from salas_cli.loadtest import session
from salas_cli.loadtest.charts import chart
from salas_cli.loadtest.command import loadtest
from salas_cli.loadtest.results import with_stalls
from salas_cli.loadtest.run import Interval
from salas_cli.loadtest.stats import Latencies


@pytest.fixture
def invoke(monkeypatch):
    """Reads a command line, and gives what would have been run."""
    app, runs = typer.Typer(rich_markup_mode=None), []
    app.command()(loadtest)
    monkeypatch.setattr(session, "run_load_test", lambda *arguments: runs.append(arguments) or 0)

    def invoke(*arguments, **env):
        result = CliRunner().invoke(app, arguments, env=env)
        return result, runs.pop() if runs else None

    return invoke


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("ftp://localhost", "expected a URL"),
        ("localhost:99999", "expected a URL"),
        ("http://user:hunter2@localhost", "without a user or password"),
        ("localhost --game chess", "no game is named 'chess'"),
        ("localhost --game pica=0", "the weight of pica"),
        ("localhost --rooms 0", "--rooms"),
        ("localhost --think nan", "--think"),
        ("localhost --duration inf", "--duration"),
        ("localhost --matchmade 20", "--matchmade"),
        ("localhost --game battlecards --matchmade 1", "only pica has matchmaking"),
        ("localhost --threshold fast", "expected a condition"),
        ("localhost --threshold move.p42<5", "no figure is named 'move.p42'"),
        ("localhost --threshold errors<5ms", "errors is not a time"),
        ("localhost --step 5", "it needs --capacity"),
        ("localhost --html no/such/folder/report.html", "not a folder"),
        ("localhost --html out --json out", "--json writes there too"),
    ],
)
def test_a_bad_option_is_named_before_anything_runs(invoke, arguments, complaint):
    result, run = invoke(*arguments.split())
    assert (result.exit_code, run) == (2, None)
    assert complaint in result.output
    assert "hunter2" not in result.output


def test_options_as_people_type_them(invoke):
    _, clean = invoke(
        *("http://localhost:1", "https://localhost/game", "--game=pica=3,sketchrace"),
        *("--threshold=move.p99<1500", "--token=secret"),
    )
    _, typed = invoke(
        *(" localhost:1/ ,WSS://localhost/game/socket.io/", "--game= Pica = 3", "--game=SketchRace"),
        "--threshold= Move.P99 < 1.5 s",
        SALAS_LOADTEST_TOKEN="secret\n",
    )
    assert typed == clean
    assert clean[0].urls == ["http://localhost:1", "https://localhost/game"]


def test_capacity_has_a_latency_objective_and_ten_steps_unless_told(invoke):
    _, (_, _, thresholds, step, _, _) = invoke(
        "localhost", "--capacity", "--rooms=995", "--threshold=errors<5"
    )
    assert list(map(str, thresholds)) == ["errors<5", "move.p99<100", "moves_per_second>0"]
    assert step == 100


def test_rooms_follow_the_weights_and_a_few_already_have_every_game(invoke):
    _, (plan, *_) = invoke("localhost")
    rotation = replace(plan, games={"pica": 8, "sketchrace": 2}).rotation()
    assert (rotation.count("pica"), rotation.count("sketchrace")) == (8, 2)
    assert set(rotation[:2]) == {"pica", "sketchrace"}


def test_other_commands_do_not_pay_for_the_testers_imports():
    code = "import sys, salas_cli.loadtest.command; print({'aiohttp', 'hdrh', 'uvloop'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_stall_weighs_as_much_as_the_time_that_it_took():
    moves = Latencies()
    for seconds in [0.001] * 900 + [10]:
        moves.record(seconds)
    assert moves.percentile(99) == pytest.approx(1, rel=0.01)
    # A move every 0.1 s: the stall took the place of a hundred, a tenth of all.
    assert with_stalls(moves, think=0.099).percentile(95) == pytest.approx(5000, rel=0.03)


@pytest.mark.parametrize(
    ("cpu", "lag", "bottleneck"), [(3, 0.002, False), (9.5, 0.002, True), (3, 0.2, True)]
)
def test_a_busy_or_a_starved_tester_is_a_bottleneck(cpu, lag, bottleneck):
    interval = Interval(seconds=10, cpu_seconds=cpu)
    interval.stats.latency("lag").record(lag)
    assert interval.tester.bottleneck is bottleneck


def test_a_chart_scales_its_line_and_leaves_a_gap_where_nothing_was_measured():
    drawn = chart("Latency", {"p99": [(0, 0), (1, 50), (2, None), (5, 25)]})
    assert 'd="M52.0 192.0h0L141.6 12.0M500.0 102.0h0"' in drawn
