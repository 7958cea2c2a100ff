"""Judging a chat line against the word.

A close guess is hidden and its sender is told so, which is a clue. So another word is not close just because
the answer is among its letters, as "ant" is in "elephant". English and Spanish are both applied in every
room, because the old client sets no language and a drawer may pick any word.
"""

import re

from salas import unaccented
from salas.games.sketchrace.vocabulary import WORDS
from salas.games.sketchrace.words import fold, letters, split

ARTICLES = {"a", "an", "the", "el", "la", "los", "las", "un", "una", "unos", "unas"}
SOUND_LETTERS = 4
"""A shorter word sounds like too many others: "hat" and "at", "bee" and "be"."""
ONE_TYPO_LETTERS = 5
TWO_TYPOS_LETTERS = 9
DISTINCTIVE_LETTERS = 6
"""A word this long is seldom inside another, or misspelt in the middle of a sentence, by chance."""

_ENDINGS = [
    (re.compile(ending), inflected)
    for ending, inflected in [
        (r"$", "s"),
        (r"(?<=[sxzhoulrndjyi])$", "es"),
        (r"y$", "ies"),
        (r"fe?$", "ves"),
        (r"z$", "ces"),
        (r"(?<=..)e?$", "ie"),
        (r"(?<=..)g$", "ggy"),
        (r"(?<=..)g$", "ggie"),
        (r"$", "let"),
        (r"$", "ling"),
    ]
]
"""Plurals, and English diminutives."""
_BEFORE_E_OR_I = {"c": "qu", "g": "gu", "z": "c"}
"""Spanish respells these to keep their sound: vaca, vaquita."""
_SOUNDS = [
    (re.compile(spelling), sound)
    for spelling, sound in [
        (r"ph", "f"),
        (r"(?<![cst])h", ""),
        (r"v", "b"),
        (r"g(?=[ei])", "j"),
        (r"z|c(?=[ei])", "s"),
        (r"qu(?=[ei])|c(?!h)", "k"),
        (r"(?<=[aeiou])y(?=[aeiou])|^y", "l"),
        (r"(.)\1+", r"\1"),
    ]
]
"""Spellings that people mix up. Spanish "y" becomes "l" so that it meets "ll" once doubles are dropped."""
_STRETCHED = re.compile(r"(.)\1{2,}")
_VOCABULARIES = [{unaccented(letters(word)) for word in vocabulary} for vocabulary in WORDS.values()]


def is_right(line: str, word: str) -> bool:
    return letters(line) == letters(word)


def is_close(line: str, word: str) -> bool:
    """Whether a guess would tell the others the word: it has it in a sentence, inflected or misspelt."""
    # An n for an ñ does not score, but it does tell the word.
    line, word = unaccented(line), unaccented(word)
    parts, answer = split(line), letters(word)
    if not split(word):
        return answer in "".join(fold(line).split())
    if _spells(parts, _phrase_inflections(split(word))):
        return True
    # A drawer may pick "ratoncito" too.
    shorter = {part for part in parts if 3 <= len(part) < len(answer) and part[:2] == answer[:2]}
    if any(answer in _inflections(part) for part in shorter):
        return True
    attempts = {"".join(parts), "".join(parts[1:]) if parts and parts[0] in ARTICLES else ""}
    if len(answer) >= DISTINCTIVE_LETTERS:
        count = len(split(word))
        attempts.update(parts, ("".join(parts[start : start + count]) for start in range(len(parts))))
        if any(answer in part and not _is_another_word(part, answer) for part in parts):
            return True
    return any(_resembles(attempt, answer) for attempt in attempts if not _is_another_word(attempt, answer))


def gives_away(line: str, word: str) -> bool:
    """For those who know the word, and so could also hide it in a longer one on purpose."""
    answer = unaccented(letters(word))
    return any(answer in unaccented(part) for part in split(line)) or is_close(line, word)


def _phrase_inflections(parts: list[str]) -> set[str]:
    """English inflects the end of a phrase, and Spanish its start: "muñequitos de nieve"."""
    rest = "".join(parts[1:])
    return _inflections("".join(parts)) | {form + rest for form in _inflections(parts[0])}


def _inflections(answer: str) -> set[str]:
    singulars = {answer[:-1]} if answer.endswith("s") and len(answer) > 3 and answer[-2] != "s" else set()
    forms = {ending.sub(inflected, answer, count=1) for ending, inflected in _ENDINGS}
    forms.update(*map(_diminutives, {answer, *singulars}))
    return {answer, *singulars, *(form for form in forms if not _is_another_word(form, answer))}


def _diminutives(word: str) -> set[str]:
    """The Spanish ones: gatito, vaquita, ratoncito, florecita, pececillo, gatico. Some are not words."""
    root = re.sub(r"(?<=..)i?[aeo]$", "", word)
    stem = root[:-1] + _BEFORE_E_OR_I.get(root[-1], root[-1])
    if word.endswith("e"):
        stem = word[:-1]
    starts = {f"{stem}it", f"{stem}ecit", f"{stem}ecill", f"{word}cit", f"{word}cill", f"{root}iecit"}
    if root != word:
        starts |= {f"{stem}ill", f"{stem}ic"} if stem.endswith("t") else {f"{stem}ill"}
    return {start + ending for start in starts for ending in ("o", "a", "os", "as")}


def _spells(parts: list[str], forms: set[str]) -> bool:
    """Whether whole words in a row make one of the forms. "E-a-r" does, and "we are" does not."""
    longest = max(map(len, forms))
    for start in range(len(parts)):
        run = ""
        for part in parts[start : start + longest]:
            run += part
            if run in forms:
                return True
    return False


def _is_another_word(attempt: str, answer: str) -> bool:
    """A carrot is an honest guess at a parrot, and no slip of the finger."""
    return any(attempt in vocabulary and answer in vocabulary for vocabulary in _VOCABULARIES)


def _resembles(attempt: str, answer: str) -> bool:
    typos = (len(answer) >= ONE_TYPO_LETTERS) + (len(answer) >= TWO_TYPOS_LETTERS)
    if _within(attempt, answer, typos):
        return True
    may_sound_alike = len(answer) >= SOUND_LETTERS or _STRETCHED.search(attempt)
    return bool(may_sound_alike) and _sound(attempt) == _sound(answer)


def _sound(text: str) -> str:
    for spelling, sound in _SOUNDS:
        text = spelling.sub(sound, text)
    return text


def _within(first: str, second: str, typos: int) -> bool:
    """Whether this many typos are enough. A typo is a letter added, left out, changed or swapped."""
    if first == second:
        return True
    if not typos or abs(len(first) - len(second)) > typos:
        return False
    while first[:1] == second[:1]:
        first, second = first[1:], second[1:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[:2][::-1]:
        rests.append((first[2:], second[2:]))
    return any(_within(*rest, typos - 1) for rest in rests)
