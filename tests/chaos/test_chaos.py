"""The short form of `make chaos`: few rooms, the sharpest failures, and no times."""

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
    outcome = await run(launcher, SCENARIOS, rooms=20)
    assert outcome.faults == []
    assert set(outcome.finished) == {"pica", "sketchrace", "battlecards", "quick match", "bot", "search"}
    assert outcome.counts["recoveries"] > 0
