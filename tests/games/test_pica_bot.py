from collections import defaultdict
from itertools import permutations
from random import Random
from statistics import mean

import pytest

from salas.games.pica import bot, candidates, game, numbers, write_book
from salas.testing import Arena
from tests.games.scenes import pica_room

SECRETS = ["".join(digits) for digits in permutations("0123456789", 4)]


def guesses_needed(level, random, secrets=SECRETS, clues=()):
    """Play against all the secrets at once: those that answer alike share the rest of the game."""
    guess = bot.choose(list(clues), level, random)
    groups = defaultdict(list)
    for secret in secrets:
        groups[numbers.score(secret, guess)].append(secret)
    for answer, group in groups.items():
        if answer == (4, 0):
            yield len(clues) + 1
        else:
            yield from guesses_needed(level, random, group, (*clues, (guess, *answer)))


@pytest.mark.parametrize("seed", [0, 1])
def test_the_hard_bot_against_every_secret(seed):
    counts = list(guesses_needed("hard", Random(seed)))
    assert len(counts) == 5040
    assert mean(counts) <= 5.4
    assert max(counts) <= 8


def test_the_levels_differ_in_strength():
    easy, medium, hard = (
        mean(guesses_needed(level, Random(0), SECRETS[::10])) for level in ("easy", "medium", "hard")
    )
    assert easy > medium > hard


def test_the_hard_bot_has_no_fixed_opening():
    random = Random(0)
    assert len({bot.choose([], "hard", random) for _ in range(100)}) > 90


def test_off_the_book_the_hard_bot_still_uses_every_clue():
    clues = [("0123", 0, 1), ("0123", 0, 1)]
    assert numbers.score(bot.choose(clues, "hard", Random(0)), "0123") == (0, 1)


def test_clues_rule_out_just_the_secrets_that_would_answer_otherwise():
    for answer in candidates.by_answer("7093"):
        expected = [secret for secret in SECRETS if numbers.score(secret, "7093") == answer]
        assert candidates.fitting([("7093", *answer)]) == expected


def test_a_branch_of_the_book_is_what_its_generator_writes():
    clues = [("0123", 2, 1)]
    written = list(write_book.lines(clues, candidates.by_answer("0123")[2, 1]))
    assert written == [key + guess for key, guess in bot.BOOK.items() if key.startswith(bot.position(clues))]
    assert len(written) > 5


@pytest.mark.parametrize("level", ["easy", "medium", " HARD "])
def test_a_bot_plays_a_whole_game_and_a_rematch(level):
    arena = Arena(game)
    ana = arena.connect("ana")
    ana.send("salas:play-bot", {"level": level})
    assert [player["bot"] for player in ana.view["players"]] == [None, level.strip().lower()]
    for _ in range(2):
        ana.send("secret", "1234")
        while ana.view["phase"] != "over":
            arena.advance(1)
            if ana.view["state"]["turn"] == 0:
                ana.send("pasarTurnoPorTiempo")
        ana.send("salas:rematch")
    assert [(match.ranks, match.reason) for match in arena.matches] == [
        ({"ana": 2, "bot-1": 1}, "guessed")
    ] * 2
    assert ana.payloads("error") == []


def test_a_bot_takes_the_free_seat_of_ones_own_room_and_does_not_keep_it_open():
    arena = Arena(game)
    ana, ben = arena.connect("ana"), arena.connect("ben")
    ana.send("crearSala", {"publica": True})
    ana.send("salas:add-bot")
    assert (ana.view["players"][1]["bot"], arena.lobby) == ("medium", {})
    code = ana.code
    ana.leave()
    ben.send("unirseSala", code)
    assert ben.take() == [("error", "Sala no encontrada")]


def test_no_bot_joins_a_full_room_or_at_an_unknown_level():
    _, host, _ = pica_room()
    host.send("salas:add-bot")
    host.send("salas:add-bot", {"level": "expert"})
    full, unknown = host.payloads("error")
    assert full == "La sala ya está llena"
    assert "easy, medium, hard" in unknown
    assert len(host.view["players"]) == 2
