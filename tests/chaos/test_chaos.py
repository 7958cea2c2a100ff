"""The short form of `make chaos`: few rooms, the most abrupt failures, and no check of pauses."""

import re
import sys
import warnings
from pathlib import Path

import pytest

from salas_cli.launcher import Process
from tests.chaos import network, random_faults
from tests.chaos.run import run

ROOT = Path(__file__).parents[2]
SCENARIOS = [
    "kill-gateway",
    "kill-rooms",
    "kill-matchmaker",
    "freeze-rooms",
    "restart-rabbitmq",
    "kill-redis",
]


@pytest.mark.long
async def test_no_game_and_no_event_is_lost(launcher):
    report = await run(launcher, SCENARIOS, rooms=20)
    assert report.faults == []
    games = {"pica", "sketchrace", "battlecards", "quick match", "bot", "search", "audit"}
    assert set(report.finished) == games
    assert report.counts["recoveries"] > 0


def test_a_seed_repeats_its_schedule():
    first, again, other = (random_faults.draw(seed, 100, random_faults.PRODUCTION) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.long
@pytest.mark.timeout(400)
async def test_no_promise_is_broken_under_random_faults_that_overlap(launcher):
    """In a process of its own, which can move into a private network."""
    if reason := network.why_unavailable():
        warnings.warn(f"partitions, delay and loss are left out: {reason}", stacklevel=1)
    arguments = ["--random=121", "--faults=12", "--seconds-between=2", "--rooms=10", "--no-production"]
    command = [sys.executable, "-m", "tests.chaos", *arguments]
    chaos = launcher.spawn(Process("chaos", command, launcher.new_folder("chaos"), cwd=ROOT))
    assert await chaos.wait() == 0
    assert re.search(r"Injected: .*gateway: kill.*\n\nFinished: \d+ audit", chaos.log())
    assert ("rooms: isolate" in chaos.log()) == (not reason)
