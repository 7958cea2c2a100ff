"""Starting `salas` from a fork server, in a fraction of the time. A fork is a process like any other."""

import asyncio
import itertools
import json
import os
import select
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

from salas_cli.data_dir import LAUNCHED
from salas_cli.launcher import Launcher, Service, environment, salas_program
from salas_cli.launcher.process import POLL_SECONDS, ExitHook
from shared.settings import Settings, variable

SERVER = Path(__file__).with_name("fork_server.py")
READ_LATE = {*map(variable, Settings.model_fields), LAUNCHED, "PYTEST_CURRENT_TEST"}


class ForkServer:
    """It ends with this process, which holds the other end of its socket."""

    def __init__(self):
        self.env = environment({})
        self.requests, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", SERVER, str(theirs.fileno())],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def can_run(self, command, env):
        """Settings are read late. Any other variable may be one that Python or a library has read already."""
        changed = {name for name, _ in self.env.items() ^ env.items()}
        return command[0] == salas_program() and changed <= READ_LATE


@cache
def fork_servers():
    """Two that take turns, so that replicas differ in their hash seed as they do in production."""
    return itertools.cycle([ForkServer(), ForkServer()])


class Fork:
    """As much of `subprocess.Popen` as the launcher uses. It has a session of its own, and no stdin."""

    def __init__(self, server, command, env, cwd, stdout, stderr):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            descriptors = [theirs.fileno(), stdout.fileno(), stderr.fileno()]
            socket.send_fds(server.requests, [b"."], descriptors)
            request = {"command": command, "env": env, "cwd": cwd or Path.cwd()}
            ours.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
            self._replies = ours.makefile("rb", buffering=0)
        self.pid = int(self._replies.readline())
        self.returncode = None

    def poll(self):
        if self.returncode is None:
            # `select.select` takes no descriptor above 1,023.
            waiting = select.poll()
            waiting.register(self._replies, select.POLLIN)
            if waiting.poll(0):
                with self._replies:
                    self.returncode = int(self._replies.readline())
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def popen(command, *, env, cwd=None, stdout, stderr, **options):
    server = next(fork_servers())
    if server.can_run(command, env):
        return Fork(server, command, env, cwd, stdout, stderr)
    return subprocess.Popen(command, env=env, cwd=cwd, stdout=stdout, stderr=stderr, **options)


class ForkingLauncher(Launcher):
    """Forks the services of deployments. Any other process, `salas` or not, starts in the usual way."""

    def spawn(self, process):
        if isinstance(process, Service):
            process.popen = popen
        return super().spawn(process)


async def run_salas(*arguments, env):
    """Runs a command to its end, and returns its `subprocess.CompletedProcess`, with text."""
    command = [salas_program(), *arguments]
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        child = popen(
            command, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
        hook = ExitHook("kill", "-s", "KILL", "--", f"-{child.pid}")
        try:
            while child.poll() is None:
                await asyncio.sleep(POLL_SECONDS)
        finally:
            hook.release()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, child.returncode, stdout.read(), stderr.read())
