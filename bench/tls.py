"""A private Redis and RabbitMQ that take TLS."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from salas_cli.launcher import Launcher, RabbitMQ, Redis, find_program, free_port, start_rabbitmq, start_redis


def new_certificate(launcher: Launcher) -> Path:
    """Self-signed for loopback, with its key in the same file."""
    path = launcher.new_folder("tls") / "server.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=salas -addext subjectAltName=IP:127.0.0.1"
    command = [find_program("openssl", package="openssl"), *options.split(), "-keyout", path, "-out", path]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return path


async def start_secure_redis(
    launcher: Launcher, certificate: Path, *config: str, sentinel: bool = False
) -> tuple[Redis, str]:
    """Returns it with its address for TLS."""
    port = free_port()
    files = [f"tls-{name}-file {certificate}" for name in ("cert", "key", "ca-cert")]
    tls = [f"tls-port {port}", "tls-auth-clients no", "tls-replication yes", *files]
    return await start_redis(launcher, [*tls, *config], sentinel=sentinel), f"127.0.0.1:{port}"


async def start_secure_rabbitmq(
    launcher: Launcher, certificate: Path, config: Mapping[str, object] | None = None
) -> tuple[RabbitMQ, str]:
    """Returns it with its address for TLS."""
    address = f"127.0.0.1:{free_port()}"
    files = {"ssl_options.certfile": certificate, "ssl_options.keyfile": certificate}
    return await start_rabbitmq(
        launcher, {"listeners.ssl.default": address, **files, **(config or {})}
    ), address
