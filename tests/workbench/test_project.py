"""`salas new`."""

import re
import shlex
import shutil

import pytest

from salas_cli.workbench import project as projects
from shared.errors import StartupError
from tests.deploy.tools import Failed, fetched, run
from tests.support.observe import status
from tests.workbench.tools import ROOT, edit, run_pytest, salas


def test_a_new_project_passes_its_tests_and_the_random_matches(tmp_path):
    made = salas("new", " Piñata Party! ", cwd=tmp_path)
    assert "Made the game pinata_party" in made.stdout and "cd 'Piñata Party!'" in made.stdout
    folder = tmp_path / "Piñata Party!"
    assert "4 passed" in run_pytest(folder)
    assert not any(projects.PLACEHOLDER in (folder / file).read_text() for file in projects.FILES)
    checked = salas("check", "game.py", "--matches", 30, cwd=folder)
    assert checked.returncode == 0 and "pinata_party: 30 matches" in checked.stdout


@pytest.mark.parametrize("arguments", [(), (".",)])
def test_check_finds_a_projects_game_as_the_other_commands_do(project, arguments):
    assert (
        "bids: 1 matches"
        in salas("check", *arguments, "--matches", 1, "--skip", "ending,growth", cwd=project).stdout
    )


def test_a_project_in_a_clone_of_salas_passes_its_tests(tmp_path):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    projects.create(tmp_path / "bids")
    assert "4 passed" in run_pytest(tmp_path / "bids")


@pytest.mark.parametrize("name", ["2048", "!!", "x" * 33])
def test_a_name_that_no_game_can_have_makes_nothing(tmp_path, name):
    with pytest.raises(StartupError, match="starts with a letter"):
        projects.create(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_no_file_is_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(StartupError, match=r"README\.md exists already"):
        projects.create(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("README.md", "mine")]


async def test_its_overlays_build_and_only_they_outlast_new_manifests(project):
    overlay, stale = project / "deploy/k8s/overlays/dev", project / "deploy/k8s/base/stale.yaml"
    edit(overlay / "kustomization.yaml", "only-for-a-laptop", "the-studios-own-token")
    stale.touch()
    assert salas("manifests", cwd=project).returncode == 0 and not stale.exists()
    assert "the-studios-own-token" in (overlay / "kustomization.yaml").read_text()
    assert "image: bids:dev" in await run(fetched("kubectl"), "kustomize", overlay)
    with pytest.raises(Failed, match="IMAGE"):
        await run(fetched("kubectl"), "kustomize", overlay.with_name("production"))
    assert "in a project's folder" in salas("manifests", cwd=project.parent).stderr


@pytest.mark.long
async def test_the_dockerfiles_files_and_settings_serve_the_game_and_its_page(project, deploy, http):
    lines = [shlex.split(line, comments=True) for line in (project / "Dockerfile").read_text().splitlines()]
    (project / "prizes.py").write_text("COINS = 30\n")
    edit(project / "game.py", "COINS = 20", "from prizes import COINS")
    image = project.with_name("image")
    assert ["COPY", ".", "/games/"] in lines and ["COPY", "--from=page", "/src/dist", "/games/dist"] in lines
    for command in (line[1:] for line in lines if line[:2] == ["RUN", "npm"]):
        await run(*command, cwd=project)
    assert (project / "dist/main.js").stat().st_size < (project / "page/main.js").stat().st_size
    assert 'from"./salas.js"' in (project / "dist/main.js").read_text()
    shutil.copytree(project, image / "games", ignore=shutil.ignore_patterns("node_modules", "page"))
    env = dict(pair.split("=") for line in lines if line[:1] == ["ENV"] for pair in line[1:])
    settings = {
        name.removeprefix("SALAS_").lower(): f"{image}{value}" if value.startswith("/") else value
        for name, value in env.items()
    }
    [gateway] = (await deploy(**settings)).gateways
    assert "<h1>bids</h1>" in await (await http.get(gateway.url)).text()
    assert await status(f"{gateway.url}/game.py") == await status(f"{gateway.url}/socket") == 404
    games = await (await http.get(f"{gateway.url}/api/games")).json()
    assert [game["name"] for game in games["items"]] == ["bids"]


def test_the_tutorial_quotes_the_projects_own_code(project):
    files = [(project / file).read_text() for file in ("game.py", "test_game.py")]
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    assert blocks and [block for block in blocks if not any(block in file for file in files)] == []
