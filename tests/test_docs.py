"""The manual names what exists, and all that exists."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from salas.refusal import ENGLISH
from salas.testing import Arena
from salas_cli.main import build
from shared.settings import Settings, variable

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_configuration_page_has_every_setting_and_no_other():
    named = set(re.findall(r"`(PORT|SALAS_[A-Z_]+)", (ROOT / "docs/configuration.md").read_text()))
    assert named == {variable(name) for name in Settings.model_fields}


def test_every_refusal_is_explained():
    text = (ROOT / "docs/protocol.md").read_text() + (ROOT / "docs/configuration.md").read_text()
    assert [code for code in ENGLISH if f"`{code}`" not in text] == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def commands_in(page):
    """The words after each `salas` that starts a line or a piece of code."""
    text = page.read_text().replace("\\\n", " ")
    return [
        line.split() for line in re.findall(r"(?:^ *|`|-- )salas ([a-z][^`\n#|>&…]*)", text, re.MULTILINE)
    ]


def test_every_command_and_flag_exists():
    salas = get_command(build())
    for words in (words for page in PAGES for words in commands_in(page)):
        command, rest = salas, words
        while rest and hasattr(command, "commands"):
            assert rest[0] in command.commands, words
            command, rest = command.commands[rest[0]], rest[1:]
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in rest if word.startswith("--")} <= flags, words


def test_every_make_target_is_explained_and_exists():
    targets = re.search(r"^\.PHONY: (.+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
    manual = "".join(page.read_text() for page in PAGES)
    assert set(re.findall(r"(?:`|```sh\n)make (\w+)", manual)) == set(targets)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in PAGES) < 30_000


def test_the_readmes_game_is_played_to_its_end():
    module = {}
    exec(re.search(r"```python\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1], module)
    arena = Arena(module["game"])
    ana, ben = arena.connect("ana"), arena.connect("ben")
    ana.send("salas:create")
    ben.send("salas:join", {"code": ana.code})
    for player in (ana, ben) * 3 + (ana,):
        player.send("take", 3)
    assert [match.ranks for match in arena.matches] == [{"ana": 1, "ben": 2}]
