"""The benchmarks work, at a size that says nothing about speed."""

import asyncio
import json
import sys
from random import Random

import pytest

from bench import loads, sizing, stacks
from bench.churn import trend
from bench.results import Ratio, compare, evaluate
from bench.revision import check_out
from bench.scenarios import SCENARIOS
from salas_cli.launcher import MissingProgram


@pytest.mark.parametrize("server", [stacks.NODE_MEMORY, stacks.NODE_REDIS])
@pytest.mark.long
async def test_the_load_tester_plays_whole_games_on_the_baselines(loadtest, launcher, server):
    stacks.install_node_packages()
    async with stacks.Stacks(launcher).start(server) as stack:
        result = await loadtest(stack.urls)
    assert (result.status, result.report["errors"]) == (0, {})
    assert result.report["games_finished"]["pica"] > 0


@pytest.mark.long
async def test_every_process_of_every_server_is_charged(tmp_path):
    arguments = ["saturated", "--scale=0.01", "--runs=1", "--seconds=1", f"--json={tmp_path}/bench.json"]
    bench = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "bench", *arguments, cwd=stacks.FOLDER.parent
    )
    assert await bench.wait() == 0
    result = json.loads((tmp_path / "bench.json").read_text())["scenarios"]["saturated"]
    charged = {
        server: {
            name.partition(".")[2] for name, cost in figures.items() if "cpu_us_per_move." in name and cost
        }
        for server, figures in result["medians"].items()
    }
    assert charged["node-memory"] == {"node"}
    assert charged["node-redis"] == {"node", "redis"}
    assert charged["salas"] >= {"gateway", "rooms", "redis", "rabbitmq"}
    assert all(target["met"] is not None for target in result["targets"])


@pytest.mark.long
async def test_the_other_drivers_and_shapes_run_without_a_fault(launcher):
    servers = stacks.Stacks(launcher)
    for server in (stacks.SALAS, stacks.NODE_REDIS):
        shape = stacks.Shape(postgresql=True)
        games = await loads.games(loads.RunConfig(servers, server, shape, 4, 2), think=0.01)
        assert games["faults"] == 0 and games["games_per_second"] > 0
    crowd = await loads.spectators(loads.RunConfig(servers, stacks.SALAS, stacks.Shape(delay_ms=20), 30, 1))
    assert crowd["faults"] == 0 and crowd["p50_ms"] >= 5 * 19


@pytest.mark.long
async def test_a_revision_runs_from_its_own_source_as_one_more_server(launcher):
    revision = check_out(launcher, " HEAD ")
    servers = stacks.Stacks(launcher, revision)
    for server, from_the_copy in ((revision.commit, True), (stacks.SALAS, False)):
        async with servers.start(server) as stack:
            imported = f"imported {revision.source.resolve()}/services/"
            assert [imported in gateway.log() for gateway in stack.socket_servers] == [from_the_copy] * 2


@pytest.mark.parametrize("name", ["no-such-branch", "", "--all"])
def test_an_unknown_revision_is_named(launcher, name):
    with pytest.raises(MissingProgram, match=f"git has no revision {name!r}"):
        check_out(launcher, name)


def rounds(*rows):
    return {n: {"cpu_us_per_move": cpu, "faults": faults} for n, (cpu, faults) in enumerate(rows)}


def test_servers_are_compared_round_by_round_without_the_faulty_runs():
    salas, other = (
        rounds((110, 0), (180, 0), (306, 0), (10, 0)),
        rounds((100, 0), (200, 0), (300, 0), (100, 1)),
    )
    assert compare({"salas": salas, "abc": other}, "abc") == {"cpu_us_per_move": Ratio(1.02, 0.9, 1.1)}
    assert compare({"salas": salas, "abc": {9: other[0]}}, "abc") == {}


def verdict(salas, node):
    [target] = evaluate(SCENARIOS["saturated"], 1000, 5, {"salas": salas, "node-redis": node}, []).targets
    return target.value, target.met


def test_a_target_is_judged_on_the_median_of_the_rounds_ratios():
    salas = rounds((100, 0), (900, 0), (90, 0))
    assert verdict(salas, rounds((200, 0), (200, 0), (200, 0))) == (0.5, True)
    assert verdict(salas, rounds((100, 0), (200, 0), (200, 0))) == (1, False)
    assert verdict(salas, {}) == (None, None)


def test_one_faulty_run_in_three_leaves_the_targets_unjudged():
    assert verdict(rounds((100, 0), (100, 1), (100, 0)), rounds((200, 0)))[1] is None


def test_the_sizing_model_finds_the_costs_that_made_its_runs():
    costs, random = dict(zip(sizing.TERMS, (100, 700, 4, 9000), strict=True)), Random(1)
    runs = [{term: random.uniform(1, 1000) for term in costs} for _ in sizing.FITTED]
    assert sizing.fit([run | {"cpu_us": sizing.predict(costs, run)} for run in runs]) == pytest.approx(costs)


def test_memory_that_levels_off_is_flat_and_a_leak_is_not():
    figures = trend([{"level": 100 + min(n, 60), "leak": 100 + n} for n in range(120)])
    assert figures["growth_percent.level"] == 0
    assert figures["worst_growth_percent"] == figures["growth_percent.leak"] > 5
