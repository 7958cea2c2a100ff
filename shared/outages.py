"""The times on which gateways and rooms workers must agree when something has failed."""

GAP_MS = 1500
"""This long with no heartbeat from any gateway is an outage. From one gateway, it is one for its players."""
GRACE_MS = 10_000
"""After an outage, players have this long to come back and act."""
DELAY_MS = 2000
"""After a move has been kept waiting, its room's deadlines are put off by this much at a time."""
GATEWAY_WAIT_MS = 30_000
STALE_SECONDS = 60
"""An older batch is dropped, so that a worker that was frozen cannot outlive a room's memory of commands."""
RECENT_LOSS_MS = 120_000
"""For this long after Redis has lost writes, a client may resume from a commit that is gone."""


def gateway_wait_ms(away_ms: int) -> int:
    """How long rooms wait for a silent gateway. There is a limit, because a dead one looks just the same."""
    return min(away_ms, GATEWAY_WAIT_MS)
