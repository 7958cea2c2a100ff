"""A project's copy of the Kubernetes manifests. Its overlays are the studio's, and the rest is Salas's."""

import shutil
from pathlib import Path

from shared.errors import StartupError

SOURCE = Path(__file__).with_name("deploy")
OURS = ("edge", "k8s/base", "k8s/components", "k8s/site")
OVERLAYS = "k8s/overlays"
MARK = "k8s/site/values.yaml"


def write(project: Path, game: str) -> None:
    """An overlay that exists is left alone."""
    target = project / "deploy"
    if not (target / MARK).exists() and (taken := [name for name in OURS if (target / name).exists()]):
        raise StartupError(f"{target / taken[0]} was not written by Salas: move it away first")
    try:
        for name in OURS:
            if (target / name).exists():
                shutil.rmtree(target / name)
            shutil.copytree(SOURCE / name, target / name)
        for overlay in (SOURCE / OVERLAYS).iterdir():
            if not (copy := target / OVERLAYS / overlay.name).exists():
                for file in Path(shutil.copytree(overlay, copy)).iterdir():
                    text = file.read_text(encoding="utf-8").replace("newName: salas", f"newName: {game}")
                    file.write_text(
                        text.replace("example.com/salas:", f"example.com/{game}:"), encoding="utf-8"
                    )
    except OSError as error:
        raise StartupError(f"cannot write to {target}: {error.strerror or error}") from None
