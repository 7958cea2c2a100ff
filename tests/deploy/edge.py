"""The shipped edge in the real HAProxy, finding gateways as it does in production: by one DNS name."""

import asyncio
import socket
import struct

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from salas_cli.launcher import Process, find_program, free_port
from tests.deploy.tools import DEPLOY

CONFIG = DEPLOY / "edge" / "haproxy.cfg"


def haproxy():
    return find_program("haproxy", package="haproxy")


class NameServer(asyncio.DatagramProtocol):
    """Answers every question for IPv4 addresses with its own list."""

    def __init__(self, addresses):
        self.addresses = list(addresses)

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, asker):
        question = query[12 : query.index(0, 12) + 5]
        addresses = self.addresses if question.endswith(b"\0\1\0\1") else []
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
        record = struct.pack("!3HIH", 0xC00C, 1, 1, 1, 4)
        self.transport.sendto(
            header + question + b"".join(record + socket.inet_aton(a) for a in addresses), asker
        )


class Edge(Process):
    def __init__(self, launcher, dns, gateway, env):
        self.dns = dns
        self.port, self.https_port, self.admin_port = free_port(), free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        env = {
            "EDGE_ADDRESS": "127.0.0.1",
            "EDGE_HTTP_PORT": self.port,
            "EDGE_HTTPS_PORT": self.https_port,
            "EDGE_ADMIN_PORT": self.admin_port,
            "EDGE_GATEWAYS": "gateway",
            "EDGE_GATEWAY_PORT": gateway.port,
            "EDGE_GATEWAY_ADMIN_PORT": gateway.admin_port,
            "EDGE_NAMESERVER": "{}:{}".format(*dns.transport.get_extra_info("sockname")),
            "EDGE_MAX_CONNECTIONS": 400,
        } | env
        folder = launcher.new_folder("edge")
        command = [haproxy(), "-db", "-f", CONFIG]
        super().__init__(folder.name, command, folder, env={key: str(value) for key, value in env.items()})

    async def in_service(self):
        """How many gateways it sends new players to."""
        try:
            async with aiohttp.request(
                "GET", f"http://127.0.0.1:{self.admin_port}/metrics?scope=backend"
            ) as reply:
                families = text_string_to_metric_families(await reply.text())
        except aiohttp.ClientConnectionError:
            return None
        return next(f.samples[0].value for f in families if f.name == "haproxy_backend_active_servers")

    async def is_ready(self):
        return await self.in_service() == len(self.dns.addresses)

    async def close(self):
        await self.kill()
        self.dns.transport.close()


async def start_edge(launcher, gateways, **env):
    """The gateways share their ports and differ in their loopback addresses, as containers would."""
    addresses = [gateway.env["SALAS_HOST"] for gateway in gateways]
    _, dns = await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: NameServer(addresses), local_addr=("127.0.0.1", 0)
    )
    return await launcher.start(Edge(launcher, dns, gateways[0], env))


async def add_gateways(deployment, count, **settings):
    ports = {"port": free_port(), "admin_port": free_port()}
    gateways = [
        deployment.spawn("gateway", host=f"127.0.0.{2 + n}", **ports, **settings) for n in range(count)
    ]
    for gateway in gateways:
        await gateway.wait_ready()
    return gateways
