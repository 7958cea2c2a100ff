"""The last release beside the working tree, as real processes on the same Redis and RabbitMQ."""

import re
from pathlib import Path

import pytest

from bench.revision import check_out
from salas_cli.launcher import SERVICES

RELEASE = "f5aa735"


class MixedDeployment:
    """A deployment in which each process is of the version "old" or "new"."""

    def __init__(self, deployment, release):
        self.deployment = deployment
        self._release = release

    async def start(self, version):
        """One more process of each service, by kind."""
        program = self._release.program if version == "old" else None
        services = {kind: self.deployment.spawn(kind, program=program) for kind in SERVICES}
        for service in services.values():
            await service.wait_ready()
            assert self.version_of(service) == version
        return services

    async def stop(self, *services):
        for service in services:
            assert await service.stop() == 0
            self.deployment.services.remove(service)
            assert not re.search('"level": "error"|Traceback', service.log())

    def version_of(self, service):
        """Goes by where the process says that it found its packages, and not by how it was started."""
        imported = {
            Path(file).resolve() for file in re.findall("^imported (.*)", service.log(), re.MULTILINE)
        }
        source = self._release.source.resolve()
        released = {source / package / "__init__.py" for package in ("salas", "services", "shared")}
        return "old" if imported == released else "new"


@pytest.fixture(scope="session")
def release(launcher):
    return check_out(launcher, RELEASE)


@pytest.fixture
async def mixed(release, deploy, servers):
    """It begins with no processes."""
    nothing = {"gateway": 0, "rooms": 0, "matchmaker": 0, "timer": 0}
    return MixedDeployment(
        await deploy(servers, **nothing, rate_limits="off", api_private_matches="on", drain_seconds=0),
        release,
    )
