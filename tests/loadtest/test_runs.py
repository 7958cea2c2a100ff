"""The command, against real deployments."""

import asyncio
import re
import signal

import psutil
import pytest

from salas_cli.launcher import free_port
from tests.support.observe import eventually, metric

SHORT_SKETCH = "--sketch-players 2 --sketch-rounds 1 --draw-seconds 0.2"


@pytest.mark.parametrize(
    ("game", "options", "events"),
    [
        ("pica", "--duration 2", {"guess"}),
        ("battlecards", "--duration 2", {"game_event", "end_turn"}),
        ("sketchrace", f"--duration 5 {SHORT_SKETCH}", {"drawing", "message"}),
    ],
)
async def test_every_command_is_confirmed_and_the_server_counts_as_many(
    loadtest, cluster, game, options, events
):
    async def counted():
        return {
            event: await metric(cluster, "salas_commands_total", game=game, event=event) for event in events
        }

    before = await counted()
    result = await loadtest(cluster.urls, f"--game {game} {options}")
    results = result.report
    assert results["errors"] == {}
    assert result.status == 0
    assert (
        results["moves"]["sent"]
        == results["moves"]["confirmed"]
        == results["latency_ms"]["move"]["count"]
        > 0
    )
    commands = results["commands"][game]
    assert commands.keys() == events
    assert all(count["sent"] == count["confirmed"] > 0 for count in commands.values())
    await eventually(counted, {event: before[event] + commands[event]["sent"] for event in events})


async def test_a_mix_plays_whole_games_with_every_option_at_once(loadtest, cluster):
    options = (
        "--game mix --rooms 24 --workers 2 --duration 10 --matchmade 0.5 --timeouts 0.1 --reconnects 0.2"
    )
    results = (await loadtest(cluster.urls, f"{options} {SHORT_SKETCH}")).report
    assert results["errors"] == {}
    assert results["games_finished"].keys() == {"pica", "sketchrace", "battlecards"}
    assert all(results["games_finished"].values())
    assert results["latency_ms"].keys() == {
        "move",
        "stroke",
        "matchmaking",
        "timer",
        "connect",
        "seating",
        "recovery",
    }
    assert results["moves"]["sent"] == results["moves"]["confirmed"]
    assert results["timeline"][-1]["rooms"] == 24


async def test_a_missed_threshold_fails_the_run_and_so_does_one_that_was_not_measured(loadtest, embedded):
    result = await loadtest(embedded.urls, "--threshold move.p50<60s,move.p99<0.001,stroke.p99<60s")
    assert result.status == 1
    assert {verdict["threshold"]: verdict["met"] for verdict in result.report["thresholds"]} == {
        "move.p50<60000": True,
        "move.p99<0.001": False,
        "stroke.p99<60000": False,
        "errors<=0": True,
        "moves_per_second>0": True,
    }
    assert re.search(r"move\.p99<0\.001 .* MISSED", result.stderr)


async def test_errors_fail_the_run_and_reach_the_report_as_text(loadtest, tampered, tmp_path):
    async def change(frame):
        return ['42["error","<script>[/x]\\u001b[2J","offset"]' if '"result"' in frame else frame]

    result = await loadtest([await tampered(change)], f"--html {tmp_path}/report.html")
    assert result.status == 1
    assert result.report["errors"].keys() == {"refused"}
    assert "<script>[/x]?[2J" in result.stderr
    page = (tmp_path / "report.html").read_text()
    assert ">Failed</h1>" in page
    assert "&lt;script&gt;" in page
    assert page.count("<svg") == 5
    assert not re.search(r"<script|<link|src=|href=|url\(", page)


async def test_a_stall_that_outlasts_the_run_counts_in_full(loadtest, tampered):
    results_seen = 0

    async def change(frame):
        nonlocal results_seen
        if '"oponente"' in frame:
            results_seen += 1
            await asyncio.sleep(4 if results_seen == 30 else 0)
        return [frame]

    result = await loadtest(
        [await tampered(change)], "--rooms 1 --turns 100 --duration 3 --threshold move.p90<1s"
    )
    move = result.report["latency_ms"]["move"]
    assert (move["count"], result.report["errors"]) == (30, {})
    assert move["max"] >= 3960
    assert move["p90"] > 1000, "one slow move in thirty, but half of the time"
    assert result.status == 1


async def test_capacity_is_the_last_step_that_held(loadtest, deploy):
    small = await deploy(max_connections=9)
    result = await loadtest(
        small.urls, "--capacity --rooms 9 --step 3 --turns 10000 --duration 2 --threshold move.p99<60s"
    )
    capacity = result.report["capacity"]
    assert [step["rooms"] for step in capacity["steps"]] == [3, 6]
    assert capacity["rooms"] == 3
    assert re.search(r"broke errors<=0", result.stderr)
    assert result.status == 0


async def test_no_capacity_if_the_first_step_breaks_the_objective(loadtest, embedded):
    result = await loadtest(embedded.urls, "--capacity --rooms 4 --step 2 --threshold move.p99<0.001")
    assert (result.status, result.report["capacity"]["rooms"]) == (1, 0)
    assert "Capacity: under 2 rooms" in result.stderr


async def test_a_signal_ends_the_run_in_order_with_its_results(loadtest, embedded):
    process = await loadtest.start(embedded.urls, "--duration 100")
    await process.stderr.readuntil(b"holding")
    process.send_signal(signal.SIGTERM)
    result = await loadtest.finish(process)
    assert (result.status, result.report["interrupted"], result.report["passed"]) == (130, True, False)
    assert result.report["moves"]["sent"] == result.report["moves"]["confirmed"]


async def test_it_warns_when_it_was_itself_held_up(loadtest, embedded):
    process = await loadtest.start(embedded.urls, "--duration 4")
    await process.stderr.readuntil(b"holding")
    workers = psutil.Process(process.pid).children()
    for worker in workers:
        worker.suspend()
    await asyncio.sleep(1)  # The length of the fault, and no wait for anything.
    for worker in workers:
        worker.resume()
    result = await loadtest.finish(process)
    assert result.report["tester"]["lag_p99_ms"] > 500
    assert "The tester itself was a bottleneck" in result.stderr


async def test_a_url_where_nobody_listens_is_one_line(loadtest, embedded):
    url = f"http://127.0.0.1:{free_port()}"
    result = await loadtest([*embedded.urls, url])
    assert (result.status, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert f"cannot play on {url}" in line
