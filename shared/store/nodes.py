"""Sends commands in one round trip to each node. Each gets its reply, or the error that Redis gave for it."""

import asyncio
from collections import defaultdict
from functools import partial
from typing import Any

from hiredis import pack_command
from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import AskError, RedisError, ResponseError, TryAgainError

from shared.store.connect import Client
from shared.store.replicas import FIRST_KEY, Commands, Replicas, Send


async def execute(
    client: Client, commands: Commands, replicas: Replicas | None, *, is_probe: bool = False
) -> list[Any]:
    """Run scripts. With `replicas`, return only once those hold all that the scripts saw."""

    async def run(primary: str, send: Send, share: Commands) -> list[Any]:
        return await (replicas.of(primary).run(send, share, is_probe=is_probe) if replicas else send(share))

    if not isinstance(client, RedisCluster):
        return await run("", partial(_on_primary, client), commands)
    await client.initialize()
    by_node: defaultdict[Any, list[int]] = defaultdict(list)
    for n, command in enumerate(commands):
        by_node[client.get_node_from_key(command[FIRST_KEY])].append(n)
    # A redirected command would run on a node that the WAIT does not cover.
    on_node = partial(_on_cluster_node, client, redirect=not (replicas and replicas.count))
    replies = await asyncio.gather(
        *(run(node.name, partial(on_node, node), [commands[n] for n in ns]) for node, ns in by_node.items()),
        return_exceptions=True,
    )
    results: list[Any] = [None] * len(commands)
    for ns, reply in zip(by_node.values(), replies, strict=True):
        if isinstance(reply, BaseException):
            raise reply
        for n, result in zip(ns, reply, strict=True):
            results[n] = result
    return results


async def _on_primary(client: Redis, commands: Commands) -> list[Any]:
    connection = await client.connection_pool.get_connection()  # type: ignore[no-untyped-call]
    try:
        return await _round_trip(connection, commands)
    finally:
        await client.connection_pool.release(connection)


async def _on_cluster_node(
    client: RedisCluster, node: ClusterNode, commands: Commands, *, redirect: bool
) -> list[Any]:
    connection = node.acquire_connection()
    try:
        if connection.is_connected and not await _is_idle(connection):
            await connection.disconnect(nowait=True)
        results = await _round_trip(connection, commands)
    finally:
        node.release(connection)
    # A command for a slot that has moved did nothing. The library's pipeline follows it, and learns the move.
    moved = [n for n, result in enumerate(results) if isinstance(result, AskError | TryAgainError)]
    if moved and redirect:
        pipeline = client.pipeline(transaction=False)
        for n in moved:
            pipeline.execute_command(*commands[n], target_nodes=node)
        for n, result in zip(moved, await pipeline.execute(raise_on_error=False), strict=True):
            results[n] = result
    return results


async def _is_idle(connection: AbstractConnection) -> bool:
    """False if the server has closed it, as on a restart."""
    try:
        return not await connection.can_read()
    except RedisError:
        return False


async def _round_trip(connection: AbstractConnection, commands: Commands) -> list[Any]:
    """Not a pipeline, which spends a microsecond of Python on each of a batch's thousands of arguments."""
    # One timeout for all. The library's own would start a task for the write, and a timer for each reply.
    seconds, connection.socket_timeout = connection.socket_timeout, None
    try:
        async with asyncio.timeout(seconds):
            await connection.send_packed_command([b"".join(map(pack_command, commands))])
            return [await _reply(connection) for _ in commands]
    except TimeoutError:
        raise exceptions.TimeoutError(f"no reply within {seconds} s") from None
    finally:
        connection.socket_timeout = seconds


async def _reply(connection: AbstractConnection) -> Any:
    """After any other error, or a cancellation, the connection has closed itself: no reply is left on it."""
    try:
        return await connection.read_response()
    except ResponseError as error:
        return error
