"""A child process that can be killed, frozen and started again, and that cannot outlive its parent."""

import asyncio
import os
import re
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from salas_cli.launcher.ports import LOOPBACK
from shared.errors import StartupError, without_password

START_SECONDS = 90
STOP_SECONDS = 25
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Host:
    """Where a process runs and listens: on loopback, or in a test's network namespace."""

    address: str = LOOPBACK
    enter: tuple[str, ...] = ()
    """What goes before a command to run it there."""


LOCAL = Host()


class ExitHook:
    """Runs a command when it is released, or when this process dies, be it by SIGKILL.

    It is a shell that waits for the end of a pipe which only we hold open.
    """

    def __init__(self, *command: str) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; "$@"', "exit-hook", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def release(self) -> None:
        self._shell.communicate()


class Process:
    """Ready once its output matches `ready_text`. Every run appends to the same log."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        folder: Path,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        ready_text: str = "",
        host: Host = LOCAL,
    ) -> None:
        self.host = host
        self.name = name
        self.command = list(command)
        self.folder = folder
        self.env = dict(os.environ if env is None else env)
        self.log_path = folder / "output.log"
        self.log_path.touch()
        self.popen: Callable[..., subprocess.Popen[bytes]] = subprocess.Popen
        """Tests put a faster way to start `salas` here."""
        self._cwd = cwd
        self._ready_text = ready_text
        self._log_start = 0
        self._child: subprocess.Popen[bytes] | None = None
        self._exit_hook: ExitHook | None = None

    def __repr__(self) -> str:
        return f"<{self.name}>"

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} was never started"
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def log(self, start: int = 0) -> str:
        """All that it has printed, from byte `start` on."""
        with self.log_path.open("rb") as file:
            file.seek(start)
            return file.read().decode(errors="replace")

    def last_line(self) -> str:
        return without_password(self.log(self._log_start).strip().rpartition("\n")[2]) or "it printed nothing"

    def spawn(self) -> None:
        """Start it, without waiting until it is ready."""
        assert not self.running, f"{self.name} is already running"
        self._kill_process_group()
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            # A session of its own keeps Ctrl-C from it, so that we choose the order of stopping.
            self._child = self.popen(
                [*self.host.enter, *self.command],
                env=self.env,
                cwd=self._cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._exit_hook = ExitHook("kill", "-s", "KILL", "--", f"-{self.pid}")

    async def is_ready(self) -> bool:
        return re.search(self._ready_text, self.log(self._log_start)) is not None

    async def wait_ready(self, seconds: float = START_SECONDS) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.running:
                    if await self.is_ready():
                        return
                    await asyncio.sleep(5 * POLL_SECONDS)
        problem = f"was not ready after {seconds:g} s" if self.running else "did not start"
        raise StartupError(f"{self.name} {problem}: {self.last_line()}")

    async def start(self) -> None:
        """Start it, or start it again with the same ports and data, and wait until it is ready."""
        self.spawn()
        await self.wait_ready()

    async def wait(self) -> int:
        """Wait for its end. The result is its exit status, or minus the signal that ended it."""
        assert self._child, f"{self.name} was never started"
        while (status := self._child.poll()) is None:
            await asyncio.sleep(POLL_SECONDS)
        self._kill_process_group()
        return status

    async def stop(self) -> int:
        """Ask it to end, and kill it if it does not."""
        self.signal(signal.SIGTERM)
        self.thaw()
        try:
            return await asyncio.wait_for(self.wait(), STOP_SECONDS)
        except TimeoutError:
            return await self.kill()

    async def kill(self) -> int:
        self.signal(signal.SIGKILL)
        return await self.wait()

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    def freeze(self) -> None:
        self.signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.signal(signal.SIGCONT)

    def signal(self, number: int) -> None:
        if self._child:
            self._child.send_signal(number)

    def _kill_process_group(self) -> None:
        """End whatever the last run left in its process group."""
        if self._exit_hook:
            self._exit_hook.release()
            self._exit_hook = None
