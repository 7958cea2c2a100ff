"""Sends commands in one round trip to each node. Each gets its reply, or the error that Redis gave for it."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from hiredis import pack_command
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ResponseError

from shared.store.causes import TooFewReplicas
from shared.store.connect import Client
from shared.store.script import Script

REPLICA_WAIT_MS = 1000
FIRST_KEY = 3
"""Its place in an EVAL or EVALSHA command."""

Commands = Sequence[Any]

_FENCE = Script("fence").source_past_maxmemory


async def execute(client: Client, commands: Commands, replicas: int) -> list[Any]:
    """Run scripts, and return once that many replicas hold all that they saw."""
    if not isinstance(client, RedisCluster):
        return await _replicated(partial(_on_primary, client), commands, replicas)
    await client.initialize()
    by_node = defaultdict(list)
    for n, command in enumerate(commands):
        by_node[client.get_node_from_key(command[FIRST_KEY])].append(n)
    # A redirected command would run on a node that the WAIT does not cover.
    on_node = partial(_on_cluster_node, client, redirect=not replicas)
    replies = await asyncio.gather(
        *(
            _replicated(partial(on_node, node), [commands[n] for n in ns], replicas)
            for node, ns in by_node.items()
        ),
        return_exceptions=True,
    )
    results: list[Any] = [None] * len(commands)
    for ns, reply in zip(by_node.values(), replies, strict=True):
        if isinstance(reply, BaseException):
            raise reply
        for n, result in zip(ns, reply, strict=True):
            results[n] = result
    return results


async def _replicated(
    send: Callable[[Commands], Awaitable[list[Any]]], commands: Commands, replicas: int
) -> list[Any]:
    if not replicas:
        return await send(commands)
    # WAIT covers only the writes of its own connection, so make one, after all that the scripts read.
    fence = commands[0][FIRST_KEY].partition("}")[0] + "}:fence"
    *results, fenced, copies = await send(
        [*commands, ("EVAL", _FENCE, 1, fence, REPLICA_WAIT_MS), ("WAIT", replicas, REPLICA_WAIT_MS)]
    )
    for reply in (fenced, copies):
        if isinstance(reply, Exception):
            raise reply
    if copies < replicas:
        raise TooFewReplicas(f"fewer than {replicas} replicas answered in time")
    return results


async def _on_primary(client: Redis, commands: Commands) -> list[Any]:
    """Not a pipeline, which spends a microsecond of Python on each of a batch's thousands of arguments."""
    packed = [pack_command(command) for command in commands]
    connection = await client.connection_pool.get_connection()  # type: ignore[no-untyped-call]
    try:
        await connection.send_packed_command(packed)
        return [await _reply(connection) for _ in commands]
    finally:
        await client.connection_pool.release(connection)


async def _reply(connection: AbstractConnection) -> Any:
    """After any other error, or a cancellation, the connection has closed itself: no reply is left on it."""
    try:
        return await connection.read_response()
    except ResponseError as error:
        return error


async def _on_cluster_node(
    client: RedisCluster, node: ClusterNode | None, commands: Commands, *, redirect: bool
) -> list[Any]:
    pipeline = client.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command, target_nodes=node)
    return await pipeline.execute(raise_on_error=False, allow_redirections=redirect)
