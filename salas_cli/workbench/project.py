"""A project: a folder with a game, its tests, its page, and what it takes to deploy them."""

import re
import unicodedata
from pathlib import Path

from salas_cli.workbench import manifests
from shared.errors import StartupError

TEMPLATE = Path(__file__).with_name("template")
PLACEHOLDER = "mygame"
GAME_FILE, PAGE_FOLDER = "game.py", "page"
FILES = (
    GAME_FILE,
    "test_game.py",
    "pytest.ini",
    "page/index.html",
    "page/main.js",
    "page/style.css",
    "requirements.txt",
    "package.json",
    "Dockerfile",
    ".dockerignore",
    ".gitignore",
    "README.md",
)
"""In the template, none begins with a dot."""


def create(folder: Path) -> str:
    """Returns the game's name. No file is overwritten."""
    name = identifier(folder.resolve().name)
    if not re.fullmatch(r"[a-z]\w{0,31}", name):
        raise StartupError("a game's name starts with a letter from a to z, and has at most 32 characters")
    try:
        if taken := [
            file for file in (*FILES, "deploy") if (folder / file).exists() and file != ".gitignore"
        ]:
            raise StartupError(f"{folder / taken[0]} exists already: choose another name")
        (folder / PAGE_FOLDER).mkdir(parents=True, exist_ok=True)
        for file in (file for file in FILES if not (folder / file).exists()):
            text = (TEMPLATE / file.removeprefix(".")).read_text(encoding="utf-8")
            (folder / file).write_text(text.replace(PLACEHOLDER, name), encoding="utf-8")
    except OSError as error:
        raise StartupError(f"cannot write to {folder}: {error.strerror}") from None
    manifests.write(folder, name)
    return name


def identifier(typed: str) -> str:
    """`Piñata Party!` becomes `pinata_party`."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", typed) if not unicodedata.combining(c))
    return "_".join(re.findall(r"[a-z0-9]+", unaccented.lower()))


def game_source(typed: str) -> str:
    """What the catalogue can load. A project's folder stands for its game."""
    source = typed.strip()
    if (inside := Path(source, GAME_FILE).expanduser()).is_file():
        return str(inside)
    if source.endswith(".py") and not Path(source).expanduser().is_file():
        raise StartupError(f"there is no file {source}: name your game's, or make one with `salas new NAME`")
    return source


def page_of(source: str) -> Path | None:
    folder = Path(source).expanduser().resolve().parent / PAGE_FOLDER
    return folder if source.endswith(".py") and folder.is_dir() else None
