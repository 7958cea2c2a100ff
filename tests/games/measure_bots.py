"""Prints how well and how fast each of Pica y Fija's bots plays every secret."""

from functools import partial
from random import Random
from statistics import mean
from timeit import repeat

from salas.games.pica import bot, candidates, numbers


def play(level, secret, random):
    """The seconds of each move of one game: the best of three, to leave out the machine's own stalls."""
    clues = []
    while not clues or clues[-1][0] != secret:
        choose = partial(bot.choose, clues, level, random)
        yield min(repeat(choose, number=1, repeat=3))
        guess = choose()
        clues.append((guess, *numbers.score(secret, guess)))


if __name__ == "__main__":
    for level in ("easy", "medium", "hard"):
        random = Random(0)
        games = [list(play(level, secret, random)) for secret in candidates.NUMBERS]
        lengths, slowest = list(map(len, games)), max(map(max, games))
        print(f"{level}: mean {mean(lengths):.2f}, most {max(lengths)}, slowest move {slowest * 1000:.2f} ms")
