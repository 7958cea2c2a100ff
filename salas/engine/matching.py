"""Who plays whom in a quick match. The matchmaker and the test kit both decide with this."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

WINDOW = 100
"""The difference in rating that is accepted at once."""
WIDENING = 100
"""How much more is accepted for each second that the older of two groups has waited."""
GATHER_MS = 1000
"""Those who return to the queue together have this long to meet, before one of them starts a short table."""
OLDEST = 4
"""So many of the longest waiting are always considered, since their windows are the widest."""
MAX_PLAYERS = 100
MAX_STEPS = 500
"""Of each search. Tables of the usual sizes need far fewer."""


@dataclass(frozen=True)
class Table:
    """How many people play a match. With `teams`, that is one number, which divides evenly."""

    least: int
    most: int
    teams: int = 0

    @classmethod
    def of(cls, players: int | tuple[int, int], teams: int = 0) -> "Table":
        least, most = (players, players) if isinstance(players, int) else players
        if not 1 <= least <= most <= MAX_PLAYERS:
            raise ValueError(f"a table has from 1 to {MAX_PLAYERS} players, not {players!r}")
        if teams and (teams < 2 or least != most or most % teams):
            raise ValueError(f"{players!r} players do not make {teams} equal teams")
        return cls(least, most, teams)

    @property
    def team_size(self) -> int:
        """With no teams, the whole table. No party may be larger."""
        return self.most // (self.teams or 1)

    @property
    def neighbours(self) -> int:
        """How many groups to look at, on each side of a rating."""
        return self.most + 2


@dataclass(frozen=True)
class Mode:
    """One of a game's queues."""

    name: str
    table: Table
    wait_ms: int
    """After this, a table that is not full may start."""
    bots: bool
    first_move_ms: int


class Group(NamedTuple):
    """A party, or someone alone."""

    tickets: tuple[str, ...]
    rating: float
    """The mean."""
    since: int
    arrived: int
    """Later than `since` for one that has returned to the queue."""


class Placement(Struct, frozen=True, omit_defaults=True):
    """What a matched player brings to the room."""

    mode: str = ""
    people: int = 2
    team: int | None = None
    bots: tuple[int | None, ...] = ()
    """The team of each bot that fills an empty seat."""


Teams = list[list[Group]]


class Queue:
    """Some of the groups that wait in one mode. A group that is given a table leaves it."""

    def __init__(self, mode: Mode, groups: Iterable[Group], now: int) -> None:
        self._mode, self._table, self._now = mode, mode.table, now
        self._by_age = dict.fromkeys(sorted(groups, key=lambda group: group.since))
        self._by_rating = sorted(self._by_age, key=_rating_order)

    def __contains__(self, group: Group) -> bool:
        return group in self._by_age

    def seat(self, seeker: Group) -> dict[str, Placement] | None:
        """A table with this group at it, by ticket, if one can start now."""
        teams = self._choose(seeker)
        chosen = [group for team in teams for group in team]
        if _size(chosen) < self._table.most and not self._may_start_short(chosen):
            return None
        for group in chosen:
            del self._by_age[group]
            del self._by_rating[bisect_left(self._by_rating, _rating_order(group), key=_rating_order)]
        return self._placements(_balance(teams, self._table.team_size))

    def next_chance(self, seeker: Group) -> int | None:
        """In how many milliseconds time alone could give this group a table."""
        times = [self._fits_at(seeker, other) for other in self._near(seeker)]
        times += [seeker.since + self._mode.wait_ms, seeker.arrived + GATHER_MS]
        return min((at - self._now for at in times if at > self._now), default=None)

    def _near(self, seeker: Group) -> list[Group]:
        """Those who have waited longest come first."""
        reach = self._table.neighbours
        at = bisect_left(self._by_rating, seeker.rating, key=lambda group: group.rating)
        near = {*self._by_rating[max(0, at - reach) : at + reach + 1], *islice(self._by_age, OLDEST)}
        return sorted(near - {seeker}, key=lambda group: (group.since, group.tickets))

    def _fits_at(self, one: Group, other: Group) -> int:
        excess = abs(one.rating - other.rating) - WINDOW
        return min(one.since, other.since) + max(0, round(excess / WIDENING * 1000))

    def _choose(self, seeker: Group) -> Teams:
        """The fullest table that can be made. Among equals, the one with those who have waited longest."""
        fitting = [other for other in self._near(seeker) if self._fits_at(seeker, other) <= self._now]
        best: Teams = []
        start: Teams = [[seeker], *([] for _ in range(self._table.teams - 1))]
        for teams in islice(_packings(start, fitting, self._table.team_size), MAX_STEPS):
            if sum(map(_size, teams)) > sum(map(_size, best)):
                best = teams
            if sum(map(_size, best)) == self._table.most:
                break
        return best

    def _may_start_short(self, chosen: Sequence[Group]) -> bool:
        has_waited = any(
            self._now >= max(group.since + self._mode.wait_ms, group.arrived + GATHER_MS) for group in chosen
        )
        return has_waited and (self._mode.bots or _size(chosen) >= self._table.least)

    def _placements(self, teams: Teams) -> dict[str, Placement]:
        table, people = self._table, sum(map(_size, teams))
        numbers: Sequence[int | None] = range(table.teams) or [None]
        wanted = table.team_size if table.teams else table.least
        bots = tuple(n for n, team in zip(numbers, teams, strict=True) for _ in range(wanted - _size(team)))
        return {
            ticket: Placement(self._mode.name, people, number, bots)
            for number, team in zip(numbers, teams, strict=True)
            for group in team
            for ticket in group.tickets
        }


def _rating_order(group: Group) -> tuple[float, int, tuple[str, ...]]:
    return group.rating, group.since, group.tickets


def _size(groups: Iterable[Group]) -> int:
    return sum(len(group.tickets) for group in groups)


def _with(teams: Teams, group: Group, team_size: int) -> Iterator[Teams]:
    """Each different way to add a group, to the weakest team first."""
    seen = set()
    for number in sorted(range(len(teams)), key=lambda number: _strength(teams[number])):
        kind = _size(teams[number]), _strength(teams[number])
        if kind not in seen and kind[0] + len(group.tickets) <= team_size:
            seen.add(kind)
            yield [[*team, group] if n == number else team for n, team in enumerate(teams)]


def _packings(teams: Teams, groups: Sequence[Group], team_size: int) -> Iterator[Teams]:
    """The ways to add some of the groups, those that take the earlier groups first."""
    yield teams
    for position, group in enumerate(groups):
        for larger in _with(teams, group, team_size):
            yield from _packings(larger, groups[position + 1 :], team_size)


def _splits(teams: Teams, groups: Sequence[Group], team_size: int) -> Iterator[Teams]:
    """The ways to add all the groups."""
    if not groups:
        yield teams
    for larger in _with(teams, groups[0], team_size) if groups else ():
        yield from _splits(larger, groups[1:], team_size)


def _balance(teams: Teams, team_size: int) -> Teams:
    """The same groups, in teams whose numbers of people, and then whose total ratings, are closest."""

    def spread(split: Teams) -> list[float]:
        return [max(map(measure, split)) - min(map(measure, split)) for measure in (_size, _strength)]

    groups = sorted((g for team in teams for g in team), key=lambda g: (-len(g.tickets), -g.rating))
    return min([teams, *islice(_splits([[] for _ in teams], groups, team_size), MAX_STEPS)], key=spread)


def _strength(team: Iterable[Group]) -> float:
    return sum(group.rating * len(group.tickets) for group in team)
