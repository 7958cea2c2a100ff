"""Who is given a table with whom."""

from collections import Counter
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from salas.engine.matching import GATHER_MS, Group, Mode, Queue, Table

WAIT_MS = 10_000
PAIRS, CROWD = Table(4, 4, teams=2), Table(5, 10)


def queue_of(table, *groups, now=0, bots=False):
    """Each group is its tickets' letters and a rating, oldest first."""
    groups = [Group(tuple(letters), rating, n - 99, n - 99) for n, (letters, rating) in enumerate(groups)]
    return Queue(Mode("", table, WAIT_MS, bots, 0), groups, now), groups


def teams_of(table):
    return sorted(
        "".join(sorted(t for t in table if table[t].team == team))
        for team in {p.team for p in table.values()}
    )


def test_teams_are_balanced_by_rating():
    queue, groups = queue_of(PAIRS, ("a", 1090), ("b", 1080), ("c", 1010), ("d", 1000))
    assert teams_of(queue.seat(groups[0])) == ["ad", "bc"]


def test_a_party_stays_together_even_if_that_passes_over_someone_older():
    queue, groups = queue_of(PAIRS, ("a", 1000), ("bc", 1000), ("de", 1000))
    assert queue.seat(groups[0]) is None
    assert teams_of(queue.seat(groups[2])) == ["bc", "de"]
    assert groups[0] in queue


def test_a_range_starts_when_full_or_with_enough_after_the_wait():
    people = [(letter, 1000) for letter in "abcdefghijk"]
    for count, now, seated in ((11, 0, 10), (6, 0, 0), (6, WAIT_MS, 6), (4, WAIT_MS, 0)):
        queue, groups = queue_of(CROWD, *people[:count], now=now)
        assert len(queue.seat(groups[0]) or ()) == seated
    queue, groups = queue_of(CROWD, *people[:6], now=GATHER_MS)
    assert queue.next_chance(groups[0]) == WAIT_MS - GATHER_MS - 99


def test_bots_take_the_empty_seats_of_each_team():
    queue, groups = queue_of(PAIRS, ("a", 1000), ("b", 1000), now=WAIT_MS, bots=True)
    table = queue.seat(groups[0])
    assert (teams_of(table), table["a"].people, table["a"].bots) == (["a", "b"], 2, (0, 1))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from([PAIRS, Table(6, 6, 2), Table(6, 6, 3)]),
    st.lists(st.tuples(st.integers(1, 3), st.integers(950, 1050)), min_size=1, max_size=6),
)
def test_a_table_is_whole_keeps_parties_together_and_is_found_if_there_is_one(table, drawn):
    letters = iter("abcdefghijklmnopqrstuvwxyz")
    parties = [
        ("".join(next(letters) for _ in range(min(size, table.team_size))), rating) for size, rating in drawn
    ]
    queue, (seeker, *others) = queue_of(table, *parties)

    def can_fill(groups, teams):
        teams_with_first = (
            {groups[0], *rest} for n in range(3) for rest in combinations(groups[1:], n) if groups
        )
        return not teams or any(
            any(
                can_fill([g for g in groups if g not in team][skip:], teams - 1)
                for skip in range(len(groups))
            )
            for team in teams_with_first
            if sum(len(group.tickets) for group in team) == table.team_size
        )

    seated = queue.seat(seeker)
    assert bool(seated) == can_fill([seeker, *others], table.teams)
    if seated:
        assert Counter(each.team for each in seated.values()) == dict.fromkeys(
            range(table.teams), table.team_size
        )
        for group in (seeker, *others):
            assert len({getattr(seated.get(ticket), "team", "out") for ticket in group.tickets}) == 1
