"""Runs a game's `new_code` and `read_code` in one of Salas's own processes, under a limit."""

from contextlib import AbstractContextManager
from random import Random

import structlog

from salas.engine.definition import GameDefinition
from shared.logs import describe
from shared.metrics import RULE_ERRORS
from shared.settings import Settings
from shared.time_limit import OutOfTime, cpu_time_limit

CODE_SECONDS = 0.05
"""For drawing or reading a room's code."""

log = structlog.get_logger()


def code_time_limit(settings: Settings) -> AbstractContextManager[None]:
    return cpu_time_limit(CODE_SECONDS if settings.rule_seconds else 0)


def draw_code(game: GameDefinition, random: Random, settings: Settings) -> str:
    """Raises a Refusal."""
    try:
        with code_time_limit(settings):
            return str(game.new_code(random))
    except (Exception, OutOfTime) as fault:
        cause = "timeout" if isinstance(fault, OutOfTime) else "exception"
        log.error("a rule raised", cause=cause, game=game.name, rule="new_code", **describe(fault))
        RULE_ERRORS.labels(game.name).inc()
        raise game.refusal("rule_error") from None
