"""The Dockerfile's steps, run on this machine with its folders moved. This reaches the package indexes."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from salas_cli.launcher import SERVICES, free_port
from tests.deploy.tools import ROOT, container, copy_context, image_settings, instructions, run, spawn
from tests.support import pica
from tests.support.observe import eventually, status

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
async def image(tmp_path_factory):
    """The last stage's root folder, and its PATH."""
    scratch = tmp_path_factory.mktemp("image")
    context, root, previous, python = (scratch / name for name in ("context", "root", "previous", "python"))
    copy_context(context)
    python.mkdir()
    (python / "python").symlink_to(Path(sys.executable).resolve())

    def moved(text):
        return re.sub(r"(?<![\w/])/(opt|src)\b", rf"{root}/\1", text)

    for word, text in instructions():
        match word, text.split():
            case "FROM", _:
                if root.exists():
                    root.rename(previous)
                root.mkdir()
                env = {"PATH": f"{python}:/usr/bin:/bin"}
            case "ENV", assignments:
                env |= dict(moved(each).replace("$PATH", env["PATH"]).split("=", 1) for each in assignments)
            case "WORKDIR", _:
                (folder := Path(moved(text))).mkdir()
            case "COPY", ["--from=build", source, target]:
                shutil.copytree(previous / source.lstrip("/"), moved(target), symlinks=True)
            case "COPY", [".", "./"]:
                shutil.copytree(context, folder, dirs_exist_ok=True)
            case "COPY", [*sources, "./"]:
                for source in sources:
                    shutil.copy(context / source, folder)
            case "RUN", _:
                # The cache is off only to keep layers small.
                cached = {key: value for key, value in env.items() if key != "PIP_NO_CACHE_DIR"}
                await run("/bin/sh", "-c", moved(text), cwd=folder, env=os.environ | cached)
            case _:
                assert word in ("USER", "EXPOSE", "ENTRYPOINT", "CMD")
    shutil.rmtree(previous)
    shutil.rmtree(context)
    return root, env["PATH"]


def test_it_holds_the_pinned_dependencies_and_nothing_else(image):
    root, _ = image
    found = {
        path.stem.lower().replace("_", "-") for path in root.glob("opt/salas/lib/*/site-packages/*.dist-info")
    }
    pins = [line.split() for line in (ROOT / "requirements.txt").read_text().splitlines()]
    pinned = {pin.replace("==", "-"): condition for pin, *condition in pins}
    assert {pin for pin, condition in pinned.items() if not condition} <= found
    assert {name.rpartition("-")[0] for name in found - pinned.keys()} - {"setuptools"} == {"pip", "salas"}
    assert int(dict(instructions())["USER"].partition(":")[0]) > 0


async def test_its_services_play_a_game_pass_their_probes_and_write_nothing(
    image, compose, manifests, launcher, servers, database_url, clients
):
    root, path = image
    files, port = sorted(root.rglob("*")), free_port()
    (entrypoint,) = json.loads(dict(instructions())["ENTRYPOINT"])
    admin_ports, running = {name: str(free_port()) for name in SERVICES}, []
    for name in SERVICES:
        env = {"PATH": path, "HOME": root, "TMPDIR": root} | image_settings() | compose[name]["environment"]
        env |= {
            "SALAS_REDIS_URL": servers.redis.url,
            "SALAS_AMQP_URL": servers.rabbitmq.url,
            "SALAS_DATABASE_URL": database_url,
            "SALAS_PREFIX": "image",
        }
        env |= {"SALAS_HOST": "127.0.0.1", "PORT": str(port), "SALAS_ADMIN_PORT": admin_ports[name]}
        running.append(spawn(launcher, entrypoint, *compose[name]["command"], env=env, ready_text='"ready"'))

    for name, process in zip(SERVICES, running, strict=True):
        await process.wait_ready()
        _, *check = compose[name]["healthcheck"]["test"]
        usual = image_settings()["SALAS_ADMIN_PORT"]
        assert f"127.0.0.1:{usual}/" in check[-1]
        await run(*(word.replace(usual, admin_ports[name]) for word in check), env={"PATH": path})
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            route = container(manifests["production"], name)[probe]["httpGet"]["path"]
            assert await status(f"http://127.0.0.1:{admin_ports[name]}{route}") == 200

    url = f"http://127.0.0.1:{port}"
    await pica.play(*await clients.many(2, url=url))
    assert await status(url) == await status(f"{url}/socket.io/socket.io.js") == 200
    await eventually(lambda: status(f"{url}/api/matches"), 200)
    assert [await process.stop() for process in running] == [0] * len(SERVICES)
    assert sorted(root.rglob("*")) == files
    assert all(list(process.folder.iterdir()) == [process.log_path] for process in running)
