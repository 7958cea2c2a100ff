"""`make planted`: with a bug planted for a promise, a chaos run must report that very promise as broken."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.chaos import funds_and_tasks, random_faults
from tests.chaos.audit_rooms import MOVES
from tests.chaos.random_faults import BANK, PLAIN, TURN_SECONDS, Fault
from tests.chaos.run import run
from tests.chaos.scenarios import SCENARIOS

PLANTED = Path(__file__).with_name("planted.py")
FAULTS = {
    "2": [Fault("redis", "freeze", pause=2, seconds=1.5)] * 3,
    "6": [Fault("game", "spoil a timer", pause=2)],
    "7": [Fault(f"gateway {n}", "freeze", pause=3, seconds=TURN_SECONDS + 3) for n in range(2)],
    # A move that has waited beats an overdue timer, so these outlast a chess clock and its increments.
    **{
        f"7-{server}": [Fault(server, "freeze", pause=2, seconds=TURN_SECONDS + MOVES + 1)] * 2
        for server in ("redis", "rabbitmq")
    },
    "9": [Fault("deployment", "upgrade")],
}
"""What it takes for a bug to show. The others need only play."""


@pytest.mark.timeout(400)
@pytest.mark.parametrize("case", [*"1234567", "7-redis", "7-rabbitmq", *"89", "history"])
async def test_the_checker_finds_it(launcher, case):
    promise = case.partition("-")[0]
    setup = replace(PLAIN, program=(sys.executable, PLANTED, promise))
    faults = FAULTS.get(case, [Fault("timer 0", "freeze", pause=8)])
    report = await random_faults.run(launcher, faults, setup, rooms=15)
    heading = "history has" if promise == "history" else f"promise {promise}:"
    found = [violation for violation in report.faults if violation.startswith(heading)]
    assert found, report.faults
    print(f"\n{len(found)} such as: {found[0][:150]}")


@pytest.mark.timeout(400)
@pytest.mark.parametrize("case", ["11", "12-funds", "12-tasks"])
async def test_the_checker_of_funds_and_tasks_finds_it(launcher, case):
    setup = replace(BANK, program=(sys.executable, PLANTED, case))
    faults = [Fault("redis", "roll back" if case == "12-funds" else "freeze", pause=4, seconds=2)] * 3
    report = await funds_and_tasks.run(launcher, faults, setup, rooms=15)
    found = [each for each in report.faults if each.startswith(f"promise {case.replace('-', ', ')}:")]
    assert found, report.faults
    print(f"\n{len(found)} such as: {found[0][:150]}")


@pytest.mark.timeout(400)
async def test_the_scenario_of_a_hog_finds_it(launcher, monkeypatch):
    scenario = SCENARIOS[name := "address-fills-redis"]
    setup = replace(scenario.setup, program=(sys.executable, PLANTED, "10"))
    monkeypatch.setitem(SCENARIOS, name, replace(scenario, setup=setup))
    report = await run(launcher, [name], rooms=15)
    found = [each for each in report.faults if "new rooms refused" in each]
    assert found, report.faults
    print(f"\n{found[0]}")
