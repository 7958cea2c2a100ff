"""A worker's memory of which rooms, and which rules, have lately cost too much for the main queue."""

from collections import Counter

from shared.messages import RoomId

SHARE = 0.1
"""A room may take this much of a worker's time, and at once up to BURST_SECONDS."""
BURST_SECONDS = 0.15
SLOW_SECONDS = 60
"""How long a room, or a rule, stays marked after it last gave cause."""
ROOMS_TO_SUSPECT_A_RULE = 2


class WorkBudget:
    def __init__(self) -> None:
        self.slow_until: dict[RoomId, float] = {}
        self.suspects: dict[str, list[str]] = {}
        """By game, the rules that the main queue has given up on in several rooms."""
        self._repaid_at: dict[RoomId, float] = {}
        """A token bucket for each room, kept as the time at which it will be full again."""
        self._failed_at: dict[tuple[RoomId, str], float] = {}

    def charge(self, room: RoomId, seconds: float, now: float) -> bool:
        """Returns whether the room is over its budget."""
        repaid_at = max(now, self._repaid_at.get(room, 0)) + seconds / SHARE
        self._repaid_at[room] = min(repaid_at, now + BURST_SECONDS / SHARE)
        return repaid_at > self._repaid_at[room]

    def mark_slow(self, room: RoomId, now: float) -> bool:
        """Returns whether that is new."""
        is_new = room not in self.slow_until
        self.slow_until[room] = now + SLOW_SECONDS
        return is_new

    def note_failure(self, room: RoomId, rule: str, now: float) -> None:
        self._failed_at[room, rule] = now
        self._find_suspects()

    def forget(self, room: RoomId) -> None:
        self.slow_until.pop(room, None)
        self._repaid_at.pop(room, None)
        self._failed_at = {key: at for key, at in self._failed_at.items() if key[0] != room}
        self._find_suspects()

    def forget_old(self, now: float) -> None:
        self.slow_until = {room: until for room, until in self.slow_until.items() if until > now}
        self._repaid_at = {room: at for room, at in self._repaid_at.items() if at > now}
        self._failed_at = {key: at for key, at in self._failed_at.items() if now - at < SLOW_SECONDS}
        self._find_suspects()

    def _find_suspects(self) -> None:
        counts = Counter((room.game, rule) for room, rule in self._failed_at)
        self.suspects = {}
        for (game, rule), rooms in counts.items():
            if rooms >= ROOMS_TO_SUSPECT_A_RULE:
                self.suspects.setdefault(game, []).append(rule)
