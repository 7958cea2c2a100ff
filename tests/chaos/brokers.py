"""RabbitMQ as one node, as a cluster and as a managed service, and its command-line tool."""

import asyncio
from dataclasses import dataclass

from salas_cli.launcher import RabbitMQ, start_rabbitmq
from salas_cli.launcher.servers import PortMapper

PERMISSIONS = (
    r"^salas\.",
    r"^(salas\..*|amq\.default|amq\.direct)$",
    r"^(salas\..*|amq\.direct|amq\.rabbitmq\.reply-to)$",
)
"""Configure, write and read: the least that docs/reliability.md asks for."""


@dataclass
class Broker:
    settings: dict
    nodes: list


async def control(node, *words):
    """Run rabbitmqctl against one node, and return what it printed."""
    process = await asyncio.create_subprocess_exec(
        node.command[0].with_name("rabbitmqctl"),
        "--quiet",
        *words,
        env=node.env,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, output
    return output.decode()


async def single(launcher):
    node = await start_rabbitmq(launcher)
    return Broker({"amqp_url": node.url}, [node])


async def managed(launcher):
    """A user with no tags, and only `PERMISSIONS`."""
    node = await start_rabbitmq(launcher)
    return Broker({"amqp_url": await add_narrow_user(node, "guest:guest")}, [node])


async def add_narrow_user(node, login):
    """Returns the node's URL, with this user in place of `login`."""
    await control(node, "add_user", "narrow", "narrow")
    await control(node, "set_permissions", "narrow", *PERMISSIONS)
    return node.url.replace(login, "narrow:narrow")


async def cluster(launcher):
    """Three nodes with RabbitMQ's default timeouts, so that they need about a minute to give up on one."""
    mapper = await launcher.start(PortMapper(launcher))
    nodes = [RabbitMQ(launcher, mapper) for _ in range(3)]
    members = [f"cluster_formation.classic_config.nodes.{n} = {node.node}\n" for n, node in enumerate(nodes)]
    for node in nodes:
        with (node.folder / "rabbitmq.conf").open("a") as config:
            config.writelines(["cluster_formation.peer_discovery_backend = classic_config\n", *members])
    await asyncio.gather(*(launcher.start(node) for node in nodes))
    return Broker({"amqp_url": [node.url for node in nodes], "queue_type": "quorum"}, nodes)
