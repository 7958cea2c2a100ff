"""Runs `salas` in forks of a process that has done its imports, which take a second at every start.

This file is that process. `tests.support.forks` is its client.
"""

import gc
import importlib
import json
import os
import socket
import sys
from contextlib import suppress

# None of the services: each registers its metrics as it is imported, and a process must show only its own.
PRELOADED = (
    "salas_cli.main",
    "salas.games.battlecards",
    "salas.games.pica",
    "salas.games.sketchrace",
    "aiosqlite",
    "alembic.command",
    "psycopg",
    "fakeredis",
    "jwt",
    "openskill.models",
    "socketio",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "sqlalchemy.ext.asyncio",
)


def serve(requests):
    """Returns only in a fork that is to become `salas`. A request is a socket, a stdout and a stderr."""
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        if os.fork() == 0:
            requests.close()
            return supervise(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    sys.exit()


def supervise(client, stdout, stderr):
    """Forks again, since only a parent can learn an exit status. The client is told the pid, then that."""
    with socket.socket(fileno=client) as connection, connection.makefile("rb") as lines:
        request = json.loads(lines.readline())
        if pid := os.fork():
            try:
                connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            finally:
                os._exit(0)
        os.setsid()
        connection.sendall(b"%d\n" % os.getpid())
    for ours, standard in ((stdout, 1), (stderr, 2)):
        os.dup2(ours, standard)
        os.close(ours)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = request["command"]


if __name__ == "__main__":
    gc.disable()
    for module in PRELOADED:
        importlib.import_module(module)
    salas = sys.modules["salas_cli.main"]
    salas.build()  # It imports every command.
    gc.freeze()
    gc.enable()
    serve(socket.socket(fileno=int(sys.argv[1])))
    salas.main()
