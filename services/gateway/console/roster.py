"""The processes whose status has been heard. A gateway that starts knows all the live ones in a second."""

import asyncio
import math
from typing import Literal, NamedTuple

import msgspec

from shared.actions import UnknownOutcome
from shared.api import ApiError
from shared.bus import Bus
from shared.status import INTERVAL_SECONDS, RELEASE, STATUS, SetAside, Status
from shared.timing import SILENT_SECONDS

REMEMBER_SECONDS = 600
RELEASE_SECONDS = 8

State = Literal["up", "stopping", "silent", "replaced", "unknown"]
"""`replaced` is silent, with a successor. `unknown` is silent while we cannot hear anyone."""

_SEVERITY = {"slow": 0, "state_mismatch": 1, "quarantined": 2}
_decode_status = msgspec.msgpack.Decoder(Status).decode


class Member(NamedTuple):
    status: Status
    state: State
    silence: float


class Roster:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._now = asyncio.get_running_loop().time
        self._heard: dict[str, tuple[Status, float]] = {}
        self._failing_since = 0.0
        self._failed_at = -math.inf
        """When this process last could not use RabbitMQ."""
        bus.subscribe(STATUS, self._receive)

    @property
    def is_complete(self) -> bool:
        """Whether we have been listening for long enough to have heard every live process."""
        since = self._bus.subscribed_at
        return since is not None and self._now() - max(since, self._failed_at) > SILENT_SECONDS

    def add_own(self, status: Status) -> None:
        """While RabbitMQ is down, this is the one status that still comes."""
        if status.servers.get("RabbitMQ"):
            self._failed_at = self._now()
            self._failing_since = self._failing_since or self._failed_at
        else:
            self._failing_since = 0
        self._add(status)

    def members(self) -> list[Member]:
        """Without those that have stopped as they were asked to."""
        self._forget_old()
        now, members = self._now(), []
        heard = sorted(self._heard.values(), key=lambda entry: entry[1])
        starts = sorted((status.service, at - status.uptime) for status, at in heard)
        for status, at in heard:
            state: State
            if now - at <= SILENT_SECONDS and at >= self._failing_since:
                state = "stopping" if status.stopping else "up"
            elif status.stopping:
                continue
            elif later := [each for each in starts if each[0] == status.service and each[1] > at]:
                starts.remove(later[0])
                state = "replaced"
            else:
                state = "silent" if self.is_complete else "unknown"
            members.append(Member(status, state, now - at))
        return members

    def set_aside(self) -> list[SetAside]:
        """Each room once, by the worst that any live worker says of it."""
        live = [member.status for member in self.members() if member.state in ("up", "stopping")]
        entries = [entry for status in live for entry in status.set_aside]
        entries.sort(key=lambda entry: (_SEVERITY[entry.reason], entry.detail))
        return sorted({entry.room: entry for entry in entries}.values(), key=lambda entry: entry.room)

    def require_releasable(self, room: str) -> None:
        match next((entry.reason for entry in self.set_aside() if entry.room == room), None):
            case None:
                raise ApiError("not_found", "no rooms worker has set that room aside")
            case "quarantined":
                raise ApiError(
                    "refused", "that room was closed, since its rules kept failing, and cannot be reopened"
                )
            case "state_mismatch":
                raise ApiError("refused", "that room's state does not fit its rules: deploy a migration")

    async def release(self, room: str) -> None:
        """Once the room's failures are forgotten, tell every rooms worker, until none of them lists it."""
        deadline = self._now() + RELEASE_SECONDS
        while any(entry.room == room for entry in self.set_aside()):
            if self._now() > deadline:
                why = "it was released, but a worker still lists it: its rules may still be failing"
                raise UnknownOutcome(why)
            await self.forget_room(room)
            await asyncio.sleep(INTERVAL_SECONDS / 2)

    async def forget_room(self, room: str) -> None:
        await self._bus.broadcast(RELEASE, room.encode())

    def _receive(self, body: bytes) -> None:
        try:
            status = _decode_status(body)
        except msgspec.DecodeError:
            return  # It is of a release that has changed the format.
        self._add(status)

    def _add(self, status: Status) -> None:
        if status.id not in self._heard:
            self._forget_old()
        self._heard[status.id] = status, self._now()

    def _forget_old(self) -> None:
        oldest = self._now() - REMEMBER_SECONDS
        self._heard = {id: (status, at) for id, (status, at) in self._heard.items() if at > oldest}
