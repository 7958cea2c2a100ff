"""Checks of Redis: that Salas may use it, and that each primary keeps what it is given."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from redis.asyncio import RedisCluster
from redis.asyncio.sentinel import MasterNotFoundError
from redis.exceptions import ResponseError

from salas_cli.assemble import real_store
from salas_cli.doctor.findings import (
    Finding,
    Findings,
    failure,
    first_line,
    judge_clock,
    ok,
    unknown,
    warning,
)
from shared.errors import StartupError
from shared.settings import Settings
from shared.store import Script, Store, StoreError, causes
from shared.store.client import FAILURES
from shared.store.connect import Client
from shared.store.memory import REFUSE_ABOVE

NEARLY_FULL = 0.8

COMMANDS = (
    *(f"{name} KEY" for name in ("EXISTS", "LLEN", "ZCARD")),
    *(f"{name} KEY a" for name in ("HDEL", "HGET", "HMGET", "RPUSH", "ZREM", "ZSCORE")),
    *(f"{name} KEY 0 0" for name in ("HSET", "LRANGE", "LREM", "LTRIM", "ZADD", "ZCOUNT", "ZRANGE")),
    *(f"{name} KEY 0 0" for name in ("ZRANGEBYSCORE", "ZREMRANGEBYSCORE", "ZREVRANGEBYSCORE")),
    "ZRANGEBYLEX KEY - +",
    "ZREMRANGEBYRANK KEY 0 0",
    "ZSCAN KEY 0",
    "PEXPIRE KEY 1000",
    "TIME",
    "DEL KEY",
)
"""What Salas's scripts call, each with arguments that it accepts."""

_TRY_COMMANDS = Script("try_commands", __package__)

_ADVICE = {
    causes.UNREACHABLE: "Check the host and port in SALAS_REDIS_URL, rediss:// for TLS, and any firewall.",
    causes.SILENT: "Check that the server is running, rediss:// for TLS, and any firewall.",
    causes.LOADING: "Run this again when it has loaded.",
    causes.READ_ONLY: "Point SALAS_REDIS_URL at the primary, or at its Sentinels with redis+sentinel://.",
    causes.REPLICAS: "Bring its replicas back, or lower its min-replicas-to-write.",
    causes.DISK: "Free space on its disk. Its log has the error.",
    causes.PASSWORD: "Correct the login in SALAS_REDIS_URL, and percent-encode its special characters.",
    causes.CLUSTER: "Change the scheme of SALAS_REDIS_URL.",
    causes.NOT_A_CLUSTER: "Change the scheme of SALAS_REDIS_URL.",
    causes.TOO_OLD: "Upgrade it. A newer one opens the data that it has.",
    causes.NO_SLOTS: (
        "Add +cluster|slots +command +asking to the ACL. "
        "If a proxy hides the shards, switch the provider's Cluster API on."
    ),
}

Facts = Mapping[str, Any]
"""The fields of a primary's INFO, and its settings for fsync. A managed Redis may withhold any."""


async def check(settings: Settings) -> Findings:
    try:
        store = real_store(settings)
    except StartupError as error:
        yield failure("connection", str(error), "The manual's page on configuration has its forms.")
        return
    try:
        refused = await _refused_commands(store)
        yield ok("connection", "it takes writes")
        if refused:
            grants = " ".join(f"+{name.lower()}" for name in refused)
            yield failure("permissions", f"it withholds {', '.join(refused)}", f"Add {grants} to the ACL.")
        else:
            yield ok("permissions", "every command that Salas needs is allowed")
        for name, where in (await _primaries(store.client)).items():
            findings = list(_judge(await _read_facts(store.client, where), settings.wait_replicas))
            if "TIME" not in refused:
                findings.append(await _check_clock(store.client, where))
            for finding in findings:
                yield finding._replace(found=f"{name}: {finding.found}") if name else finding
        if settings.wait_replicas != 0 and (of_wait := await _check_wait(store)):
            yield of_wait
    except (StoreError, *FAILURES) as error:
        yield _explain(store, error, settings)
    finally:
        await store.client.aclose()


def _explain(store: Store, error: Exception, settings: Settings) -> Finding:
    original = error.__cause__ if isinstance(error, StoreError) and error.__cause__ else error
    if isinstance(original, MasterNotFoundError):
        advice = (
            "Check the Sentinels' hosts and ports in SALAS_REDIS_URL, the primary's name at its end, "
            "and sentinel_password if they have one."
        )
        # The rest of the message is a dump of each Sentinel's client.
        return failure("connection", str(original).partition(" : ")[0], advice)
    cause = store.cause_of(original)
    # For these, the error's own words name the wrong cause.
    found = (
        cause.text if cause in (causes.NO_SLOTS, causes.TOO_OLD) else f"{cause.text}: {first_line(original)}"
    )
    if cause is not causes.PERMISSION:
        return failure("connection", found, _ADVICE.get(cause, "Look at the server's log."))
    acl = (
        f"~{settings.prefix}:* +eval +evalsha +time +set +del +exists +pexpire +@hash +@list +@sortedset"
        + (" +wait" if settings.wait_replicas != 0 else "")
        + (" +cluster|slots +command +asking" if store.is_cluster else " +select")
    )
    return failure("permissions", found, f"Give its user this ACL: {acl}")


