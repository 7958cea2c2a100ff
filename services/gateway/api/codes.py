"""Finds the room codes that a typed or pasted text may mean. No I/O."""

import contextlib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import pairwise
from random import Random
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from salas.engine.definition import GameDefinition
from shared.messages import RoomId

MAX_GUESSES = 5
SAMPLES = 200

_AS_DIGITS = str.maketrans("OoIi", "0011")
_AS_LETTERS = str.maketrans("01", "OI")

_INVISIBLE = re.compile("[\u034f\u115f\u1160\u2800\ufe00-\ufe0f]")
"""Those that Unicode does not class as formatting."""
_SEPARATORS = re.compile(r"[\s\-\u2010-\u2015\u2212]")
_INSIDE = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)
_LINK = re.compile(r"#/\w+/([^\s/?&#]+)")
_LABELLED = re.compile(
    r"\b(?:room code|c[oó]digo de (?:la )?sala|sala|room|c[oó]digo|code)\b\W+([^\n,.;!?]+)", re.IGNORECASE
)
_QUOTED = re.compile(r'["“«]([^"“”«»]+)["”»]')


class _Shape(NamedTuple):
    """What the codes that a game draws have in common."""

    sizes: set[int]
    alphabet: set[str]


def guesses(typed: str, games: Collection[GameDefinition], max_length: int) -> list[list[RoomId]]:
    """The likeliest first. A guess is one part of the text, in each game's reading of each spelling."""
    found: list[list[RoomId]] = []
    tried: set[RoomId] = set()
    for rooms in _readings(typed, games):
        if fresh := [room for room in rooms if room not in tried and 0 < len(room.code) <= max_length]:
            found.append(fresh)
            tried.update(fresh)
        if len(found) == MAX_GUESSES:
            break
    return found


def _readings(typed: str, games: Collection[GameDefinition]) -> Iterator[list[RoomId]]:
    text = _plain(typed)
    # Players may name a room, so a part that is marked out as a code is taken whatever it looks like.
    link = _LINK.search(text)
    yield _read(unquote(link[1]) if link else typed, games)
    for pattern in (_QUOTED, _LABELLED):
        if marked := pattern.search(text):
            yield _read(marked[1], games)
    # Any other word must look like a drawn code, or "Sala" would lead into a stranger's room of that name.
    shapes = {game.name: _shape(game.new_code) for game in games}
    for word in _words(text):
        size = _size(word)
        rooms = _read(word, [game for game in games if size in shapes[game.name].sizes])
        yield [room for room in rooms if shapes[room.game].alphabet.issuperset(room.code)]


def _words(text: str) -> list[str]:
    """Pairs count too, since people write a code in halves. Those with digits or in capitals come first."""
    runs = re.findall(r"[^\W_]+", text)
    # Chinese and Japanese put no space between a code and the words around it.
    words = [*text.split(), *runs, *re.findall(r"[A-Za-z0-9-]+", text)]
    words += [f"{first} {second}" for first, second in pairwise(runs)]
    return sorted(dict.fromkeys(words), key=lambda word: not (word.isupper() or re.search(r"\d", word)))


def _read(part: str, games: Collection[GameDefinition]) -> list[RoomId]:
    """The most literal spelling first."""
    plain = _plain(part)
    bare = inside[0] if (inside := _INSIDE.search(plain)) else plain
    joined = _SEPARATORS.sub("", bare)
    rooms = []
    for spelling in dict.fromkeys(
        [part, plain, bare, joined, joined.translate(_AS_DIGITS), joined.translate(_AS_LETTERS)]
    ):
        for game in games:
            # A game's own reader may refuse in any way what is meant for another game.
            with contextlib.suppress(Exception):
                rooms.append(RoomId(game.name, game.read_code(msgspec.json.encode(spelling))))
    return list(dict.fromkeys(rooms))


def _plain(text: str) -> str:
    """With ordinary characters for full-width ones, and without those that draw nothing."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Me"))


def _size(text: str) -> int:
    return sum(map(str.isalnum, text))


@cache
def _shape(new_code: Callable[[Random], str]) -> _Shape:
    random, samples = Random(0), []
    with contextlib.suppress(Exception):
        samples = [str(new_code(random)) for _ in range(SAMPLES)]
    return _Shape(set(map(_size, samples)), set("".join(samples)))
