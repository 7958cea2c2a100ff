"""What went wrong in a room. A transaction collects incidents, and they are logged once it is committed."""

from functools import lru_cache
from typing import Any, Literal

import structlog

from services.rooms import metrics, set_aside
from shared.messages import ArrayStruct, RoomId
from shared.metrics import RULE_ERRORS

Cause = Literal[
    "exception", "timeout", "crash", "quarantine", "unknown", "unknown_game", "unknown_timer", "webhook"
]

log = structlog.get_logger()


class Incident(ArrayStruct):
    cause: Cause
    rule: str = ""
    """The name of the event, the timer or the hook."""
    player: str = ""
    details: dict[str, Any] | None = None


def report_mismatch(room: RoomId, problems: tuple[str, ...]) -> None:
    metrics.STATE_MISMATCHES.labels(room.game).inc()
    set_aside.note(room, "state_mismatch", "; ".join(problems))
    _log_mismatch(room, problems)


@lru_cache(maxsize=10_000)
def _log_mismatch(room: RoomId, problems: tuple[str, ...]) -> None:
    """Once, although the room is tried again each second."""
    message = "left a room alone, since its state does not fit this worker's rules"
    log.error(message, cause="state_mismatch", game=room.game, room=str(room), problems=list(problems))


@lru_cache(maxsize=1000)
def _log_unsent(game: str) -> None:
    """Once for each game, since its rules may notify at every move."""
    log.warning("room.notify sends nothing, since SALAS_WEBHOOK_URL is not set", cause="webhook", game=game)


def report(room: RoomId, incident: Incident) -> None:
    game, cause = room.game, incident.cause
    known = {"rule": incident.rule, "socket": incident.player, **(incident.details or {})}
    entry = log.bind(cause=cause, game=game, room=str(room), **{k: v for k, v in known.items() if v})
    match cause:
        case "exception":
            entry.error("a rule raised")
            RULE_ERRORS.labels(game).inc()
        case "timeout" | "crash":
            entry.error("a rule ran past its budget" if cause == "timeout" else "a rule ended its process")
            RULE_ERRORS.labels(game).inc()
            metrics.RULE_FAILURES.labels(game, cause).inc()
        case "quarantine":
            entry.error("closed a room whose rules keep failing")
            metrics.QUARANTINED.labels(game).inc()
            set_aside.note(room, "quarantined", incident.rule)
        case "webhook":
            _log_unsent(game)
        case "unknown":
            entry.warning("left a room to a worker that knows its game, events and format")
            metrics.SKIPPED.labels("unknown").inc()
        case "unknown_game":
            entry.error("closed a room whose game no worker knows")
            metrics.ORPHANED.labels("game").inc()
        case "unknown_timer":
            entry.error("dropped a timer that no worker knows")
            metrics.ORPHANED.labels("timer").inc()
