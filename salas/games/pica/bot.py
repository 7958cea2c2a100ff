"""A player for bots, at three levels. It keeps nothing between moves, and knows only its own view.

easy    guesses a number that agrees with its last three clues
medium  guesses a number that agrees with all its clues
hard    follows the book while more than two numbers are left
"""

from importlib.resources import files
from random import Random

from salas import Move
from salas.games.pica.candidates import DIGITS, Clue, fitting
from salas.games.pica.state import game
from salas.games.pica.view import View

BOOK = {
    line[:-4]: line[-4:] for line in files(__package__).joinpath("book.txt").read_text("ascii").splitlines()
}
"""The guess for each position, with digits numbered in order of first use. `write_book` makes it."""


@game.bot("easy", "medium", "hard")
def play(view: View, level: str, random: Random) -> Move | None:
    if view.side is None:
        return None
    if not view.ready[view.side]:
        return Move("secret", "".join(random.sample(DIGITS, 4)))
    if view.turn != view.side:
        return None
    clues = [(move.digits, move.fijas, move.picas) for move in view.moves if move.side == view.side]
    return Move("guess", choose(clues, level, random))


def choose(clues: list[Clue], level: str, random: Random) -> str:
    if level == "hard" and (guess := from_book(clues, random)):
        return guess
    return random.choice(fitting(clues[-3:] if level == "easy" else clues))


def from_book(clues: list[Clue], random: Random) -> str | None:
    """Digits not yet tried are all alike, so they are shuffled: no secret is a safe bet against the book."""
    tried = "".join(dict.fromkeys(digit for guess, _, _ in clues for digit in guess))
    untried = [digit for digit in DIGITS if digit not in tried]
    ours = tried + "".join(random.sample(untried, len(untried)))
    to_book = str.maketrans(ours, DIGITS)
    guess = BOOK.get(position([(guess.translate(to_book), fijas, picas) for guess, fijas, picas in clues]))
    return guess and guess.translate(str.maketrans(DIGITS, ours))


def position(clues: list[Clue]) -> str:
    return "".join(f"{guess}={fijas}{picas} " for guess, fijas, picas in clues)
