"""Which rooms have lately cost too much for the main queue. No I/O.

A room's time is a debt, which it repays at its share of the worker's time. Past a small debt the room is
slow, and then owes the most that it can. So it stays slow until it has been calm for about a minute.
"""

from shared.messages import RoomId

SHARE = 0.1
SMALL_DEBT_SECONDS, MAX_DEBT_SECONDS = 1.5, 60
"""A debt is kept as the time that it takes to repay."""


class WorkBudget:
    def __init__(self) -> None:
        self.repaid_at: dict[RoomId, float] = {}

    def is_slow(self, room: RoomId, now: float) -> bool:
        return self.repaid_at.get(room, now) - now > SMALL_DEBT_SECONDS

    def charge(self, room: RoomId, seconds: float, now: float) -> bool:
        """Returns whether this has made the room slow."""
        debt = max(0, self.repaid_at.get(room, now) - now) + seconds / SHARE
        is_new = debt > SMALL_DEBT_SECONDS and not self.is_slow(room, now)
        self.repaid_at[room] = now + (MAX_DEBT_SECONDS if is_new else min(debt, MAX_DEBT_SECONDS))
        return is_new

    def forget(self, room: RoomId) -> None:
        self.repaid_at.pop(room, None)

    def forget_old(self, now: float) -> None:
        self.repaid_at = {room: at for room, at in self.repaid_at.items() if at > now}
