"""Faults that no server reports, and that the console must tell apart from too few workers."""

import pytest

from shared.store import causes
from tests.console.test_findings import LATENCY, found

SLOW_MOVES = {LATENCY: {"+Inf": 100}}
SLOW_REDIS = {"salas_redis_round_trip_seconds_bucket": {"0.05": 10, "+Inf": 100}}
BUSY = {"salas_event_loop_lag_seconds_bucket": {"0.025": 10, "+Inf": 100}}


@pytest.mark.parametrize(
    ("increases", "title"),
    [
        (SLOW_REDIS, "Redis is slow"),
        (SLOW_REDIS | BUSY, "Moves are slow"),
    ],
)
def test_slow_moves_are_put_down_to_their_cause(increases, title):
    assert found({"increases": SLOW_MOVES | increases}) == [("warning", title)]


@pytest.mark.parametrize(("skew", "words"), [(-300, "300 s behind"), (90, "90 s ahead of"), (3, None)])
def test_a_wrong_clock_is_named_once_for_its_host(skew, words):
    right, wrong = [{"clock": 1000}] * 3, [{"clock": 1000 + skew, "host": "two"}] * 2
    assert found(*right, *wrong) == (
        [("warning", f"The clock on two is {words} the others")] if words else []
    )


@pytest.mark.parametrize(("silences", "is_down"), [((0, 0), False), ((60, 1), False), ((60, 9, 0), True)])
def test_the_edge_is_down_when_no_gateway_that_it_used_to_check_is_checked(silences, is_down):
    gateways = [{"gauges": {"salas_edge_silence_seconds": {"": silence}}} for silence in silences]
    assert found(*gateways) == [("down", "The edge is down")] * is_down


def test_a_full_redis_is_not_also_nearly_full():
    nearly = {"gauges": {"salas_dependency_problem": {"redis,nearly_full": 1}}}
    assert found(nearly, {"servers": {"Redis": causes.FULL}}) == [("warning", "Redis is full")]


def test_a_worker_that_lacks_a_game_is_named():
    assert found({"increases": {"salas_skipped_commands_total": {"unknown": 9, "conflict": 2}}}) == [
        ("warning", "A rooms worker lacks a game or a release that others have")
    ]


def test_only_a_stream_that_cannot_be_opened_is_noted():
    assert found({"increases": {"salas_stream_failures_total": {"closed": 1}}}) == []
    assert found({"increases": {"salas_stream_failures_total": {"connect": 1}}}) == [
        ("note", "A gateway cannot open a direct stream to a rooms worker")
    ]
