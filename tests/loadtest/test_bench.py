"""The benchmarks work, at a size that says nothing about speed."""

import asyncio
import json
import sys

import pytest

from bench import stacks
from bench.churn import trend
from bench.results import compare_cpu, evaluate
from bench.revision import check_out
from bench.scenarios import SCENARIOS
from salas_cli.launcher import MissingProgram


@pytest.mark.parametrize("server", [stacks.NODE_MEMORY, stacks.NODE_REDIS])
async def test_the_load_tester_plays_whole_games_on_the_baselines(loadtest, launcher, server):
    stacks.install_node_packages()
    async with stacks.Stacks(launcher).start(server) as stack:
        result = await loadtest(stack.urls)
    assert (result.status, result.report["errors"]) == (0, {})
    assert result.report["games_finished"]["pica"] > 0


@pytest.mark.timeout(300)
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
    assert charged["node-memory"] == {"node-1"}
    assert charged["node-redis"] == {"node-1", "node-2", "redis-1"}
    assert charged["salas"] >= {"gateway-1", "gateway-2", "rooms-1", "redis-1", "rabbitmq-1"}
    assert all(target["met"] is not None for target in result["targets"])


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


def test_a_revision_is_compared_pair_by_pair_without_the_faulty_runs():
    def run(cpu, faults=0):
        return {"cpu_us_per_move": cpu, "faults": faults}

    pairs = [(run(110), run(100)), (run(180), run(200)), (run(306), run(300)), (run(10), run(100, faults=1))]
    assert (
        str(compare_cpu("abc", pairs)) == "CPU a move, salas / abc: 1.020 (0.900 to 1.100 in 3 pairs of runs)"
    )
    assert compare_cpu("abc", [({"faults": 0}, {"faults": 0})]) is None


def verdicts(salas, node):
    def runs(rows):
        return [
            {"cpu_us_per_move": cpu, "moves_per_second": rate, "faults": faults} for cpu, rate, faults in rows
        ]

    result = evaluate(SCENARIOS["saturated"], 1000, 5, {"salas": runs(salas), "node-redis": runs(node)}, [])
    return [(verdict.value, verdict.met) for verdict in result.targets]


def test_targets_are_judged_on_ratios_of_medians():
    salas = [(100, 7000, 0), (900, 100, 0), (90, 9000, 0)]
    assert verdicts(salas, [(200, 5000, 0)]) == [(0.5, True), (1.4, False)]
    assert verdicts(salas, []) == [(None, None), (None, None)]


def test_one_faulty_run_in_three_leaves_the_targets_unjudged():
    salas = [(100, 9000, 0), (100, 9000, 1), (100, 9000, 0)]
    assert [met for _, met in verdicts(salas, [(200, 5000, 0)])] == [None, None]


def test_memory_that_levels_off_is_flat_and_a_leak_is_not():
    figures = trend([{"level": 100 + min(n, 60), "leak": 100 + n} for n in range(120)])
    assert figures["growth_percent.level"] == 0
    assert figures["worst_growth_percent"] == figures["growth_percent.leak"] > 5
