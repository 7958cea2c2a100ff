"""A room's deadlines: the timers that can cost someone a turn, chess clocks among them."""

from salas.engine import bots, views
from salas.engine.definition import GameDefinition
from salas.engine.runner import RuleRunner

GRACE_MS = 10_000
"""The time to reconnect, for a player whom Salas has lost."""


def is_deadline(game: GameDefinition, timer: str) -> bool:
    """The other timers only pace a game."""
    rule = game.timers.get(timer.partition("/")[0])
    return not (rule.pacing if rule else timer in (bots.TIMER, views.CROWD_TIMER))


def put_off(runner: RuleRunner, milliseconds: int, not_before: int = 0) -> None:
    timers = runner.room.timers
    for timer, due in timers.items():
        if is_deadline(runner.game, timer):
            timers[timer] = max(due + milliseconds, not_before)
            runner.changed = True
