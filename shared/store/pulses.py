"""Pulses: the evidence that commands can get through, and that a gateway is alive."""

from collections.abc import Iterable
from typing import NamedTuple

from shared.store.client import Script, Store

GAP_MS = 1500
"""This long with no pulse at all is an outage."""
GRACE_MS = 10_000
"""After an outage, players have this long to come back and act."""
SILENT_MS = 5000
"""A gateway with no pulse for this long is taken for dead."""

_PULSE = Script("pulse")


class Outlook(NamedTuple):
    steady_at: int = 0
    """Until then, no deadline costs anyone a turn or a seat."""
    gateways: frozenset[str] = frozenset()
    maintenance: bool = False


async def record(store: Store, gateways: Iterable[str], *, after_failure: bool) -> tuple[int, Outlook]:
    """Record a pulse from each gateway, and that something got through. Returns the time and the outlook."""
    keys = [store.keys.pulse, store.keys.gateways, store.keys.maintenance]
    gap = -1 if after_failure else GAP_MS
    now, steady_at, alive, maintenance = await store.run_one(
        _PULSE, keys, gap, GRACE_MS, SILENT_MS, *gateways
    )
    return now, Outlook(steady_at, frozenset(name.decode() for name in alive), bool(maintenance))
