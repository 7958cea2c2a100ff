"""The entries of the index by which the console finds a player's name."""

import unicodedata
from collections.abc import Iterable

from salas import values
from salas.engine.state import Seat

MAX_WORDS = 3
SEPARATOR = "\0"


def fold(text: str) -> str:
    """Without case, accents, control characters or extra spaces, so that `jose` finds `José`."""
    # The stored entries are decomposed, so that the start of a Korean syllable finds it.
    letters = unicodedata.normalize("NFKD", values.fold(text))
    return "".join(c for c in letters if c.isprintable() and not unicodedata.combining(c))


def searchable(name: str) -> list[str]:
    """The name from each of its first words on. A search matches the start of one of these."""
    words = fold(name).split()
    return [" ".join(words[start:]) for start in range(min(len(words), MAX_WORDS))]


def entries(name: str, room: str) -> list[str]:
    return [f"{text}{SEPARATOR}{room}" for text in searchable(name)]


def of_seats(seats: Iterable[Seat], room: str) -> set[str]:
    return {entry for seat in seats if seat.is_played for entry in entries(seat.player.name, room)}
