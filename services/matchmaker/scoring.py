"""What a finished match does to its players' statistics and ratings. No I/O."""

from collections.abc import Mapping, Sequence

from openskill.models import PlackettLuce

from shared.store.annals import FIRST_MU, FIRST_SIGMA, FORMAT, Career, Profile, Side, Summary
from shared.store.records import Match

_MODEL = PlackettLuce(mu=FIRST_MU, sigma=FIRST_SIGMA)


def summarise(match: Match) -> Summary:
    """All that history keeps of a match. The players' socket ids and flags stop here."""
    result = match.result
    sides = [Side(s.player.user, s.player.name, s.player.bot, s.rank) for s in result.standings]
    users = {side.user for side in sides if side.user}
    rated = result.rated and len(users) == len(sides) > 1
    return Summary(FORMAT, match.id, match.game, result.started, match.ended, result.reason, rated, sides)


def score(match: Summary, profiles: Mapping[str, Profile]) -> None:
    """Update the profiles of the match's users."""
    users = [side.user for side in match.sides]
    careers = []
    for side in match.sides:
        if not side.user:
            continue
        profile = profiles[side.user]
        if match.ended >= profile.ended:
            profile.name, profile.ended = side.name or profile.name, match.ended
        careers.append(profile.careers.setdefault(match.game, Career()))
        # Whoever sat on two sides has neither won nor lost.
        if users.count(side.user) == 1:
            _count(careers[-1], side, match.sides)
    if match.rated:
        _rate(careers, [side.rank for side in match.sides])


def _count(career: Career, side: Side, sides: Sequence[Side]) -> None:
    if any(other.rank < side.rank for other in sides):
        career.lost += 1
    elif all(other.rank == side.rank for other in sides):
        career.drawn += 1
    else:
        career.won += 1


def _rate(careers: Sequence[Career], ranks: list[float]) -> None:
    teams = [[_MODEL.rating(career.mu, career.sigma)] for career in careers]
    for career, (rating,) in zip(careers, _MODEL.rate(teams, ranks=ranks), strict=True):
        career.rated, career.mu, career.sigma = True, rating.mu, rating.sigma
