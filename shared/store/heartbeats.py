"""Gateways' heartbeats: the evidence that commands get through, and that Redis keeps what is written."""

import secrets
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from shared.store.client import Script, Store
from shared.store.memory import Memory
from shared.timing import LATE_MS, SILENT_MS, STALE_SECONDS

_HEARTBEAT = Script("heartbeat")


class ClusterHealth(NamedTuple):
    now: int = 0
    """When this was read, by Redis's clock."""
    downtime: int = 0
    """The sum of all outages: the times with no heartbeat from a gateway that players can reach."""
    back_at: int = 0
    """When the last of them ended. While one goes on, this is `now`."""
    gateways: Mapping[str, int] = MappingProxyType({})
    """For how long each has been silent."""
    lost_writes_at: int = 0
    """When Redis was last found to have lost writes."""
    maintenance: bool = False
    memory: Memory = Memory()
    offset_key: bytes = b""
    """Seals clients' offsets, in the whole deployment."""
    sends_webhooks: bool = False
    """True also until a matchmaker has said whether it has an address, so that a first start loses none."""

    def silence(self, gateway: str) -> int:
        return self.gateways.get(gateway, SILENT_MS)

    @property
    def live_gateways(self) -> set[str]:
        return {gateway for gateway, silence in self.gateways.items() if silence < SILENT_MS}

    @property
    def why_no_new_room(self) -> str:
        """The code of the refusal that a new room meets, if any."""
        return "maintenance" if self.maintenance else "overloaded" if self.memory.is_short else ""


async def record(
    store: Store, gateways: Iterable[str], previous: ClusterHealth, *, ends_outage: bool = False
) -> ClusterHealth:
    now, downtime, back_at, heard, lost_writes_at, maintenance, key, webhooks = await store.run_one(
        _HEARTBEAT,
        [store.keys.heartbeats, store.keys.gateways, store.keys.maintenance],
        *(LATE_MS, STALE_SECONDS * 1000, previous.now, previous.offset_key or secrets.token_hex(16)),
        int(ends_outage),
        *gateways,
    )
    silences = {name.decode(): now - int(float(at)) for name, at in zip(heard[::2], heard[1::2], strict=True)}
    switches = bool(maintenance), store.memory
    return ClusterHealth(now, downtime, back_at, silences, lost_writes_at, *switches, key, bool(webhooks))
