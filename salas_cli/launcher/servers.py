"""Private Redis and RabbitMQ servers, on loopback, that share nothing with the machine's own."""

import os
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from salas_cli.launcher.launcher import Launcher, find_program
from salas_cli.launcher.ports import free_port
from salas_cli.launcher.process import LOCAL, Process

# The rabbitmq-server on Debian's PATH links to a wrapper in this folder, which switches user.
DEBIAN_SCRIPTS = Path("/usr/lib/rabbitmq/bin")

# The VM shares its cores with the services: it neither spins while idle nor pins its schedulers.
ERLANG_FLAGS = "+sbwt none +sbwtdcpu none +sbwtdio none +stbt u +P 262144"


def redis_program() -> Path:
    return find_program("redis-server", "valkey-server", package="redis-server")


def rabbitmq_program() -> Path:
    program = find_program("rabbitmq-server", package="rabbitmq-server")
    return DEBIAN_SCRIPTS / program.name if program.resolve().parent == DEBIAN_SCRIPTS else program


class Redis(Process):
    """Durable as Salas needs it. Lines of `config` come last, so they override ours."""

    def __init__(
        self,
        launcher: Launcher,
        config: Sequence[str] = (),
        *,
        port: int = 0,
        sentinel: bool = False,
        data: Path | None = None,
    ) -> None:
        program, host = redis_program(), launcher.new_host()
        self.port = port or free_port()
        self.url = f"redis://{host.address}:{self.port}"
        folder = launcher.new_folder("sentinel" if sentinel else "redis")
        durable = [] if sentinel else ["appendonly yes", 'save ""', "maxmemory-policy noeviction"]
        if data:
            # Other data is deleted at the end, so only this is worth a wait for the disk.
            durable.append("appendfsync always")
        lines = [f"bind {host.address}", f"port {self.port}", *durable, *config]
        (folder / "redis.conf").write_text("".join(f"{line}\n" for line in lines))
        super().__init__(
            folder.name,
            [program, folder / "redis.conf", *(["--sentinel"] if sentinel else [])],
            folder,
            cwd=data or folder,
            ready_text="Sentinel ID is" if sentinel else "Ready to accept connections",
            host=host,
        )


class PortMapper(Process):
    """Erlang's epmd. Left to itself, RabbitMQ would start one as a daemon that nobody ever stops."""

    def __init__(self, launcher: Launcher, port: int = 0) -> None:
        program, host = find_program("epmd", package="rabbitmq-server"), launcher.new_host()
        self.port = port or free_port()
        folder = launcher.new_folder("epmd")
        command: list[str | Path] = [program, "-address", host.address, "-port", str(self.port)]
        super().__init__(folder.name, command, folder, host=host)

    async def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self.host.address, self.port)) == 0


class RabbitMQ(Process):
    """`config` adds to rabbitmq.conf. It runs on its mapper's host. A launcher's nodes share a cookie."""

    def __init__(
        self,
        launcher: Launcher,
        mapper: PortMapper,
        config: Mapping[str, object] | None = None,
        *,
        plugins: Sequence[str] = (),
        port: int = 0,
    ) -> None:
        program, host = rabbitmq_program(), mapper.host
        self.port = port or free_port()
        self.url = f"amqp://guest:guest@{host.address}:{self.port}/"
        folder = launcher.new_folder("rabbitmq")
        self.node = f"{folder.name}@{'localhost' if host == LOCAL else host.address}"
        interface = host.address.replace(".", ",")
        options = {"listeners.tcp.default": f"{host.address}:{self.port}", **(config or {})}
        (folder / "rabbitmq.conf").write_text("".join(f"{key} = {value}\n" for key, value in options.items()))
        (folder / "enabled_plugins").write_text(f"[{','.join(plugins)}].\n")
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("RABBITMQ", "ERL"))
        }
        env = inherited | {
            "HOME": str(launcher.folder),
            "ERL_EPMD_ADDRESS": host.address,
            "ERL_EPMD_PORT": str(mapper.port),
            "ERL_FLAGS": f"-start_epmd false -kernel inet_dist_use_interface {{{interface}}}",
            "RABBITMQ_NODENAME": self.node,
            "RABBITMQ_USE_LONGNAME": "false" if host == LOCAL else "true",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_CONFIG_FILES": str(folder / "conf.d"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_PID_FILE": str(folder / "pid"),
            # The script then becomes the VM and does not fork it, so our signals and pid are the VM's.
            "RABBITMQ_ALLOW_INPUT": "true",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"-noinput {ERLANG_FLAGS}",
        }
        super().__init__(
            folder.name,
            [program],
            folder,
            env=env,
            cwd=folder,
            ready_text="Server startup complete",
            host=host,
        )


async def start_redis(
    launcher: Launcher, config: Sequence[str] = (), *, port: int = 0, sentinel: bool = False
) -> Redis:
    return await launcher.start(Redis(launcher, config, port=port, sentinel=sentinel))


async def start_rabbitmq(
    launcher: Launcher,
    config: Mapping[str, object] | None = None,
    *,
    plugins: Sequence[str] = (),
    port: int = 0,
) -> RabbitMQ:
    rabbitmq_program()
    mapper = next((each for each in launcher.processes if isinstance(each, PortMapper)), None)
    mapper = mapper or launcher.spawn(PortMapper(launcher))
    await mapper.wait_ready()
    return await launcher.start(RabbitMQ(launcher, mapper, config, plugins=plugins, port=port))


@dataclass(frozen=True)
class Servers:
    redis: Redis
    rabbitmq: RabbitMQ

    @property
    def urls(self) -> dict[str, str]:
        """The settings that point a deployment at these servers."""
        return {"redis_url": self.redis.url, "amqp_url": self.rabbitmq.url}


async def start_servers(launcher: Launcher, redis_data: Path | None = None) -> Servers:
    if redis_data:
        redis_data.mkdir(exist_ok=True)
    return Servers(await launcher.start(Redis(launcher, data=redis_data)), await start_rabbitmq(launcher))
