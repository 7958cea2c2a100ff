"""Heartbeats: the evidence that commands can get through, and that a gateway is alive."""

from collections.abc import Iterable
from typing import NamedTuple

from shared.store.client import Script, Store

GAP_MS = 1500
"""This long with no heartbeat at all is an outage."""
GRACE_MS = 10_000
"""After an outage, players have this long to come back and act."""
SILENT_MS = 5000
"""A gateway with no heartbeat for this long is taken for dead."""

_HEARTBEAT = Script("heartbeat")


class ClusterHealth(NamedTuple):
    grace_until: int = 0
    """Until then, no deadline costs anyone a turn or a seat."""
    gateways: frozenset[str] = frozenset()
    maintenance: bool = False


async def record(store: Store, gateways: Iterable[str], *, after_failure: bool) -> tuple[int, ClusterHealth]:
    """Record each gateway's heartbeat, and that something got through. Also returns Redis's time."""
    keys = [store.keys.heartbeats, store.keys.gateways, store.keys.maintenance]
    gap = -1 if after_failure else GAP_MS
    now, grace_until, alive, maintenance = await store.run_one(
        _HEARTBEAT, keys, gap, GRACE_MS, SILENT_MS, *gateways
    )
    return now, ClusterHealth(grace_until, frozenset(name.decode() for name in alive), bool(maintenance))
