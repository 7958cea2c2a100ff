"""The real services under seeded faults. `SIMULATION_SEEDS=100` runs more seeds, and `=17-18` only 17."""

import os
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import pytest

from services.gateway.connection.cursor import LogCursor
from services.gateway.connection.stream import EventStream
from services.rooms.transaction import deadlines, repeats, sends
from shared.store import rooms
from shared.store.client import Script
from tests.simulation import promises
from tests.simulation.world import simulate

SEEDS = range(*map(int, os.environ.get("SIMULATION_SEEDS", "6").split("-")))


class Outcome(NamedTuple):
    broken: dict
    events: list
    counts: Counter
    matches: list

    @classmethod
    def of(cls, world):
        return cls(promises.broken(world), world.events(), world.injector.counts, world.matches)


@lru_cache(maxsize=6)
def outcome(seed):
    """Several tests look at the same runs. None of them may patch the services."""
    return simulate(seed, Outcome.of)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold(seed):
    assert outcome(seed).broken == {}


def test_a_seed_always_gives_the_same_run():
    assert outcome(0) == simulate(0, Outcome.of)


def test_the_first_seeds_have_every_kind_of_fault_and_of_play():
    def happened(run):
        rated = {"rated" for match in run.matches if match.rated}
        return set(+run.counts) | {name for name, _ in run.events} | rated

    missing = {"lost", "repeated", "delayed long", "killed", "dropped amid events", "recovered"}
    missing |= {"crash of gateway", "crash of rooms", "stream opened", "stream cut", "stream silent"}
    missing |= {"said", "counted", "rang", "away", "back", "left", "bot moved", "rated"}
    for seed in range(6):
        missing = missing and missing - happened(outcome(seed))
    assert missing == set()


def assert_breaks(promise):
    assert any(simulate(seed, lambda world: list(promise(world))) for seed in range(5))


def test_it_fails_without_deduplication(monkeypatch):
    monkeypatch.setattr(repeats, "advance", lambda *_: None)
    assert_breaks(promises.commands_take_effect_once_and_in_order)


def test_it_fails_if_a_seat_forgets_its_sends(monkeypatch):
    earlier = repeats.earlier
    monkeypatch.setattr(
        repeats, "earlier", lambda room, sender, n: None if "/" in sender else earlier(room, sender, n)
    )
    assert_breaks(promises.sends_take_effect_once_and_are_answered)


def test_it_fails_if_sends_are_not_answered(monkeypatch):
    monkeypatch.setattr(sends, "add_answers", lambda _: None)
    assert_breaks(promises.sends_take_effect_once_and_are_answered)


def test_it_fails_if_lost_time_is_not_given_back(monkeypatch):
    monkeypatch.setattr(deadlines, "_give_back", lambda *_, **__: None)
    assert_breaks(promises.an_outage_costs_no_turn)


def test_it_fails_without_the_version_check(monkeypatch):
    unchecked, check = Script("commit"), b"(found[1] or '0') == expected"
    assert check in unchecked.source
    unchecked.source = unchecked.source.replace(check, b"true")
    unchecked.sha = "0" * 40  # Unknown to Redis, so the source is sent.
    monkeypatch.setattr(rooms, "_COMMIT", unchecked)
    assert_breaks(promises.what_was_seen_is_committed)


def test_it_fails_without_gap_repair(monkeypatch):
    monkeypatch.setattr(EventStream, "catch_up", lambda self: None)
    assert_breaks(promises.events_arrive_whole_and_in_order)


def test_it_fails_if_gaps_go_unnoticed(monkeypatch):
    monkeypatch.setattr(LogCursor, "follows", lambda self, commit: commit.number > self.position.number)
    assert_breaks(promises.events_arrive_whole_and_in_order)
