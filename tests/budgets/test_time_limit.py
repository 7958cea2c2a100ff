"""A limit counts the time of the code that it is for."""

import gc

from shared.time_limit import cpu_time_limit


def passes_of_the_collector(seconds):
    passes = []
    gc.callbacks.append(note := lambda *_: passes.append(1))
    try:
        with cpu_time_limit(seconds):
            passes.clear()
            kept = [[] for _ in range(200_000)]
            return len(passes) if kept else None
    finally:
        gc.callbacks.remove(note)


def test_a_pass_of_the_cycle_collector_is_not_held_against_a_players_room_code():
    assert passes_of_the_collector(60) == 0 < passes_of_the_collector(0)
    assert gc.isenabled()