async def _refused_commands(store: Store) -> list[str]:
    """Under every hash tag, which on a Cluster reaches every primary, and elsewhere needs only one call."""
    # Salas's own probe comes first, since it tells a Cluster from a single server.
    await store.probe(replicated=False)
    tags = range(store.keys.tags if store.is_cluster else 1)
    replies = await store.run(
        _TRY_COMMANDS, [([f"{store.keys.probe(tag)}:doctor"], COMMANDS) for tag in tags]
    )
    return sorted({name.decode() for reply in replies for name in reply})


async def _check_wait(store: Store) -> Finding | None:
    try:
        await store.probe()
    except StoreError as error:
        if not isinstance(error.__cause__, causes.TooFewReplicas):
            raise
        advice = "Add or mend replicas, or lower SALAS_WAIT_REPLICAS. No move is made until then."
        return failure("replica-wait", first_line(error.__cause__), advice)
    if store.replicas.lack_wait:
        found = "it has a replica and withholds WAIT, so a failover loses the last moves"
        return failure("replica-wait", found, "Add +wait to the ACL.")
    return ok("replica-wait", "enough replicas confirm a write") if store.wait_replicas else None


async def _primaries(client: Client) -> dict[str, dict[str, Any]]:
    """For each primary's name, the options that send a command to it. A single server needs neither."""
    if not isinstance(client, RedisCluster):
        return {"": {}}
    await client.initialize()
    return dict(sorted((node.name, {"target_nodes": node}) for node in client.get_primaries()))


async def _read_facts(client: Client, where: dict[str, Any]) -> Facts:
    facts: dict[str, Any] = {}
    for command in (["INFO"], ["CONFIG GET", "*appendfsync*"]):
        try:
            facts |= await client.execute_command(*command, **where)
        except ResponseError:
            continue
    return facts


async def _check_clock(client: Client, where: dict[str, Any]) -> Finding:
    sent = time.time()
    seconds, microseconds = await client.time(**where)
    return judge_clock("its", seconds + microseconds / 1e6, sent, time.time())


def _judge(facts: Facts, wait_replicas: int | None) -> Iterator[Finding]:
    yield _persistence(facts)
    yield _eviction(facts.get("maxmemory_policy"))
    yield _memory(facts.get("used_memory"), facts.get("maxmemory"))
    if replicas := facts.get("connected_slaves"):
        yield _replicas(replicas, wait_replicas)


def _persistence(facts: Facts) -> Finding:
    enabled, fsync = facts.get("aof_enabled"), facts.get("appendfsync")
    check, how = "persistence", "with CONFIG SET, and in its configuration file"
    if enabled is None:
        return unknown(check, "it does not tell", "Make sure that appendonly is yes, or allow +info.")
    if not enabled:
        return failure(check, "appendonly is off, so a restart loses rooms", f"Set appendonly yes, {how}.")
    if fsync is None:
        return ok(check, "appendonly is on; it does not tell its appendfsync")
    if fsync != "always":
        found = f"appendfsync is {fsync}, so a crash can lose moves that players have seen"
        return warning(check, found, f"To lose none, set appendfsync always, {how}.")
    if facts.get("no-appendfsync-on-rewrite") == "yes":
        found = "it skips fsync while it saves or rewrites its log, so a crash then can lose moves"
        return warning(check, found, f"Set no-appendfsync-on-rewrite no, {how}.")
    return ok(check, "appendonly is on, with appendfsync always")


def _eviction(policy: str | None) -> Finding:
    if policy is None:
        advice = "Make sure that maxmemory-policy is noeviction, or allow +info."
        return unknown("eviction", "it does not tell", advice)
    if policy != "noeviction":
        return failure("eviction", f"{policy} would evict live rooms", "Set maxmemory-policy noeviction.")
    return ok("eviction", policy)


def _memory(used: int | None, limit: int | None) -> Finding:
    if used is None or limit is None:
        advice = "Watch its memory yourself, or allow +info so that Salas refuses new rooms in time."
        return unknown("memory", "it does not tell", advice)
    if not limit:
        found = "it has no maxmemory, so nothing warns before the machine runs out"
        return warning("memory", found, "Set maxmemory, well below what the machine has.")
    found = f"{used / limit:.0%} of {limit / 2**20:,.0f} MiB is in use"
    if used / limit <= NEARLY_FULL:
        return ok("memory", found)
    advice = f"Raise maxmemory. Past {REFUSE_ABOVE:.0%}, new rooms are refused."
    return (failure if used / limit > REFUSE_ABOVE else warning)("memory", found, advice)


def _replicas(replicas: int, awaited: int | None) -> Finding:
    if awaited is None:
        return ok("replicas", f"it has {replicas}, and Salas waits for one while it has any")
    found = f"it has {replicas}, and Salas waits for {awaited}"
    if not awaited:
        return warning("replicas", found, "Unset SALAS_WAIT_REPLICAS, or a failover loses the last moves.")
    if replicas <= awaited:
        return warning("replicas", found, f"Give it {awaited + 1}, or play pauses while one is down.")
    return ok("replicas", found)
