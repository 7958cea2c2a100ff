"""Another git revision of Salas, run from a temporary copy of its source with this environment's packages."""

import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from salas_cli.launcher import Launcher, MissingProgram, find_program
from shared.errors import StartupError

REPOSITORY = Path(__file__).parent.parent

# Python puts a script's folder first on its path, so the copy's packages hide the installed ones.
SCRIPT = """\
from importlib import import_module

for package in {packages!r}:
    print("imported", import_module(package).__file__, flush=True)
import_module({module!r}).{function}()
"""


@dataclass(frozen=True)
class Revision:
    commit: str
    """Its abbreviated hash."""
    source: Path
    program: list[str | Path]
    """Its `salas` command, which begins by printing where it found each of its packages."""


def check_out(launcher: Launcher, revision: str) -> Revision:
    """Copy a revision's source into the launcher's folder. The repository is only read."""
    found = _git("rev-parse", "--verify", "--short", "--end-of-options", f"{revision.strip()}^{{commit}}")
    if found.returncode:
        raise MissingProgram(
            f"git has no revision {revision!r} in {REPOSITORY}: check the name, and that the clone has its "
            "whole history"
        )
    commit, folder = found.stdout.strip(), launcher.new_folder("revision")
    archive, source = folder / "source.zip", folder / "source"
    if (archived := _git("archive", "--output", archive, commit)).returncode:
        raise StartupError(f"git cannot archive {commit}: {archived.stderr.strip()}")
    shutil.unpack_archive(archive, source)
    script = source / "run_salas.py"
    script.write_text(_script(source, commit))
    return Revision(commit, source, [sys.executable, script])


def _git(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    git = find_program("git", package="git")
    return subprocess.run([git, *arguments], cwd=REPOSITORY, capture_output=True, text=True)


def _script(source: Path, commit: str) -> str:
    """The entry point and the packages differ between revisions, so they are read from its pyproject.toml."""
    try:
        project = tomllib.loads((source / "pyproject.toml").read_text())
        module, _, function = project["project"]["scripts"]["salas"].partition(":")
        packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    except (FileNotFoundError, KeyError):
        raise StartupError(f"revision {commit} has no `salas` command") from None
    return SCRIPT.format(
        packages=[each for each in packages if "/" not in each], module=module, function=function
    )
