"""The short form of `make chaos`: few rooms, the most abrupt failures, and no check of pauses."""

import pytest

from tests.chaos.run import run

SCENARIOS = [
    "kill-gateway",
    "kill-rooms",
    "kill-matchmaker",
    "freeze-rooms",
    "restart-rabbitmq",
    "kill-redis",
]


@pytest.mark.timeout(300)
async def test_no_game_and_no_event_is_lost(launcher):
    report = await run(launcher, SCENARIOS, rooms=20)
    assert report.faults == []
    assert set(report.finished) == {"pica", "sketchrace", "battlecards", "quick match", "bot", "search"}
    assert report.counts["recoveries"] > 0
