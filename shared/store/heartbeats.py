"""Heartbeats: the evidence that commands get through, that a gateway serves, and that Redis keeps writes."""

import secrets
from collections.abc import Collection, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from shared.outages import DELAY_MS, GAP_MS, GRACE_MS, RECENT_LOSS_MS
from shared.store.client import Script, Store

SILENT_MS = 5000
"""The players of a gateway with no heartbeat for this long are away."""
REMEMBER_SILENT_MS = 600_000

_HEARTBEAT = Script("heartbeat")
_RESTORED = Script("restored")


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
    delayed: frozenset[str] = frozenset()
    """The games, and the rooms as GAME:CODE, in which a move has just been kept waiting."""
    offset_key: bytes = b""
    """Seals clients' offsets, in the whole deployment."""
    sends_webhooks: bool = False
    """True also until a matchmaker has said whether it has an address, so that a first start loses none."""

    def is_late(self, gateway: str) -> bool:
        """Such a gateway's grace has yet to begin. A silent one is late too."""
        grace_until = self.gateways.get(gateway)
        return grace_until is None or grace_until >= self.now + GRACE_MS

    @property
    def why_no_new_room(self) -> str:
        """The code of the refusal that a new room meets, if any."""
        return "maintenance" if self.maintenance else "overloaded" if self.short_of_memory else ""

    @property
    def lost_writes_recently(self) -> bool:
        return self.now < self.lost_writes_at + RECENT_LOSS_MS


async def mark_restored(store: Store) -> bool:
    """Returns False, having done nothing, if Redis holds no deployment's data."""
    return bool(await store.run_one(_RESTORED, [store.keys.heartbeats], replicated=True))


async def record(
    store: Store, gateways: Iterable[str], delays: Collection[str], previous: ClusterHealth
) -> ClusterHealth:
    """Record each gateway's heartbeat, this worker's delays, and that something got through."""
    keys = store.keys
    names = [keys.heartbeats, keys.gateways, keys.maintenance, keys.silent_gateways, keys.returned_gateways]
    (
        now,
        grace_until,
        lost_writes_at,
        alive,
        graces,
        maintenance,
        delayed,
        key,
        webhooks,
    ) = await store.run_one(
        _HEARTBEAT,
        [*names, keys.delayed],
        *(GAP_MS, GRACE_MS, SILENT_MS, REMEMBER_SILENT_MS, previous.now, DELAY_MS, len(delays)),
        previous.offset_key or secrets.token_hex(16),
        *delays,
        *gateways,
    )
    return ClusterHealth(
        now,
        grace_until,
        {name.decode(): until for name, until in zip(alive, graces, strict=True)},
        lost_writes_at,
        bool(maintenance),
        store.short_of_memory,
        frozenset(name.decode() for name in delayed),
        key,
        bool(webhooks),
    )
