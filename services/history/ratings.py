"""What a finished match does to its players' statistics and ratings. No I/O."""

from collections.abc import Mapping, Sequence

from openskill.models import PlackettLuce

from services.history.schema import (
    FORMAT,
    INITIAL_MU,
    INITIAL_SIGMA,
    MatchSummary,
    Participant,
    PlayerStats,
    Profile,
)
from shared.store.records import Match

_MODEL = PlackettLuce(mu=INITIAL_MU, sigma=INITIAL_SIGMA)


def summarise(match: Match) -> MatchSummary:
    """All that history keeps of a match. The players' socket ids and flags are left out."""
    result = match.result
    participants = [Participant(s.player.user, s.player.name, s.player.bot, s.rank) for s in result.standings]
    users = {participant.user for participant in participants if participant.user}
    rated = result.rated and len(users) == len(participants) > 1
    return MatchSummary(
        FORMAT, match.id, match.game, result.started, match.ended, result.reason, rated, participants
    )


def apply_result(match: MatchSummary, profiles: Mapping[str, Profile]) -> None:
    """Update the profiles of the match's users."""
    users = [participant.user for participant in match.participants]
    stats = []
    for participant in match.participants:
        if not participant.user:
            continue
        profile = profiles[participant.user]
        if match.ended >= profile.ended:
            profile.name, profile.ended = participant.name or profile.name, match.ended
        stats.append(profile.stats.setdefault(match.game, PlayerStats()))
        # A user who held two seats has neither won nor lost.
        if users.count(participant.user) == 1:
            _count(stats[-1], participant, match.participants)
    if match.rated:
        _rate(stats, [participant.rank for participant in match.participants])


def _count(stats: PlayerStats, participant: Participant, participants: Sequence[Participant]) -> None:
    if any(other.rank < participant.rank for other in participants):
        stats.lost += 1
    elif all(other.rank == participant.rank for other in participants):
        stats.drawn += 1
    else:
        stats.won += 1


def _rate(stats: Sequence[PlayerStats], ranks: list[float]) -> None:
    teams = [[_MODEL.rating(player.mu, player.sigma)] for player in stats]
    for player, (rating,) in zip(stats, _MODEL.rate(teams, ranks=ranks), strict=True):
        player.rated, player.mu, player.sigma = True, rating.mu, rating.sigma
