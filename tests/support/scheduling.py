"""A pytest plugin: which tests are left to `make long`, and how xdist's workers share the work."""

import os
from collections import defaultdict
from pathlib import Path

import pytest

from salas_cli.launcher import ports

TESTS = Path(__file__).parents[1]
SLOW_FILES = [
    TESTS / name
    for name in (
        "chaos/test_chaos.py",
        "deploy/test_image.py",
        "cli/test_install.py",
        "upgrade/test_upgrade.py",
        "loadtest/test_bench.py",
        "simulation/test_simulation.py",
        "console/test_console.py",
        "games/test_any_input.py",
        "loadtest/test_runs.py",
        "protocol/test_sketchrace.py",
    )
]
"""Each takes a minute or more, so it must not be among the last."""
SLOW_FILES_SHARE = 0.6


def pytest_itemcollected(item):
    """A test runs first on one topology and in one browser, unless it is of the sample that runs on both."""
    variant = getattr(item, "callspec", None)
    is_second = variant and (variant.params.get("topology") == "cluster" or "firefox" in variant.id)
    if is_second and not item.get_closest_marker("sample"):
        item.add_marker("long")


def pytest_configure(config):
    if worker := getattr(config, "workerinput", None):
        count = worker["workercount"]
        ports.use_partition(int(worker["workerid"].removeprefix("gw")) % count, count)
        # Linux shares the CPU between sessions. Every service has its own, so in a common one the clients
        # and browsers of all the workers would starve. A worker still ends when its controller does.
        os.setsid()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Spreads each folder over the whole run, so that tests which compute run beside tests which wait."""
    if not hasattr(config, "workerinput"):
        return
    folders = defaultdict(list)
    for path in dict.fromkeys(item.path for item in items):
        folders[path.parent].append(path)
    places = {path: (n + 0.5) / len(paths) for paths in folders.values() for n, path in enumerate(paths)}
    places |= {path: SLOW_FILES_SHARE * n / len(SLOW_FILES) for n, path in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: (places[item.path], item.path))
