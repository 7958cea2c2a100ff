"""The real services in a seeded storm. `SIMULATION_SEEDS=100` runs more seeds, and `=17-18` only seed 17."""

import os
from collections import Counter

import pytest

from services.gateway.cursor import LogCursor
from services.gateway.stream import EventStream
from services.rooms.transaction import RoomTransaction
from shared.store import rooms
from shared.store.client import Script
from tests.simulation import promises
from tests.simulation.world import simulate

SEEDS = range(*map(int, os.environ.get("SIMULATION_SEEDS", "6").split("-")))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold(seed):
    assert simulate(seed, promises.broken) == {}


def test_a_seed_always_gives_the_same_storm_and_it_is_a_real_one():
    def inspect(world):
        return world.events(), world.weather.counts, world.matches

    events, mishaps, matches = simulate(0, inspect)
    assert simulate(0, inspect) == (events, mishaps, matches)
    assert {"lost", "repeated", "delayed long", "killed", "dropped amid events", "recovered"} <= set(+mishaps)
    assert mishaps["accident of gateway"] and mishaps["accident of rooms"]
    assert {"said", "rang", "away", "back", "left", "bot moved"} <= set(Counter(name for name, _ in events))
    assert any(match.rated for match in matches)


def assert_breaks(promise):
    assert any(simulate(seed, lambda world: list(promise(world))) for seed in range(5))


def test_it_fails_without_deduplication(monkeypatch):
    holder = RoomTransaction._holder

    def forgetful(self, gateway, command):
        if link := holder(self, gateway, command):
            link.done = 0
        return link

    monkeypatch.setattr(RoomTransaction, "_holder", forgetful)
    assert_breaks(promises.commands_take_effect_once_and_in_order)


def test_it_fails_without_the_version_check(monkeypatch):
    unchecked, check = Script("commit"), b"(found[1] or '0') == expected"
    assert check in unchecked.source
    unchecked.source = unchecked.source.replace(check, b"true")
    unchecked.sha = "0" * 40  # Unknown to Redis, so the source is sent.
    monkeypatch.setattr(rooms, "_COMMIT", unchecked)
    assert_breaks(promises.what_was_seen_is_committed)


def test_it_fails_without_gap_repair(monkeypatch):
    attach = EventStream.attach
    monkeypatch.setattr(EventStream, "attach", lambda self: self.on_verified and attach(self))
    assert_breaks(promises.events_arrive_whole_and_in_order)


def test_it_fails_if_gaps_go_unnoticed(monkeypatch):
    monkeypatch.setattr(LogCursor, "follows", lambda self, commit: commit.number > self.position.number)
    assert_breaks(promises.events_arrive_whole_and_in_order)
