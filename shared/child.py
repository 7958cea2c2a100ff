"""A forked process in which a game's code answers requests, and can do its parent no harm."""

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
from collections.abc import Callable
from io import FileIO
from pathlib import Path
from traceback import format_tb
from typing import Literal, NamedTuple, Self

import psutil

BACKSTOP_SECONDS = 0.5
"""A child that outlasts its own timer by this much has blocked the signal, or is frozen."""
LENGTH_BYTES = 4

Serve = Callable[[bytes], bytes]

_FRAME = re.compile(r'File "(.*)", line (\d+),? in (.*)')


class ChildDied(Exception):
    def __init__(self, cause: Literal["timeout", "crash"], stack: list[str]) -> None:
        self.cause, self.stack = cause, stack


class Child(NamedTuple):
    """It sets its own timer, ITIMER_REAL, whose signal kills it wherever it is stuck."""

    pid: int
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    traceback: FileIO
    """A pipe, to which it writes its stack as it dies."""

    @classmethod
    async def fork(cls, prepare: Callable[[], Serve], memory_bytes: int) -> Self:
        """A fork has the same rules, and takes milliseconds where a new interpreter would take a second."""
        ours, theirs = socket.socketpair()
        from_child, traceback = os.pipe()
        os.set_blocking(from_child, False)
        if (pid := os.fork()) == 0:
            try:
                _detach_from_parent(theirs, traceback, memory_bytes)
                _serve(theirs, prepare())
            except BaseException as error:
                # As faulthandler writes a stack: innermost first.
                os.write(traceback, "".join(reversed(format_tb(error.__traceback__))).encode())
            finally:
                os._exit(0)
        theirs.close()
        os.close(traceback)
        return cls(pid, *await asyncio.open_unix_connection(sock=ours), FileIO(from_child))

    async def ask(self, request: bytes, seconds: float) -> bytes:
        """`seconds` are those of the child's timer, or 0. After ChildDied, it needs no `kill`."""
        self.writer.write(_framed(request))
        try:
            async with asyncio.timeout(seconds + BACKSTOP_SECONDS if seconds else None):
                length = int.from_bytes(await self.reader.readexactly(LENGTH_BYTES))
                return await self.reader.readexactly(length)
        except (EOFError, OSError) as error:
            frames = _FRAME.findall((self.traceback.read() or b"").decode(errors="replace"))
            timed_out = self.kill() == -signal.SIGALRM or isinstance(error, TimeoutError)
        stack = [f"{file}:{line} in {function}" for file, line, function in reversed(frames)]
        raise ChildDied("timeout" if timed_out else "crash", stack)

    def kill(self) -> int:
        """Also whatever it has started, if it leads a group. Returns the exit code of its first death."""
        self.writer.close()
        self.traceback.close()
        os.kill(self.pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def _serve(parent: socket.socket, serve: Serve) -> None:
    """Until the parent's end of the socket closes."""
    incoming = parent.makefile("rb")
    while length := int.from_bytes(incoming.read(LENGTH_BYTES)):
        parent.sendall(_framed(serve(incoming.read(length))))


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
