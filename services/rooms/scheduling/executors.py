"""Where rules run: in the worker's own process, or in a child process that they cannot take it down from."""

from typing import Protocol

import msgspec

from services.rooms.transaction.decide import SLICE_SECONDS, Decider, DecideRequest, Decision
from services.rooms.watchdog import ChildWatchdog, Failure, Watchdog
from shared.child import Child, ChildDied, Serve
from shared.logs import stack_of
from shared.messages import encode
from shared.time_limit import CPU_TIMER, OutOfTime, cpu_time_limit

_decode_request = msgspec.msgpack.Decoder(DecideRequest).decode
_decode_decisions = msgspec.msgpack.Decoder(list[Decision]).decode


class Interrupted(Exception):
    """No job of the request has a result."""

    def __init__(self, job: int, failure: Failure) -> None:
        self.job = job
        """The one that was running, or -1."""
        self.failure = failure


class Executor(Protocol):
    async def decide(self, request: DecideRequest) -> list[Decision]:
        """Raises Interrupted."""

    def close(self) -> None: ...

    def close_if_idle(self) -> None: ...


class InlineExecutor:
    def __init__(self, decider: Decider, seconds: float) -> None:
        self._decider = decider
        self._watchdog = Watchdog(CPU_TIMER, seconds)

    async def decide(self, request: DecideRequest) -> list[Decision]:
        try:
            with cpu_time_limit(0):  # The watchdog sets the timer.
                return self._decider.decide(request, self._watchdog)
        except BaseException as error:
            job, rule, sender = self._watchdog.progress
            failure = Failure(
                "timeout" if type(error) is OutOfTime else "crash", rule, sender, stack_of(error)
            )
            raise Interrupted(job, failure) from None

    def close(self) -> None:
        pass

    def close_if_idle(self) -> None:
        pass


class ProcessExecutor:
    """The child's own timer kills it, wherever it is stuck. The next request forks another."""

    def __init__(self, decider: Decider, seconds: float, memory_bytes: int) -> None:
        self._decider = decider
        self._watchdog = ChildWatchdog(seconds)
        self._patience = seconds and seconds + SLICE_SECONDS
        self._memory_bytes = memory_bytes
        self._child: Child | None = None
        self._is_busy = self._was_used = False

    async def decide(self, request: DecideRequest) -> list[Decision]:
        self._is_busy = True
        try:
            return await self._decide(request)
        finally:
            self._is_busy, self._was_used = False, True

    def close_if_idle(self) -> None:
        """If it has had no request since the last call. A fork is quicker than a player would notice."""
        if not self._is_busy and not self._was_used:
            self.close()
        self._was_used = False

    async def _decide(self, request: DecideRequest) -> list[Decision]:
        if self._child is None:
            self._watchdog.stop()
            self._child = await Child.fork(self._prepare, self._memory_bytes)
        try:
            return _decode_decisions(await self._child.ask(encode(request), self._patience))
        except ChildDied as death:
            self._child = None
            job, rule, sender = self._watchdog.progress
            raise Interrupted(job, Failure(death.cause, rule, sender, death.stack)) from None

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()

    def _prepare(self) -> Serve:
        """In the child."""
        self._decider.random.seed()
        return lambda request: encode(self._decider.decide(_decode_request(request), self._watchdog))
