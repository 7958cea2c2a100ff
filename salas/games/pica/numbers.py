"""Four different digits: reading them, and scoring a guess."""

from salas import fold


def read(value: object) -> str | None:
    """The four digits in what a player sent, or None."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        return None
    digits = fold(str(value))
    return digits if len(digits) == len(set(digits)) == 4 and digits.isascii() and digits.isdigit() else None


def score(secret: str, guess: str) -> tuple[int, int]:
    """The fijas (right digit, right place) and picas (right digit, another place) of a guess."""
    fijas = picas = 0
    for hidden, digit in zip(secret, guess, strict=True):
        if digit == hidden:
            fijas += 1
        elif digit in secret:
            picas += 1
    return fijas, picas
