"""Words: reading them as people type them, and hiding them."""

import unicodedata
from random import Random

HINT_LETTERS = 2


def tidy(text: str) -> str:
    """Single spaces, and one character for each accented letter."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The same for texts that differ only in letter case, accents or the amount of space."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return " ".join("".join(c for c in letters if not _is_decoration(c)).split())


def _is_decoration(character: str) -> bool:
    """An accent, or something unseen that a keyboard or a paste left behind, such as a soft hyphen."""
    is_variation_selector = "\ufe00" <= character <= "\ufe0f"
    is_format = unicodedata.category(character) == "Cf"
    return bool(unicodedata.combining(character)) or is_variation_selector or is_format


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
