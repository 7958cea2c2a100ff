"""Plays `salas check`'s matches in a process for each core. They are forks, so each has the loaded game."""

import multiprocessing
import os
import signal
from collections import Counter
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait

from salas.testing.check import Checker, Finding
from shared.errors import StartupError

MATCHES_AT_A_TIME = 20
MAX_PROCESSES = 8
"""A container may see far more cores than it is allowed."""

Played = tuple[list[Finding], Counter[str]]

_checker: Checker


def play_on_all_cores(checker: Checker, seeds: range) -> Generator[Played, None, None]:
    """In the order of the seeds, and an empty result for each second of waiting. A fault may come twice."""
    parts = [seeds[start : start + MATCHES_AT_A_TIME] for start in range(0, len(seeds), MATCHES_AT_A_TIME)]
    count = min(len(parts), os.cpu_count() or 1, MAX_PROCESSES)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (checker,))
    try:
        for played in [pool.submit(_play, part, seeds.start) for part in parts]:
            while not wait([played], timeout=1).done:
                yield [], Counter()
            yield played.result()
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
    findings = []
    for seed in seeds:
        if finding := _checker.play(seed, first_seed):
            findings.append(finding)
            if finding.kind == "slow":
                break
    return findings, _checker.counts
