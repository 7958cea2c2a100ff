"""A traced command's spans in a worker. They are made afterwards, since rules may run in another process."""

import time
from collections.abc import Iterator

from services.rooms.scheduling.work_queue import Slice, Work
from services.rooms.transaction.commit import PendingCommit
from shared import tracing
from shared.messages import Envelope


def of_bus(rooms: Slice, envelopes: list[Envelope]) -> None:
    """Each begins when its gateway sent the first of these envelopes."""
    sent = {each.gateway: each.sent for each in reversed(envelopes)}
    for room, work in rooms.items():
        for gateway, parent in _traced(work):
            tracing.start("bus", parent, sent[gateway], game=room.game).end()


def of_try(work: Work, commit: PendingCommit, times: tuple[float, float, float], *, has_won: bool) -> None:
    """The times are when it was queued, when it was taken, and when its commit began."""
    queued, taken, decided = times
    for _, parent in _traced(work):
        tracing.start("queue", parent, queued).end(taken)
        if timing := commit.report and commit.report.timing:
            began = timing.ended - commit.seconds
            tracing.start("load", parent, taken).end(max(began, taken))
            tracing.start("rule", parent, began, rule=timing.rule, room=str(commit.room)).end(timing.ended)
        tracing.start("commit", parent, decided).end(time.time(), "committed" if has_won else "conflict")


def _traced(work: Work) -> Iterator[tuple[str, str]]:
    return ((gateway, parent) for gateway, each in work.commands if (parent := getattr(each, "trace", "")))
