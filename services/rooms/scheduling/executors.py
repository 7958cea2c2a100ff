"""Where rules run: in the worker's own process, or in a child process that they cannot take it down from."""

import asyncio
import contextlib
import faulthandler
import gc
import os
import re
import resource
import signal
import socket
import stat
from io import FileIO
from pathlib import Path
from traceback import format_tb
from typing import NamedTuple, Protocol

import msgspec
import psutil

from services.rooms.transaction.decide import SLICE_SECONDS, Decider, DecideRequest, Decision
from services.rooms.watchdog import ChildWatchdog, Failure, Watchdog
from shared.logs import stack_of
from shared.messages import encode
from shared.time_limit import CPU_TIMER, OutOfTime, cpu_time_limit

BACKSTOP_SECONDS = 0.5
"""A child that outlasts its own timer by this much has blocked the signal, or is frozen."""
LENGTH_BYTES = 4

_decode_request = msgspec.msgpack.Decoder(DecideRequest).decode
_decode_decisions = msgspec.msgpack.Decoder(list[Decision]).decode
_FRAME = re.compile(r'File "(.*)", line (\d+),? in (.*)')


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


class _Child(NamedTuple):
    pid: int
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    traceback: FileIO
    """A pipe, to which it writes its stack as it dies."""


class ProcessExecutor:
    """The child's own timer kills it, wherever it is stuck. The next request forks another."""

    def __init__(self, decider: Decider, seconds: float, memory_bytes: int) -> None:
        self._decider = decider
        self._watchdog = ChildWatchdog(seconds)
        self._patience = seconds + SLICE_SECONDS + BACKSTOP_SECONDS if seconds else None
        self._memory_bytes = memory_bytes
        self._child: _Child | None = None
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
        child = self._child = self._child or await self._fork()
        child.writer.write(_framed(encode(request)))
        try:
            async with asyncio.timeout(self._patience):
                length = int.from_bytes(await child.reader.readexactly(LENGTH_BYTES))
                return _decode_decisions(await child.reader.readexactly(length))
        except (EOFError, OSError) as error:
            frames = _FRAME.findall((child.traceback.read() or b"").decode(errors="replace"))
            timed_out = self._kill(child) == -signal.SIGALRM or isinstance(error, TimeoutError)
        job, rule, sender = self._watchdog.progress
        stack = [f"{file}:{line} in {function}" for file, line, function in reversed(frames)]
        raise Interrupted(job, Failure("timeout" if timed_out else "crash", rule, sender, stack))

    def close(self) -> None:
        if self._child:
            self._kill(self._child)

    def _kill(self, child: _Child) -> int:
        """Returns the exit code, which is that of its own death if it has died already."""
        self._child = None
        child.writer.close()
        child.traceback.close()
        os.kill(child.pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])

    async def _fork(self) -> _Child:
        """A fork has the same rules, and takes milliseconds where a new interpreter would take a second."""
        ours, theirs = socket.socketpair()
        from_child, traceback = os.pipe()
        os.set_blocking(from_child, False)
        self._watchdog.stop()
        if (pid := os.fork()) == 0:
            try:
                _detach_from_parent(theirs, traceback, self._memory_bytes)
                self._serve(theirs)
            except BaseException as error:
                # As faulthandler writes a stack: innermost first.
                os.write(traceback, "".join(reversed(format_tb(error.__traceback__))).encode())
            finally:
                os._exit(0)
        theirs.close()
        os.close(traceback)
        return _Child(pid, *await asyncio.open_unix_connection(sock=ours), FileIO(from_child))

    def _serve(self, parent: socket.socket) -> None:
        """In the child, until the parent's end of the socket closes."""
        self._decider.random.seed()
        incoming = parent.makefile("rb")
        while length := int.from_bytes(incoming.read(LENGTH_BYTES)):
            decisions = self._decider.decide(_decode_request(incoming.read(length)), self._watchdog)
            parent.sendall(_framed(encode(decisions)))


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(LENGTH_BYTES) + message


def _detach_from_parent(keep: socket.socket, traceback: int, memory_bytes: int) -> None:
    # The parent's objects must not be finalised here, and its servers must see its sockets close with it.
    gc.freeze()
    signal.set_wakeup_fd(-1)
    for descriptor in [int(path.name) for path in Path("/dev/fd").iterdir()]:
        with contextlib.suppress(OSError):
            if descriptor > 2 and descriptor != keep.fileno() and stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                os.close(descriptor)
    # A terminal signals the whole group, and the parent still needs us while it drains.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    faulthandler.enable(traceback, all_threads=False)
    faulthandler.register(signal.SIGALRM, traceback, all_threads=False, chain=True)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # A lower limit is in force, or the system has none.
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + memory_bytes,) * 2)
