"""How a gateway shares out what it has a fixed amount of: its connections, and its memory for buffers.

Nobody may hold more than a share of what is still free. So the shares shrink as the gateway fills, whoever
holds the most reaches theirs first, and some is always left for the next. A connection's share is the
smallest, and an address's the largest, since a whole school may be behind one.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from shared.metrics import count_refusal

CONNECTION_SHARE, USER_SHARE, ADDRESS_SHARE = 1 / 16, 1 / 2, 8
FEW_CONNECTIONS = 16
"""A user may always have this many."""


class Slots:
    """An address holds one for each transport, and a user one for each connection."""

    def __init__(self, *, is_shared_out: bool) -> None:
        self._is_shared_out = is_shared_out
        self._addresses, self._users = Counter[str](), Counter[str]()

    def allows_address(self, address: str, free: int) -> bool:
        return not self._is_shared_out or self._addresses[address] < ADDRESS_SHARE * free

    def allows_user(self, user: str, free: int) -> bool:
        return not self._is_shared_out or self._users[user] < max(FEW_CONNECTIONS, USER_SHARE * free)

    def count_transport(self, address: str, change: int) -> None:
        _add(self._addresses, address, change)

    def count_connection(self, user: str, change: int) -> None:
        if user:
            _add(self._users, user, change)


class Holding(NamedTuple):
    size: int
    address: str | None
    user: str
    drop: Callable[[], None]
    """Frees it, by ending its connection."""


class Buffers:
    """Bytes that have come from a client and wait, or that wait for it.

    They leave in too many ways to follow. So they are counted afresh whenever so many have come that the
    budget could be short, which costs nothing on a gateway that has little traffic.
    """

    def __init__(self, capacity: int, for_one: int) -> None:
        self.capacity = capacity
        self.for_one = for_one
        """The most for one connection in each direction, however much is free."""
        self.sources: list[Callable[[], Iterable[Holding]]] = []
        self._until_count = capacity // 2

    def note(self, size: int) -> None:
        self._until_count -= size
        if self._until_count < 0:
            free, excess = self._share_out()
            self._until_count = max(free // 2, self.capacity // 16)
            for holding in excess:
                count_refusal("fair_share")
                holding.drop()

    def _share_out(self) -> tuple[int, list[Holding]]:
        """Those who ask for least are served first. Returns what is then free, and what is past a share."""
        holdings = [each for source in self.sources for each in source()]
        of_address, of_user = Counter[str | None](), Counter[str]()
        for size, address, user, _ in holdings:
            of_address[address] += size
            of_user[user] += size
        holdings.sort(key=lambda h: (of_address[h.address], of_user[h.user] if h.user else h.size, h.size))
        free, addresses, users, dropped = self.capacity, Counter[str | None](), Counter[str](), []
        for each in holdings:
            size, address, user, _ = each
            if (
                size > CONNECTION_SHARE * free
                or (user and users[user] > USER_SHARE * free)
                or addresses[address] > ADDRESS_SHARE * free
            ):
                dropped.append(each)
            else:
                free -= size
                addresses[address] += size
                users[user] += size
        return free, dropped


def _add(counts: Counter[str], key: str, change: int) -> None:
    counts[key] += change
    if not counts[key]:
        del counts[key]
