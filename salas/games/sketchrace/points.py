"""What a guess and a drawing are worth."""

from fractions import Fraction
from math import floor

FOR_DRAWER = 5
"""For each right guess."""


def for_guess(seconds_left: float, seconds: int, *, hinted: bool) -> int:
    # A deadline that was put off after an outage can be further away than a whole turn.
    share_left = min(Fraction(round(seconds_left * 1000), seconds * 1000), Fraction(1))
    points = 10 + _half_up(10 * share_left)
    return _half_up(points * Fraction(4, 5)) if hinted else points


def bonus(solved: int, guessers: int) -> int:
    """The drawer's, at the end of a turn."""
    return _half_up(Fraction(10 * solved, guessers)) if guessers else 0


def _half_up(value: Fraction) -> int:
    return floor(value + Fraction(1, 2))
