"""A private PostgreSQL on loopback, for tests and benchmarks."""

import asyncio
import contextlib
import os
import shutil
import signal
from pathlib import Path

import psutil

from salas_cli.launcher.launcher import Launcher, find_program
from salas_cli.launcher.ports import free_port
from salas_cli.launcher.process import Host, Process
from shared.errors import StartupError

# It refuses to run as root.
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.getuid() == 0 else []


def postgres_program(name: str) -> Path:
    """Debian keeps these off the PATH."""
    folders = [
        os.environ.get("PATH", ""),
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
    ]
    return find_program(name, package="postgresql", path=os.pathsep.join(folders))


class Postgres(Process):
    """Its backends have sessions of their own, so each signal is sent to them too."""

    def __init__(self, folder: Path, host: Host) -> None:
        self.port = free_port()
        self.url = f"postgresql://salas@{host.address}:{self.port}/postgres"
        options = [
            f"listen_addresses={host.address}",
            "unix_socket_directories=",
            "dynamic_shared_memory_type=mmap",
        ]
        command: list[str | Path] = [
            *AS_NOBODY,
            postgres_program("postgres"),
            "-D",
            folder / "data",
            "-p",
            str(self.port),
        ]
        command += [word for option in options for word in ("-c", option)]
        super().__init__(
            folder.name,
            command,
            folder,
            cwd=folder,
            ready_text="ready to accept (read-only )?connections",
            host=host,
        )

    def signal(self, number: int) -> None:
        backends = psutil.Process(self.pid).children() if self.running else []
        super().signal(
            signal.SIGINT if number == signal.SIGTERM else number
        )  # SIGTERM would wait for clients.
        for backend in backends if number != signal.SIGTERM else []:
            with contextlib.suppress(psutil.NoSuchProcess):
                backend.send_signal(number)


async def start_postgres(launcher: Launcher, *, standby_of: Postgres | None = None) -> Postgres:
    if standby_of:
        name, options = "pg_basebackup", ["--dbname", standby_of.url, "--write-recovery-conf", "-c", "fast"]
    else:
        name, options = "initdb", ["--username=salas", "--auth=trust", "--encoding=UTF8", "--locale=C"]
    program, folder = postgres_program(name), launcher.new_folder("postgres")
    if AS_NOBODY:
        launcher.folder.chmod(0o711)
        shutil.chown(folder, "nobody")
    command: list[str | Path] = [*AS_NOBODY, program, *options, "--no-sync", "--pgdata", folder / "data"]
    process = await asyncio.create_subprocess_exec(*command, cwd=folder, stdout=asyncio.subprocess.DEVNULL)
    if await process.wait():
        raise StartupError(f"{name} failed")
    (folder / "data" / "pg_hba.conf").write_text("host all,replication all all trust\n")
    return await launcher.start(Postgres(folder, launcher.new_host()))
