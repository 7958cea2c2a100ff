"""What a finished match does to its players' statistics and ratings. No I/O."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from openskill.models import BradleyTerryFull

from services.history.schema import (
    INITIAL_MU,
    INITIAL_SIGMA,
    MatchSummary,
    Outcome,
    Participant,
    PlayerStats,
    Profile,
)
from shared.store.records import Match


def _gamma(c: float, teams: int, _mu: float, sigma_squared: float, *_: object) -> float:
    """The model's own pace for shrinking sigma, shared out among a team's rivals."""
    return math.sqrt(sigma_squared) / c / (teams - 1)


_MODEL = BradleyTerryFull(mu=INITIAL_MU, sigma=INITIAL_SIGMA, gamma=_gamma)


def summarise(match: Match) -> MatchSummary:
    """All that history keeps of a match. The players' socket ids, flags, subjects and claims are left out."""
    result = match.result
    participants = [
        Participant(each.player.user, each.player.name, each.player.bot, each.rank, each.player.team)
        for each in result.standings
    ]
    return MatchSummary(
        *(match.id, match.game, result.started, match.ended, result.reason, result.is_rated),
        participants,
        private=result.private,
        mode=result.mode,
    )


def apply_result(match: MatchSummary, profiles: Mapping[str, Profile]) -> None:
    """Update the profiles of the match's users."""
    users = [participant.user for participant in match.participants]
    has_bots = any(participant.bot for participant in match.participants)
    for participant in match.participants:
        if not participant.user:
            continue
        profile = profiles[participant.user]
        if match.ended >= profile.ended:
            profile.name, profile.ended = participant.name or profile.name, match.ended
        stats = profile.stats.setdefault(match.board, PlayerStats())
        # A user who held two seats has neither won nor lost.
        if users.count(participant.user) == 1 and not match.abandoned:
            outcome = _outcome(participant, match.participants)
            for count in (outcome, f"{outcome}_with_bots") if has_bots else (outcome,):
                setattr(stats, count, getattr(stats, count) + 1)
    if match.rated and all(users) and not match.abandoned:
        _rate(match, {user: profiles[user].stats[match.board] for user in users})


def _outcome(participant: Participant, participants: Sequence[Participant]) -> Outcome:
    outcomes = {participant.against(other) for other in participants}
    return "lost" if "lost" in outcomes else "won" if "won" in outcomes else "drawn"


def _rate(match: MatchSummary, stats: Mapping[str, PlayerStats]) -> None:
    """Each team wins, draws or loses against each other, so a better place can only add to its gain.

    The model adds those results up. Their mean is taken instead, or one match of a hundred players would
    weigh as much as 99 matches of two.
    """
    by_team: defaultdict[int | str, list[Participant]] = defaultdict(list)
    for each in match.participants:
        by_team[each.user if each.team is None else each.team].append(each)
    if len(teams := list(by_team.values())) < 2:
        return
    before = [[_MODEL.rating(stats[each.user].mu, stats[each.user].sigma) for each in team] for team in teams]
    after = _MODEL.rate(before, ranks=[min(each.rank for each in team) for team in teams])
    for team, ratings in zip(teams, after, strict=True):
        for participant, rating in zip(team, ratings, strict=True):
            player = stats[participant.user]
            player.rated = True
            mu = player.mu + (rating.mu - player.mu) / (len(teams) - 1)
            # The model takes from a strong player for an expected win, or for sharing the first place.
            is_lower = PlayerStats(mu=mu, sigma=rating.sigma).rating < player.rating
            if not (is_lower and _outcome(participant, match.participants) == "won"):
                player.mu, player.sigma = mu, rating.sigma
