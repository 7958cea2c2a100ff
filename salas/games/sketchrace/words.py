"""Words: comparing them as people type them, and hiding them."""

import re
import unicodedata
from random import Random

HINT_LETTERS = 2


def tidy(text: str) -> str:
    """Single spaces, and one character for each accented letter."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The same for texts that differ only in letter case, accents or spacing."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def gives_away(line: str, word: str) -> bool:
    """Whether the word is in the line, even s-p-e-l-t out. "We are" does not hold "ear"."""
    line, word = fold(line), fold(word)
    letters = _letters(word)
    spelt_out = r"[\W_]*".join(letters)
    whole = letters and (letters in line or re.search(rf"(?<![^\W_]){spelt_out}(?![^\W_])", line))
    return word in line or bool(whole)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def mask(word: str) -> str:
    return " ".join(" " if letter == " " else "_" for letter in word)


def hint(word: str, random: Random) -> tuple[str, int]:
    """The word with all but a few letters hidden, and how many show. At least one letter stays hidden."""
    places = [place for place, letter in enumerate(word) if letter.isalnum()]
    shown = random.sample(places, max(0, min(HINT_LETTERS, len(places) - 1)))
    return "".join(c if place in shown or c == " " else "_" for place, c in enumerate(word)), len(shown)
