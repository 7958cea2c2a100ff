"""The time by a Redis server's clock, for a room that is run without asking it."""

import time


def local_ms() -> float:
    return time.perf_counter() * 1000


class ServerClock:
    """Tells what a command that is sent now would read, to within the quickest trip that has been seen."""

    def __init__(self) -> None:
        self._offset: float | None = None

    def observe(self, server_ms: int, sent_ms: float, received_ms: float) -> None:
        # The server read its clock between these two moments, and rounded down.
        least, most = server_ms - received_ms, server_ms + 1 - sent_ms
        if self._offset is None or not least <= self._offset <= most:
            self._offset = most

    def now(self) -> int:
        """0 until a reply has been observed."""
        return 0 if self._offset is None else int(local_ms() + self._offset)
