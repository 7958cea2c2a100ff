"""Plays `salas check`'s matches in a process for each core. They are forks, so each has the loaded game."""

import multiprocessing
import os
import signal
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial

from salas.testing.check import Checker, Finding
from shared.errors import StartupError

MATCHES_AT_A_TIME = 20
MAX_PROCESSES = 8
"""A container may see far more cores than it is allowed."""

Played = tuple[list[Finding], Counter[str]]

_checker: Checker


def play_on_all_cores(checker: Checker, seeds: range) -> Iterator[Played]:
    """In the order of the seeds. Several processes may find the same fault."""
    parts = [seeds[start : start + MATCHES_AT_A_TIME] for start in range(0, len(seeds), MATCHES_AT_A_TIME)]
    count = min(len(parts), os.cpu_count() or 1, MAX_PROCESSES)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (checker,))
    try:
        yield from pool.map(partial(_play, first_seed=seeds.start), parts)
    except BrokenExecutor:
        raise StartupError("a rule has ended its process") from None
    finally:
        # One of them may be in a rule that never ends.
        for process in multiprocessing.active_children():
            process.kill()
        pool.shutdown(cancel_futures=True)


def _start(checker: Checker) -> None:
    global _checker
    _checker = checker
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _play(seeds: range, first_seed: int) -> Played:
    _checker.counts = Counter()
    return [finding for seed in seeds if (finding := _checker.play(seed, first_seed))], _checker.counts
