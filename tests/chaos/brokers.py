"""RabbitMQ as a cluster of private nodes, and its command-line tool."""

import asyncio

from salas_cli.launcher import RabbitMQ
from salas_cli.launcher.servers import PortMapper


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


async def cluster(launcher):
    """Three nodes with RabbitMQ's default timeouts, so that they need about a minute to give up on one."""
    mapper = await launcher.start(PortMapper(launcher))
    nodes = [RabbitMQ(launcher, mapper) for _ in range(3)]
    members = [f"cluster_formation.classic_config.nodes.{n} = {node.node}\n" for n, node in enumerate(nodes)]
    for node in nodes:
        with (node.folder / "rabbitmq.conf").open("a") as config:
            config.writelines(["cluster_formation.peer_discovery_backend = classic_config\n", *members])
    await asyncio.gather(*(launcher.start(node) for node in nodes))
    return nodes
