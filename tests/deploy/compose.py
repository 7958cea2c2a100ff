"""Stands in for `docker compose`, so that a test can run the manual's commands on private servers."""

import os
import re
import shlex

from salas_cli.launcher import Deployment, Redis, environment, find_program, salas_program
from salas_cli.launcher.postgres import postgres_program
from tests.conftest import prefixes
from tests.deploy.tools import ROOT, run
from tests.support import sql


def manual_steps(heading):
    """The commands in the first block of shell under a heading."""
    manual = (ROOT / "docs" / "backup.md").read_text()
    block = re.search(rf"^#+ {heading}\n.*?```sh\n(.*?)\n```", manual, re.DOTALL | re.MULTILINE)[1]
    return re.split(r"\n(?=\S)", block)


class Compose:
    """A deployment that starts out empty and stopped. It shares only the servers that hold nothing of it."""

    def __init__(self, launcher, rabbitmq, postgres, **settings):
        self._name, self._postgres = next(prefixes), postgres
        self._launcher = launcher
        self.redis = Redis(launcher, ["repl-diskless-sync-delay 0"])
        self.database_url = postgres.url.replace("/postgres", f"/{self._name}")
        urls = {"redis_url": self.redis.url, "amqp_url": rabbitmq.url, "database_url": self.database_url}
        self.deployment = Deployment(launcher, **urls, **settings)

    async def __aenter__(self):
        await sql.execute(self._postgres.url, f"CREATE DATABASE {self._name}")
        return self

    async def __aexit__(self, *_):
        await self.kill()

    async def kill(self):
        await self.deployment.kill()
        self.deployment.services.clear()
        if self.redis.running:
            await self.redis.kill()

    async def up(self, *services):
        if not self.redis.running:
            await self._launcher.start(self.redis)
        if not services:
            await self.deployment.start()

    async def follow(self, steps, folder):
        for step in steps:
            await self._take(step.removeprefix("docker compose "), folder)

    async def _take(self, step, folder):
        if step == "stop":
            await self.kill()
        elif found := re.fullmatch(r"up --detach --wait((?: redis| postgres)*)", step):
            await self.up(*found[1].split())
        elif found := re.fullmatch(r"cp redis:(.*)", step):
            await self._shell(f"cp {found[1]}", folder)
        elif found := re.fullmatch(r"(?:exec|run --rm --no-deps) -T (redis|postgres) (.*)", step, re.DOTALL):
            await self._shell(found[2], folder)
        elif found := re.fullmatch(r"run --rm --no-deps -T rooms (.*)", step):
            await self._shell(f"{shlex.quote(str(salas_program()))} {found[1]}", folder)
        else:
            raise AssertionError(f"nothing here stands in for: {step}")

    async def _shell(self, command, folder):
        """As in a container, each client finds its own server unasked, and /data is Redis's folder."""
        programs = self._launcher.new_folder("programs")
        redis_cli = find_program("redis-cli", "valkey-cli", package="redis-tools")
        for name, script in {
            "redis-cli": f'exec {redis_cli} -p {self.redis.port} "$@"',
            "chown": ":",
        }.items():
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755)
        env = environment(self.deployment.settings) | {
            "PATH": os.pathsep.join(map(str, (programs, postgres_program("psql").parent, os.defpath))),
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self._postgres.port),
            "PGDATABASE": self._name,
        }
        await run("/bin/sh", "-c", command.replace("/data", str(self.redis.folder)), cwd=folder, env=env)
