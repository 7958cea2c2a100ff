"""From a URL to a client: one Redis, a Sentinel's primary, or a Cluster."""

from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import BlockingConnectionPool, Redis, RedisCluster, Sentinel
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from shared.errors import StartupError

Client = Redis | RedisCluster

MAX_CONNECTIONS = 1000
"""The pools for Sentinel and Cluster fail a call at their limit, and each game can have 16 commits open."""


def _options() -> dict[str, Any]:
    # No retries: a command that failed may have run, and only its caller knows whether it can run twice.
    return {"protocol": 2, "retry": Retry(NoBackoff(), 0), "socket_timeout": 2, "socket_connect_timeout": 1}


def connect(url: str) -> Client:
    """Make a client. It connects when first used."""
    try:
        return _client(url)
    except (ValueError, TypeError):
        raise StartupError("bad SALAS_REDIS_URL: check its hosts, ports and options") from None


def _client(url: str) -> Client:
    parts = urlsplit(url)
    scheme, _, topology = parts.scheme.partition("+")
    if not topology:
        pool = BlockingConnectionPool.from_url(url, **_options())
        pool.make_connection()  # type: ignore[no-untyped-call]  # Refuses an unknown option now.
        return Redis.from_pool(pool)

    credentials, at, hosts = parts.netloc.rpartition("@")
    addresses = [urlsplit(f"//{host.strip()}") for host in hosts.split(",")]
    options: dict[str, Any] = _options() | {"max_connections": MAX_CONNECTIONS}
    options |= dict(parse_url(f"{scheme}://{credentials}{at}?{parts.query}"))
    if options.pop("connection_class", None):
        options["ssl"] = True
    if topology == "cluster":
        nodes = [ClusterNode(address.hostname or "", address.port or 6379) for address in addresses]
        return RedisCluster(startup_nodes=nodes, dynamic_startup_nodes=False, **options)

    name = parts.path.strip("/")
    if not name:
        raise StartupError("bad SALAS_REDIS_URL: a Sentinel URL ends with /NAME, the primary's name")
    own_login = {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    sentinel = Sentinel(
        [(address.hostname or "", address.port or 26379) for address in addresses],
        sentinel_kwargs=options | own_login | {"socket_timeout": 0.5, "db": 0},
        **options,
    )
    primary: Redis = sentinel.master_for(name)
    return primary
