"""Nicknames, as other players will see them."""

import re
import unicodedata

from salas import fold

PERSON = "(Person)"

_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_LOOK_ALIKES = str.maketrans("\u03b2\u0432\u03bf\u043e0\u03c4\u0442", "bbooott")
_AS_A_BOT = re.compile(r"\W*bot(\W*|[^\w-]*[^\w\s-].*)")
"""The word alone, or with a separator and more, as clients show a bot's level. `Bot 2` is a nickname."""


def clean_name(typed: str | int | None) -> str:
    """With single spaces. A name in which nothing can be seen is no name."""
    name = " ".join(_CONTROLS.sub(" ", "" if typed is None else str(typed)).split())
    return name if _visible(name).strip() else ""


def as_person(name: str) -> str:
    """A name that could pass for a bot's is marked rather than refused, since a token may have set it."""
    folded = _visible(name).translate(_LOOK_ALIKES)
    return f"{PERSON} {name}" if _AS_A_BOT.fullmatch(folded) else name


def _visible(text: str) -> str:
    # An unassigned character counts as visible: it may be an emoji that is newer than this Python.
    letters = unicodedata.normalize("NFD", fold(text))
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Me"))
