"""The manual's backup and restore, without the `docker compose` around them."""

import re

from salas_cli.launcher import Servers, find_program, start_redis
from tests.deploy.tools import ROOT, run, salas
from tests.support import pica
from tests.support.observe import eventually, metric


async def test_a_snapshot_brings_the_history_back(launcher, servers, deploy, clients, tmp_path):
    redis = await start_redis(launcher, ["repl-diskless-sync-delay 0"])
    deployment = await deploy(**Servers(redis, servers.rabbitmq).urls)
    people = [await clients.on(deployment).ws(auth={"key": letter * 16}) for letter in "ab"]
    for person in people:
        await person.expect("salas:hello")
    await pica.play(*people)
    await eventually(lambda: metric(deployment, "salas_matches_recorded_total"), 1)
    history = await salas("export", **deployment.settings)

    cli = (find_program("redis-cli", "valkey-cli", package="redis-tools"), "-p", str(redis.port))
    await run(*cli, "--rdb", tmp_path / "backup.rdb")
    await deployment.kill()
    await run(*cli, "flushall")
    await redis.stop()

    manual = (ROOT / "docs" / "operations.md").read_text()
    restore = re.search(r"sh -c 'cd /data && (.*?) && chown -R redis \.' < backup.rdb", manual, re.DOTALL)[1]
    await run("/bin/sh", "-c", f"({restore}) < {tmp_path}/backup.rdb", cwd=redis.folder)
    await redis.start()
    assert await salas("export", **deployment.settings) == history != ""
    await redis.kill()
