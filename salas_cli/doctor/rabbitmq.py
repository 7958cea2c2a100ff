"""Checks of RabbitMQ: that Salas's messages get through each node, and that its queues are as it expects."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from secrets import token_hex
from typing import Any

import aio_pika
from aio_pika.abc import AbstractConnection
from aiormq.abc import DeliveredMessage
from aiormq.exceptions import (
    AMQPError,
    ChannelInvalidStateError,
    ChannelLockedResource,
    ChannelNotFoundEntity,
)
from yarl import URL

from salas_cli.doctor.findings import Finding, Findings, Level, failure, first_line, ok, warning
from shared.bus import MATCHMAKER, ROOMS, causes
from shared.bus.addresses import DIRECT_REPLY_TO
from shared.bus.session import EXCHANGE, is_blocked
from shared.settings import Settings

STEP_SECONDS = 10
POLL_SECONDS = 0.05

_FAILURES = (AMQPError, ChannelInvalidStateError, OSError)
_ADVICE = {
    causes.UNREACHABLE: "Check the host and port in SALAS_AMQP_URL, amqps:// for TLS, and any firewall.",
    causes.SILENT: "Check that the node is running, amqps:// for TLS, and any firewall.",
    causes.PASSWORD: (
        "Correct the login in SALAS_AMQP_URL, and percent-encode its special characters. "
        "The user guest works only on the broker's own machine."
    ),
}


class Blocked(Exception):
    """The broker has stopped reading from publishers."""


async def check(settings: Settings) -> Findings:
    async with contextlib.AsyncExitStack() as stack:
        usable: dict[str, AbstractConnection] = {}
        for url in map(URL, settings.amqp_url):
            node = f"{url.host}:{url.port}" if url.port else str(url.host)
            try:
                connection = await stack.enter_async_context(_connect(url))
                findings = [ok("connection", "the login is accepted")]
                findings += await _check_messages(connection, settings.prefix)
            except _FAILURES as error:
                findings = [_explain(error, settings.prefix)]
            if all(finding.level is Level.OK for finding in findings):
                usable[node] = connection
            for each in findings:
                yield each._replace(found=f"{node}: {each.found}") if len(settings.amqp_url) > 1 else each
        try:
            if len(usable) > 1:
                yield await _check_cluster(usable, settings)
            for queue in (ROOMS, MATCHMAKER) if usable else ():
                yield await _check_queue(next(iter(usable.values())), queue, settings)
        except _FAILURES as error:
            yield _explain(error, settings.prefix)


@contextlib.asynccontextmanager
async def _connect(url: URL) -> AsyncIterator[AbstractConnection]:
    connection = await aio_pika.connect(url, timeout=STEP_SECONDS)
    try:
        yield connection
    finally:
        # A broker that blocks publishers does not answer a close.
        with contextlib.suppress(*_FAILURES):
            async with asyncio.timeout(1):
                await connection.close()


def _explain(error: Exception, prefix: str) -> Finding:
    cause = causes.SILENT if isinstance(error, TimeoutError) else causes.cause_of(error)
    found = f"{cause.text}: {first_line(error)}"
    if cause is not causes.PERMISSION:
        return failure("connection", found, _ADVICE.get(cause, "Look at the broker's log."))
    own = re.escape(f"{prefix}.")
    patterns = (
        f"^{own}",
        rf"^({own}.*|amq\.default|amq\.direct)$",
        rf"^({own}.*|amq\.direct|amq\.rabbitmq\.reply-to)$",
    )
    command = " ".join(["rabbitmqctl set_permissions -p VHOST USER", *(f"'{each}'" for each in patterns)])
    return failure("permissions", found, f"Check the virtual host in SALAS_AMQP_URL, and run: {command}")


async def _check_messages(connection: AbstractConnection, prefix: str) -> list[Finding]:
    try:
        async with asyncio.timeout(STEP_SECONDS):
            await _send_to_self(connection, f"{prefix}.doctor.{token_hex(6)}")
    except Blocked:
        advice = "Free memory or disk on the node that `rabbitmq-diagnostics alarms` names."
        return [failure("alarms", causes.ALARM.text, advice)]
    return [ok("permissions", "messages get through on each route that Salas uses"), ok("alarms", "none")]


async def _send_to_self(connection: AbstractConnection, queue: str) -> None:
    """Does all that a service does, with a queue of its own, which goes when the connection closes."""
    received: list[DeliveredMessage] = []
    errors: list[BaseException] = []

    async def receive(message: DeliveredMessage) -> None:
        received.append(message)

    outer = await connection.channel(publisher_confirms=False)
    outer.close_callbacks.add(lambda _, error: errors.append(error or ConnectionError("channel closed")))
    channel: Any = await outer.get_underlay_channel()
    await channel.queue_declare(queue, exclusive=True, arguments={"x-queue-type": "classic"})
    await channel.queue_bind(queue, EXCHANGE, queue)
    for source in (queue, DIRECT_REPLY_TO):
        await channel.basic_consume(source, receive, no_ack=True)
    # A publish has no answer. A refusal closes the channel, and an alarm blocks the connection.
    for sent, exchange in enumerate(("", EXCHANGE), start=1):
        await channel.basic_publish(b"", exchange=exchange, routing_key=queue, wait=False)
        while len(received) < sent:
            await asyncio.sleep(POLL_SECONDS)
            if errors:
                raise errors[0]
            if await is_blocked(channel):
                raise Blocked


async def _check_cluster(nodes: dict[str, AbstractConnection], settings: Settings) -> Finding:
    """Nodes of one cluster all know of a queue that one of them has."""
    (first, connection), *others = nodes.items()
    queue = f"{settings.prefix}.doctor.{token_hex(6)}"
    async with asyncio.timeout(STEP_SECONDS):
        channel = await connection.channel()
        await channel.declare_queue(queue, exclusive=True, arguments={"x-queue-type": "classic"})
        strangers = [name for name, other in others if not await _knows(other, queue)]
    if strangers:
        found = f"{first} is not in one cluster, or one virtual host, with {', '.join(strangers)}"
        return failure("cluster", found, "Join the nodes, or list only those of one cluster.")
    if settings.queue_type != "quorum":
        advice = "Set SALAS_QUEUE_TYPE=quorum, and delete the two shared queues."
        return warning("cluster", "a classic queue goes down with its node", advice)
    return ok("cluster", f"the {len(nodes)} nodes are one cluster")


async def _knows(connection: AbstractConnection, queue: str) -> bool:
    try:
        await (await connection.channel()).declare_queue(queue, passive=True)
    except ChannelNotFoundEntity:
        return False
    except ChannelLockedResource:
        pass
    return True


async def _check_queue(connection: AbstractConnection, service: str, settings: Settings) -> Finding:
    name = f"{settings.prefix}.{service}"
    start = f"Start `salas {service}`, or check SALAS_PREFIX and the virtual host."
    async with asyncio.timeout(STEP_SECONDS):
        if not await _knows(connection, name):
            return warning("queues", f"{name} does not exist yet", start)
        try:
            # It exists, so declaring it as a worker does changes nothing.
            channel = await connection.channel()
            queue = await channel.declare_queue(
                name, durable=True, arguments={"x-queue-type": settings.queue_type}
            )
        except AMQPError as error:
            if causes.cause_of(error) is not causes.QUEUE:
                raise
            advice = f"Change SALAS_QUEUE_TYPE, or run: rabbitmqctl delete_queue {name}"
            return failure("queues", f"{name} is not a durable {settings.queue_type} queue", advice)
    if not (workers := queue.declaration_result.consumer_count):
        return warning("queues", f"{name} has no worker", start)
    return ok("queues", f"{name} is a {settings.queue_type} queue; workers: {workers}")
