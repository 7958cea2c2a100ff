"""The doctor on private Redis servers that are really set up wrongly."""

import re
from pathlib import Path

import pytest

from bench import topologies
from bench.topologies import command
from salas_cli.doctor import redis as checks
from salas_cli.launcher import free_port, start_redis
from shared.settings import load
from tests.chaos.redis_topologies import LEAST_ACL
from tests.doctor.steps import Report, doctor, with_clock

ROOT = Path(__file__).parents[2]
GOOD = ["appendfsync always", "maxmemory 100mb"]


def examine(url, **settings):
    return Report.of(checks.check(load(redis_url=url, **settings)))


@pytest.fixture(autouse=True)
async def stop_servers(launcher):
    before = len(launcher.processes)
    yield
    for process in launcher.processes[before:]:
        await process.kill()


async def test_a_good_one_passes_and_is_left_as_it_was(launcher):
    redis = await start_redis(launcher, GOOD)
    report = await examine(redis.url)
    assert report.problems == []
    assert report.passed == {"connection", "permissions", "persistence", "eviction", "memory", "clock"}
    assert set(await command(redis, "KEYS", "*")) <= {"salas:{pulse}:probe"}


@pytest.mark.parametrize(
    ("line", "problem", "advice"),
    [
        ("appendonly no", "FAIL persistence", "appendonly yes"),
        ("appendfsync everysec", "warn persistence", "appendfsync always"),
        ("maxmemory-policy volatile-lru", "FAIL eviction", "maxmemory-policy noeviction"),
        ("maxmemory 0", "warn memory", "Set maxmemory"),
        ("maxmemory 1", "FAIL memory", "Raise maxmemory"),
        ("requirepass secret", "FAIL connection", "Correct the login"),
        ("min-replicas-to-write 1", "FAIL connection", "min-replicas-to-write"),
        ('rename-command EVALSHA ""', "FAIL permissions", "+evalsha"),
    ],
)
async def test_a_wrong_setting(launcher, line, problem, advice):
    report = await examine((await start_redis(launcher, [*GOOD, line])).url)
    assert report.problems == [problem] and advice in report.text


async def test_a_wrong_address(launcher):
    redis = await start_redis(launcher, GOOD)
    replica = await start_redis(launcher, [f"replicaof 127.0.0.1 {redis.port}"])
    for url, words in {
        f"redis://127.0.0.1:{free_port()}": "cannot reach Redis",
        redis.url.replace("redis", "redis+cluster"): "leave +cluster out",
        replica.url: "at the primary",
    }.items():
        report = await examine(url)
        assert report.problems == ["FAIL connection"] and words in report.text
    redis.freeze()
    assert "does not answer" in (await examine(redis.url)).text


@pytest.mark.parametrize(
    ("acl", "pattern"),
    [
        (f"{LEAST_ACL} -zadd -time -del", r"Add (\+del \+time \+zadd) to"),
        ("~other:* +@all -info", "this ACL: (.*)"),
        (f"{LEAST_ACL} -eval", "this ACL: (.*)"),
    ],
)
async def test_the_advice_mends_an_acl(launcher, acl, pattern):
    redis = await start_redis(launcher, [*GOOD, f"user narrow on >narrow {acl}"])
    url = redis.url.replace("//", "//narrow:narrow@")
    report = await examine(url)
    assert report.problems[0] == "FAIL permissions"
    await command(redis, "ACL", "SETUSER", "narrow", *report.advised(pattern).split())
    assert (await examine(url)).problems == ["? persistence", "? eviction", "? memory"]


def test_it_tries_every_command_that_a_script_names():
    scripts = [path for folder in ("services", "shared") for path in (ROOT / folder).rglob("*.lua")]
    called = {name for path in scripts for name in re.findall(r"call\('(\w+)'", path.read_text())}
    assert called - {line.split()[0] for line in checks.COMMANDS} == {"SET"}


async def test_replicas(launcher):
    topology = await topologies.replicated(launcher, GOOD, replicas=2)
    url = topology.settings["redis_url"]
    for report in (await examine(url), await examine(url, wait_replicas="1")):
        assert report.problems == [] and "replica-wait" in report.passed
    for awaited, problems, advice in [
        ("0", ["warn replicas"], "Unset SALAS_WAIT_REPLICAS"),
        ("2", ["warn replicas"], "Give it 3"),
        ("3", ["warn replicas", "FAIL replica-wait"], "lower SALAS_WAIT_REPLICAS"),
    ]:
        report = await examine(url, wait_replicas=awaited)
        assert report.problems == problems and advice in report.text
    await command(topology.nodes[0], "ACL", "SETUSER", "default", "-wait")
    report = await examine(url)
    assert report.problems == ["FAIL replica-wait"] and "+wait" in report.text


@pytest.mark.parametrize("line", ["user default on nopass ~* +@all -cluster", "rename-command CLUSTER OTHER"])
async def test_a_sharded_redis_that_withholds_cluster_is_not_told_that_it_is_none(launcher, line):
    redis = await start_redis(launcher, [*GOOD, "cluster-enabled yes", f"cluster-port {free_port()}", line])
    report = await examine(redis.url.replace("redis:", "redis+cluster:"))
    assert report.problems == ["FAIL connection"] and "withholds CLUSTER SLOTS" in report.text
    assert "+cluster|slots" in report.text and "leave" not in report.text and "not enabled" not in report.text


async def test_the_primary_that_a_sentinel_names(launcher):
    redis = await start_redis(launcher, [*GOOD, "appendonly no"])
    sentinel = await start_redis(launcher, [f"sentinel monitor main 127.0.0.1 {redis.port} 1"], sentinel=True)
    url = f"redis+sentinel://127.0.0.1:{sentinel.port}"
    assert (await examine(f"{url}/main")).problems == ["FAIL persistence"]
    report = await examine(f"{url}/other")
    assert report.problems == ["FAIL connection"] and "'other'" in report.text


async def test_each_primary_of_a_cluster(launcher):
    topology = await topologies.cluster(launcher, GOOD)
    url, (first, second, third) = topology.settings["redis_url"], topology.nodes
    assert (await examine(url)).problems == []
    assert "must begin with redis+cluster://" in (await examine(first.url)).text
    await command(second, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    await command(third, "ACL", "SETUSER", "default", "-hmget")
    report = await examine(url)
    assert report.problems == ["FAIL permissions", "FAIL eviction"]
    assert f":{second.port}: allkeys-lru" in report.text and "+hmget" in report.text


async def test_a_clock_that_is_off(launcher):
    redis = await start_redis(launcher, GOOD)
    status, output = await doctor(before=with_clock(-300), redis_url=redis.url)
    assert status == 1 and re.search(r"FAIL +clock +its clock is \d+ s ahead of this machine's", output)
    status, output = await doctor(before=with_clock(+20), redis_url=redis.url)
    assert status == 0 and re.search(r"warn +clock +its clock is \d+ s behind", output)
