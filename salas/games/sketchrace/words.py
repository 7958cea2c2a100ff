"""Words: reading them as people type them, and hiding them."""

import unicodedata
from random import Random

import salas

HINT_LETTERS = 2
OWN_LETTERS = "ñй"
"""These look accented, but their alphabets count them as letters: a moño is no mono."""


def tidy(text: str) -> str:
    """Single spaces, and one character for each accented letter."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The same for texts that a player means as the same, with or without their accents."""
    return salas.unaccented(salas.fold(text), keep=OWN_LETTERS)


def split(text: str) -> list[str]:
    """The folded words of a text, without punctuation and emoji."""
    # Marks are kept because in scripts such as Devanagari they are the vowels.
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in fold(text)).split()


def letters(text: str) -> str:
    """What is compared: `Ice-cream!` is `icecream`. A text with no letter or digit keeps its symbols."""
    return "".join(split(text) or fold(text).split())


def mask(word: str) -> str:
    return " ".join(" " if letter == " " else "_" for letter in word)


def hint(word: str, random: Random) -> tuple[str, int]:
    """The word with all but a few letters hidden, and how many show. At least one letter stays hidden."""
    places = [place for place, letter in enumerate(word) if letter.isalnum()]
    shown = random.sample(places, max(0, min(HINT_LETTERS, len(places) - 1)))
    return "".join(c if place in shown or c == " " else "_" for place, c in enumerate(word)), len(shown)
