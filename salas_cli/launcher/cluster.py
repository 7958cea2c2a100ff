"""`salas up --cluster`: the production topology on one machine."""

import asyncio
import signal
import sys
from contextlib import suppress

from salas_cli.data_dir import check_storage, claim
from salas_cli.launcher.deployment import SERVICES, Deployment
from salas_cli.launcher.launcher import Launcher
from salas_cli.launcher.ports import free_port, reachable, require_free
from salas_cli.launcher.process import Process
from salas_cli.launcher.servers import Redis, rabbitmq_program, redis_program, start_servers
from shared.errors import StartupError
from shared.settings import Settings


async def run_cluster(settings: Settings) -> None:
    """Run private servers and one process for each service, until SIGINT or SIGTERM."""
    admin_ports = _check(settings)
    with claim(settings.data_dir):
        await _run(settings, admin_ports)


async def _run(settings: Settings, admin_ports: list[int]) -> None:
    async with Launcher() as launcher:
        deployment = Deployment(launcher, **settings.model_dump(mode="json"))
        serving = asyncio.create_task(_serve(deployment, settings, admin_ports))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        with suppress(asyncio.CancelledError):
            await serving
        await deployment.stop()
        # Asked to stop, it writes out its last moments.
        for redis in (process for process in launcher.processes if isinstance(process, Redis)):
            await redis.stop()


def _check(settings: Settings) -> list[int]:
    """Refuse now what would otherwise fail after RabbitMQ's slow start. Returns the admin ports."""
    if settings.redis_url or settings.amqp_url:
        raise StartupError("--cluster starts its own servers: unset SALAS_REDIS_URL and SALAS_AMQP_URL")
    check_storage(settings, own_redis=True)
    redis_program()
    rabbitmq_program()
    for port in settings.port:
        require_free(settings.host, port)
    if settings.admin_port is None:
        return [free_port() for _ in SERVICES]
    admin_ports = [settings.admin_port + n for n in range(len(SERVICES))]
    if admin_ports[-1] > 65_535 or set(admin_ports) & set(settings.port):
        raise StartupError("--cluster needs SALAS_ADMIN_PORT and the three ports after it for its services")
    for port in admin_ports:
        require_free(settings.admin_host or settings.host, port)
    return admin_ports


async def _serve(deployment: Deployment, settings: Settings, admin_ports: list[int]) -> None:
    print("Starting a private Redis and RabbitMQ, and the four services...", flush=True)
    servers = await start_servers(deployment.launcher, settings.data_dir and settings.data_dir / "redis")
    for kind, admin_port in zip(SERVICES, admin_ports, strict=True):
        deployment.spawn(kind, program=None, admin_port=admin_port, **servers.urls)
    for service in deployment.services:
        await service.wait_ready()

    addresses: dict[Process, str] = {each: f"{each.admin_url}/metrics" for each in deployment.services}
    addresses |= {
        servers.redis: servers.redis.url,
        servers.rabbitmq: f"amqp://127.0.0.1:{servers.rabbitmq.port}",
    }
    for process, address in addresses.items():
        print(f"  {process.name:<13} pid {process.pid:<8} {address}")
    data = f"keeps their data in {settings.data_dir}" if settings.data_dir else "deletes their data"
    print(f"A process that dies is started again. Ctrl-C stops them all and {data}.")
    urls = ", ".join(f"http://{reachable(settings.host)}:{port}" for port in settings.port)
    print(f"Salas is ready: connect to {urls}", flush=True)
    await _supervise(deployment)


async def _supervise(deployment: Deployment) -> None:
    """Pass the services' logs on, and start again whatever dies."""
    logs = [service.log_path.open(errors="replace") for service in deployment.services]
    try:
        while True:
            sys.stderr.write("".join(log.read() for log in logs))
            for process in deployment.launcher.processes:
                if not process.running:
                    status = await process.wait()
                    # The servers' logs are not passed on, and a Redis that cannot write says so and exits.
                    if status > 0 and process not in deployment.services:
                        print(f"{process.name}: {process.last_line()}")
                    process.spawn()
                    print(
                        f"{process.name} ended with status {status}; it is now pid {process.pid}", flush=True
                    )
            await asyncio.sleep(0.5)
    finally:
        for log in logs:
            log.close()
