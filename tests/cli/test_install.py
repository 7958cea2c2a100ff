"""Salas installed as a package, far from the checkout. These tests reach the package index."""

import subprocess
import sys
from pathlib import Path

import pytest

from salas_cli.launcher import find_program, free_port
from tests.support import pica
from tests.support.observe import status

CHECKOUT = Path(__file__).parents[2]

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Shared by both installs, so that the dependencies are fetched once."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    return folder


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


def git_url(_folder):
    find_program("git", package="git")
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
async def test_an_installed_salas_serves_its_page_and_a_game(source, venv, tmp_path, salas, clients):
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin" / "python")
    run(*pip, "uninstall", "--yes", "salas", cwd=tmp_path)
    run(*pip, "install", "--no-compile", "-c", CHECKOUT / "requirements.txt", source(tmp_path), cwd=tmp_path)

    port = free_port()
    await salas("up", program=venv / "bin" / "salas", port=port).wait_ready()
    url = f"http://127.0.0.1:{port}"
    await pica.play(*await clients.many(2, url=url))
    assert await status(url) == await status(f"{url}/socket.io/socket.io.js") == 200
