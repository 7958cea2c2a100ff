"""Earlier releases, taken from git and run as real processes."""

import re
from functools import cache, partial
from pathlib import Path
from secrets import token_hex

import pytest

from bench.revision import check_out
from salas_cli.launcher import Deployment, Service
from tests.backend.steps import Backend, Receiver, settings_for, sign_in

FIRST, SECOND = "f5aa735", "5cb2e03"
BLITZ = Path(__file__).with_name("blitz.py")


class Site:
    """One operator's Redis, RabbitMQ and settings, under an `old` release and under the working tree."""

    def __init__(self, launcher, servers, deploy, clients, http, release, receiver):
        self.release, self.receiver = release, receiver
        self.has_backend = not release.commit.startswith(FIRST)
        self._launcher, self._servers, self._deploy = launcher, servers, deploy
        self._clients, self._http = clients, http
        self._settings = {
            "prefix": f"upgrade{token_hex(4)}",
            "rate_limits": "off",
            "drain_seconds": 0,
            "api_private_matches": "on",
        }
        if self.has_backend:
            self._settings |= settings_for(receiver) | {
                "game": [release.source / "examples/noughts.py", BLITZ]
            }
        self.old = Deployment(launcher, **servers.urls, **self._settings)

    async def start_old(self, *kinds):
        """They get no database, since this environment lacks their driver. Their history is in Redis."""
        for kind in kinds:
            service = Service(self._launcher, kind, self.old.settings, self.release.program)
            self.old.services.append(self._launcher.spawn(service))
        for service in self.old.services:
            await service.wait_ready()
            imported = re.findall("^imported (.*)", service.log(), re.MULTILINE)
            assert imported and all(Path(file).is_relative_to(self.release.source) for file in imported)

    async def start_new(self, **address):
        """Its gateway comes last, so that a client which reconnects by itself is served at once."""
        new = await self._deploy(self._servers, gateway=0, **self._settings)
        await new.add("gateway", **address)
        return new

    @property
    def url(self):
        return self.old.urls[0]

    @property
    def backend(self):
        return Backend(self._http, self.old)

    def connect(self, url=None, **options):
        return self._clients.stock(url or self.url, **options)

    async def player(self, url=None):
        """A new one, with recovery. Where there is a backend, everyone needs a token."""
        if self.has_backend:
            return await sign_in(partial(self.connect, url), token_hex(6), recovery=True)
        return await self.connect(url, auth={"recovery": True})

    async def pair(self, url=None):
        return await self.player(url), await self.player(url)


@pytest.fixture(scope="session")
def releases(launcher):
    return cache(partial(check_out, launcher))


@pytest.fixture(params=[FIRST, SECOND])
async def site(request, releases, launcher, servers, deploy, clients, http):
    async with Receiver() as receiver:
        site = Site(launcher, servers, deploy, clients, http, releases(request.param), receiver)
        yield site
        await site.old.kill()
