"""What a match does to ratings, with no store."""

import itertools
import math

from hypothesis import example, given, settings
from hypothesis import strategies as st

from salas import Player
from services.history.ratings import apply_result, summarise
from services.history.schema import INITIAL_MU, INITIAL_SIGMA, PlayerStats, Profile
from tests.features.steps import finished

NEWCOMER = (INITIAL_MU, INITIAL_SIGMA)

skills = st.tuples(st.floats(0, 60), st.floats(0.5, INITIAL_SIGMA))


@st.composite
def tables(draw):
    """Sides as `(rank, skills)`, of up to 100 players in all. They are of a few kinds, so many are equals."""
    kinds = draw(st.lists(st.lists(skills, min_size=1, max_size=4), min_size=1, max_size=3))
    count = draw(st.integers(2, 100 // max(map(len, kinds))))
    side = st.tuples(st.integers(0, draw(st.integers(1, count))), st.sampled_from(kinds))
    return draw(st.lists(side, min_size=count, max_size=count))


def play(sides):
    """Each side's statistics after the match."""
    players, ranks, profiles, stats = [], [], {}, []
    for team, (rank, members) in enumerate(sides):
        stats.append([PlayerStats(mu=mu, sigma=sigma) for mu, sigma in members])
        for each in stats[-1]:
            user = f"user{len(players)}"
            players.append(Player(user, user=user, team=team if len(members) > 1 else None))
            ranks.append(rank)
            profiles[user] = Profile(user, stats={"pica": each})
    apply_result(summarise(finished(*players, ranks=ranks)), profiles)
    return stats


def newcomers(*ranks):
    return [(rank, [NEWCOMER]) for rank in ranks]


@given(tables())
@example(newcomers(1, 1, 3, 4, 5, 6))
@example(newcomers(*range(1, 101)))
@settings(max_examples=150, deadline=None, derandomize=True)
def test_among_equals_a_better_place_never_gains_less(sides):
    results = list(zip(sides, play(sides), strict=True))
    for ((rank, before), after), ((other_rank, other_before), other) in itertools.permutations(results, 2):
        if before == other_before and rank <= other_rank:
            assert all(one.rating >= two.rating for one, two in zip(after, other, strict=True))
    for (_, before), after in results:
        for (_, sigma), stats in zip(before, after, strict=True):
            assert stats.rated and math.isfinite(stats.mu) and sigma / 2 < stats.sigma < sigma + 0.1


def test_a_match_weighs_the_same_however_many_play_it():
    for count in (2, 6, 100):
        (first,), *_, (last,) = play(newcomers(*range(1, count + 1)))
        assert (first.rating, last.rating) == (1138, 927)


def test_a_shared_first_place_gains_more_than_the_third():
    ratings = [stats.rating for (stats,) in play(newcomers(1, 1, 3, 4, 5, 6))]
    assert ratings == [1116, 1116, 1053, 1011, 969, 927]
