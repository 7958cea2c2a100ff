"""Heartbeats: the evidence that commands get through, that a gateway serves, and that Redis keeps writes."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from shared.outages import RECENT_LOSS_MS
from shared.store.client import Script, Store

GAP_MS = 1500
"""This long with no heartbeat from any gateway is an outage. From one gateway, it is one for its players."""
GRACE_MS = 10_000
"""After an outage, players have this long to come back and act."""
SILENT_MS = 5000
"""The players of a gateway with no heartbeat for this long are away."""
REMEMBER_SILENT_MS = 600_000

_HEARTBEAT = Script("heartbeat")


class ClusterHealth(NamedTuple):
    now: int = 0
    """When this was read, by Redis's clock."""
    grace_until: int = 0
    """Until then, no deadline costs anyone a turn or a seat."""
    gateways: Mapping[str, int] = MappingProxyType({})
    """Those that are not silent. One that is late, or just back, has a time of grace for its own players."""
    lost_writes_at: int = 0
    """When Redis was last found to have lost writes."""
    maintenance: bool = False
    short_of_memory: bool = False

    def is_late(self, gateway: str) -> bool:
        """Such a gateway's grace has yet to begin. A silent one is late too."""
        grace_until = self.gateways.get(gateway)
        return grace_until is None or grace_until >= self.now + GRACE_MS

    @property
    def lost_writes_recently(self) -> bool:
        return self.now < self.lost_writes_at + RECENT_LOSS_MS


async def record(store: Store, gateways: Iterable[str], previous: ClusterHealth) -> ClusterHealth:
    """Record each gateway's heartbeat, and that something got through."""
    keys = store.keys
    now, grace_until, lost_writes_at, alive, held, maintenance = await store.run_one(
        _HEARTBEAT,
        [keys.heartbeats, keys.gateways, keys.maintenance, keys.silent_gateways, keys.returned_gateways],
        *(GAP_MS, GRACE_MS, SILENT_MS, REMEMBER_SILENT_MS, previous.now),
        *gateways,
    )
    graces = {name.decode(): until for name, until in zip(alive, held, strict=True)}
    return ClusterHealth(now, grace_until, graces, lost_writes_at, bool(maintenance), store.short_of_memory)
