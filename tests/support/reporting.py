"""A pytest plugin: missing programs skip, skips fail in CI, and a failure shows what the services logged."""

import os

import pytest

from salas_cli.launcher import Launcher, MissingProgram

LAUNCHER = pytest.StashKey[Launcher]()
LOG_SIZES = pytest.StashKey[dict]()
LOG_TAIL = 6000


def processes(config):
    return config.stash[LAUNCHER].processes if LAUNCHER in config.stash else []


def forbid_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI", "").lower() == "true":
        report.outcome = "failed"
        report.longrepr = f"With CI=true nothing may be skipped. {report.longrepr[2]}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    item.stash[LOG_SIZES] = {process: process.log_path.stat().st_size for process in processes(item.config)}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgram):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], f"Skipped: {call.excinfo.value}")
    if report.failed:
        for process in processes(item.config):
            if logged := process.log(item.stash.get(LOG_SIZES, {}).get(process, 0)):
                report.sections.append((f"Log of {process.name}", logged[-LOG_TAIL:]))
    return forbid_skip_in_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip_in_ci((yield))
