"""Holds back what scripts have read or written on a primary, until its replicas have it too.

Unless the settings give a number, one replica is waited for while the primary has any:

- The question goes out with the first scripts and with each probe, so it costs no round trip.
- A replica counts for as long as the primary lists it, even if it is silent. It may be taking over.
- A primary that has lost its last replica is refused for a few seconds more. That is also how a planned
  failover looks from the old primary, and each refusal makes the store ask where the primary is.
- Without INFO, a replica counts for as long as it answers WAIT. Without WAIT, none can be waited for.
"""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import structlog
from redis.exceptions import ResponseError

from shared.store import causes
from shared.store.script import Script

WAIT_MS = 1000
TRIAL_WAIT_MS = 100
"""For a replica that may not exist."""
ALONE_SECONDS = 5
"""Sentinels agree on a new primary within about three."""
WITHHELD_SECONDS = 10
"""How seldom to ask a primary that withholds INFO or WAIT."""
FIRST_KEY = 3
"""Its place in an EVAL or EVALSHA command."""

Commands = Sequence[Any]
Send = Callable[[Commands], Awaitable[list[Any]]]

_FENCE = Script("fence").source
# A replica that is still loading its first copy has confirmed no offset.
_REPLICA = re.compile(rb"state=online,offset=[1-9]")
_REPLICATION_ID = re.compile(rb"master_replid:\w+")

log = structlog.get_logger()


class ReplicaWait:
    """For one primary."""

    def __init__(self, wanted: int | None) -> None:
        self.count = wanted or 0
        """How many replicas are waited for now."""
        self.lacks_wait = False
        """Whether the primary has a replica, and withholds the command that waits for it."""
        self._is_fixed = self._is_known = wanted is not None
        self._ask_at = 0.0
        self._replication_id: list[bytes] = []
        self._alone_since: float | None = None

    async def run(self, send: Send, commands: Commands, *, is_probe: bool) -> list[Any]:
        key = commands[0][FIRST_KEY]
        if not self._is_known or (is_probe and not self._is_fixed and time.monotonic() >= self._ask_at):
            *results, info = await send([*commands, ("INFO", "replication")])
            await self._learn_and_wait(send, key, info if isinstance(info, bytes) else b"")
            return results
        if not (count := self.count):
            return await send(commands)
        results, copies = await _send_and_wait(send, commands, key, count, WAIT_MS)
        if copies < count:
            raise causes.TooFewReplicas(f"fewer than {count} replicas answered in time")
        return results

    async def _learn_and_wait(self, send: Send, key: str, info: bytes) -> None:
        tells, is_listed = b"connected_slaves:" in info, bool(_REPLICA.search(info))
        replication_id, copies = _REPLICATION_ID.findall(info), 0
        if is_listed or not tells:
            milliseconds = WAIT_MS if is_listed or self.count else TRIAL_WAIT_MS
            try:
                _, copies = await _send_and_wait(send, (), key, 1, milliseconds)
            except ResponseError as error:
                if causes.cause_of(error, cluster=True) is not causes.PERMISSION:
                    raise
                if is_listed and not self.lacks_wait:
                    log.warning("Redis withholds WAIT, so a failover can lose moves: add +wait to its ACL")
                self.lacks_wait = is_listed
                self._settle(0, ask_in=WITHHELD_SECONDS)
                return
        self.lacks_wait = False
        if is_listed or copies:
            self._replication_id = replication_id
            self._settle(1)
            if not copies:
                raise causes.TooFewReplicas("no replica answered in time")
            return
        # A promotion changes the id, and a replica that has just been promoted has no rival.
        if self.count and replication_id == self._replication_id:
            self._alone_since = self._alone_since or time.monotonic()
            if time.monotonic() < self._alone_since + ALONE_SECONDS:
                raise causes.TooFewReplicas("its last replica has gone, and may be taking over")
        if self.count:
            log.warning("Redis has no replica left; play goes on without one")
        self._settle(0, ask_in=0 if tells else WITHHELD_SECONDS)

    def _settle(self, count: int, ask_in: float = 0) -> None:
        if count > self.count:
            log.info("Redis has a replica, which each move now waits for")
        self.count, self._is_known, self._alone_since = count, True, None
        self._ask_at = time.monotonic() + ask_in


async def _send_and_wait(
    send: Send, commands: Commands, key: str, replicas: int, milliseconds: int
) -> tuple[list[Any], int]:
    """The commands' replies, and how many replicas hold all that the primary of `key` has."""
    # WAIT covers only the writes of its own connection, so make one, after all that the scripts read.
    fence = key.partition("}")[0] + "}:fence"
    *results, fenced, copies = await send(
        [*commands, ("EVAL", _FENCE, 1, fence, WAIT_MS), ("WAIT", replicas, milliseconds)]
    )
    for reply in (fenced, copies):
        if isinstance(reply, Exception):
            raise reply
    return results, copies


class Replicas:
    """The waits of all the primaries, by their addresses. Off a Cluster there is one, with no address."""

    def __init__(self, wanted: int | None) -> None:
        self._wanted = wanted
        self._waits: dict[str, ReplicaWait] = {}

    def of(self, primary: str) -> ReplicaWait:
        if primary not in self._waits:
            self._waits[primary] = ReplicaWait(self._wanted)
        return self._waits[primary]

    @property
    def count(self) -> int:
        """The most that are waited for on any primary."""
        return max((wait.count for wait in self._waits.values()), default=self._wanted or 0)

    @property
    def lack_wait(self) -> bool:
        return any(wait.lacks_wait for wait in self._waits.values())
