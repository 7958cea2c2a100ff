"""Notices that players' commands wait because rules take all the time, and tells their gateways."""

import structlog

from services.rooms import metrics
from services.rooms.scheduling.work_queue import Work
from shared.bus import ReplyBatch
from shared.messages import HandleEvents, Join, Overloaded

EPISODE_SECONDS = 3
"""An overload lasts this long after the last sign of it."""

log = structlog.get_logger()


class OverloadReporter:
    def __init__(self, replies: ReplyBatch) -> None:
        self._replies = replies
        self._until: dict[str, float] = {}
        self._to_tell: set[tuple[str, str]] = set()

    def is_active(self, now: float) -> bool:
        return any(now < until for until in self._until.values())

    def game_waited(self, game: str, work: Work, now: float) -> None:
        for gateway, command in work.commands:
            if isinstance(command, HandleEvents | Join):
                self._to_tell.add((gateway, game))
                if now >= self._until.get(game, 0):
                    log.warning("a game's rules need more time than there is", cause="overload", game=game)
                    metrics.OVERLOADS.labels(game).inc()
                self._until[game] = now + EPISODE_SECONDS

    def tell_gateways(self) -> None:
        while self._to_tell:
            gateway, game = self._to_tell.pop()
            self._replies.add(gateway, Overloaded(game))
