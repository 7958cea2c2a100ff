"""Works out the hard bot's book: in each position, the guess whose answer tells the most.

python -m salas.games.pica.write_book > salas/games/pica/book.txt
"""

from collections.abc import Iterator
from functools import cache
from math import log2

from salas.games.pica.bot import position
from salas.games.pica.candidates import ALL, DIGITS, NUMBERS, Clue, by_answer

WIN = (4, 0)
WIN_WORTH = 3
"""What the chance to win at once is worth, in bits."""

answers = cache(by_answer)


def lines(clues: list[Clue], secrets: int) -> Iterator[str]:
    if secrets.bit_count() <= 2:
        return
    tried = len({digit for guess, _, _ in clues for digit in guess})
    guess = min(guesses(tried), key=lambda guess: doubt_after(guess, secrets))
    yield position(clues) + guess
    for answer, group in answers(guess).items():
        yield from lines([*clues, (guess, *answer)], secrets & group)


@cache
def guesses(tried: int) -> list[str]:
    """The guesses that bring in new digits in order. Any other is one of these under other names."""
    new = DIGITS[tried:]
    return [number for number in NUMBERS if new.startswith("".join(d for d in number if d in new))]


def doubt_after(guess: str, secrets: int) -> float:
    """The bits still to learn after this guess, summed over the secrets."""
    groups = answers(guess)
    sizes = [(secrets & group).bit_count() for group in groups.values()]
    doubt = sum(size * log2(size) for size in sizes if size)
    # Rounded, so that the last bit of a logarithm cannot break a tie.
    return round(doubt - (WIN_WORTH if secrets & groups[WIN] else 0), 6)


if __name__ == "__main__":
    print(*lines([], ALL), sep="\n")
