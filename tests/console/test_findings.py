"""From statuses to findings, for what no real fault in test_console.py brings about."""

import pytest
from msgspec.structs import replace

from services.gateway.console import findings
from services.gateway.console.figures import Figures
from services.gateway.console.roster import Member
from shared.status import SetAside, Status
from shared.store import causes

HEALTHY = Status("id", "rooms", "1.0", "host", 1, 100, False, {"Redis": None}, {}, {}, 60, {})
LATENCY = "salas_command_latency_seconds_bucket"


def found(*changes):
    """In a deployment that has one well process of each service, and a further one for each change."""
    statuses = [replace(HEALTHY, service=service) for service in findings.PROCESSES]
    statuses += [replace(HEALTHY, **change) for change in changes]
    members, rooms = [Member(s, "up", 0) for s in statuses], [e for s in statuses for e in s.set_aside]
    return [(f.level, f.title) for f in findings.find(members, Figures(statuses), rooms, is_complete=True)]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"increases": {LATENCY: {"0.25": 18, "+Inf": 20}}},
        {"increases": {LATENCY: {"0.25": 9950, "+Inf": 10_000}}},
        {"increases": {"salas_refusals_total": {"wrong_codes": 3, "maintenance": 900}}},
        {"gauges": {"salas_history_backlog": {"": 40}}, "stalled": {"salas_history_backlog": 1}},
    ],
)
def test_the_ordinary_is_healthy(change):
    assert found(change) == []


@pytest.mark.parametrize(
    ("change", "title"),
    [
        (
            {"servers": {"Redis": causes.PASSWORD}},
            "Redis refuses the user name or password, for 1 of 5 processes",
        ),
        ({"servers": {"Redis": causes.FULL}}, "Redis is full"),
        ({"gauges": {"salas_dependency_problem": {"redis,nearly_full": 1}}}, "Redis is nearly full"),
        ({"gauges": {"salas_history_backlog": {"": 5000}}}, "History is backed up: 5,000 matches"),
        (
            {"increases": {LATENCY: {"a,0.25": 50, "a,+Inf": 50, "b,0.25": 40, "b,+Inf": 50}}},
            "Moves are slow",
        ),
        ({"increases": {"salas_queue_wait_seconds_bucket": {"+Inf": 9}}}, "Commands wait for a rooms worker"),
        ({"increases": {"salas_overloads_total": {"chess": 1}}}, "chess is overloaded"),
        ({"increases": {"salas_refusals_total": {"token": 99}}}, "99 refusals for token in the last minute"),
        (
            {"set_aside": [SetAside("chess:A", "state_mismatch", "`$.board` would be lost")]},
            "1 room set aside with a state that does not fit the rules",
        ),
    ],
)
def test_each_trouble_is_one_warning(change, title):
    assert found(change) == [("warning", title)]


def test_workers_are_not_blamed_for_the_wait_that_an_outage_has_caused():
    increases = {LATENCY: {"+Inf": 100}, "salas_dependency_failures_total": {"redis,silent": 1}}
    assert found({"increases": increases}) == [("note", "Redis failed in the last minute")]


@pytest.mark.parametrize(
    ("state", "title"),
    [
        ("silent", "A rooms worker has stopped answering"),
        ("replaced", "1 rooms worker died in the last 10 minutes"),
    ],
)
def test_a_workers_death_is_named_in_place_of_the_wait_that_it_caused(state, title):
    waits = {"salas_queue_wait_seconds_bucket": {"+Inf": 9}, "salas_overloads_total": {"chess": 1}}
    statuses = [replace(HEALTHY, service=service, increases=waits) for service in findings.PROCESSES]
    members = [*(Member(status, "up", 0) for status in statuses), Member(HEALTHY, state, 20)]
    [finding] = findings.find(members, Figures(statuses), [], is_complete=True)
    assert (finding.level, finding.title) == ("warning", title)


def test_a_rolling_upgrade_is_only_noted():
    assert found({"version": "1.1"}) == [("note", "Versions differ: 1.0, 1.1")]
