"""Sets of secrets as integers, a bit for each of the 5,040, so that a clue rules on all of them at once."""

from collections.abc import Iterable
from itertools import permutations

DIGITS = "0123456789"
NUMBERS = ["".join(digits) for digits in permutations(DIGITS, 4)]
ALL = (1 << len(NUMBERS)) - 1

Clue = tuple[str, int, int]
"""A guess, its fijas and its picas."""

_AT = [
    {digit: sum(1 << bit for bit, number in enumerate(NUMBERS) if number[place] == digit) for digit in DIGITS}
    for place in range(4)
]
_ANYWHERE = {digit: sum(place[digit] for place in _AT) for digit in DIGITS}


def by_answer(guess: str) -> dict[tuple[int, int], int]:
    """The secrets that would answer this guess with each count of fijas and picas."""
    placed = _by_count(_AT[place][digit] for place, digit in enumerate(guess))
    shared = _by_count(_ANYWHERE[digit] for digit in guess)
    return {
        (fijas, both - fijas): placed[fijas] & shared[both] for both in range(5) for fijas in range(both + 1)
    }


def _by_count(sets: Iterable[int]) -> list[int]:
    """At index n, the secrets that are in exactly n of the sets."""
    exactly = [ALL]
    for found in sets:
        exactly = [
            same & ~found | fewer & found for same, fewer in zip([*exactly, 0], [0, *exactly], strict=True)
        ]
    return exactly


def fitting(clues: Iterable[Clue]) -> list[str]:
    """The secrets that agree with every clue."""
    secrets = ALL
    for guess, fijas, picas in clues:
        secrets &= by_answer(guess)[fijas, picas]
    return [NUMBERS[bit] for bit, is_set in enumerate(reversed(f"{secrets:b}")) if is_set == "1"]
