"""Which connection holds which seat, and what has been heard from each."""

from salas.engine.runner import RuleRunner
from shared.store.heartbeats import ClusterHealth
from shared.store.records import DedupEntry, Record, SeatBinding

MAX_MEMOS = 500
"""Past this the oldest are forgotten, so that a crowd at the door cannot bloat a room."""


class SeatBindings:
    def __init__(self, record: Record, runner: RuleRunner, away_ms: int, retention_ms: int) -> None:
        self._record = record
        self._runner = runner
        self._away_ms = away_ms
        self._retention_ms = retention_ms

    def of_connection(self, connection: str) -> SeatBinding | None:
        for link in self._record.links:
            if link.connection == connection:
                return link
        return None

    def of_player(self, player: str) -> SeatBinding | None:
        return next((link for link in self._record.links if link.player == player), None)

    def remember(self, connection: str, done: int, refusal: tuple[str, str] | None = None) -> None:
        dedup = self._record.dedup
        dedup.pop(connection, None)
        dedup[connection] = DedupEntry(done, self._runner.now + self._retention_ms, refusal)
        if len(dedup) > MAX_MEMOS:
            del dedup[next(iter(dedup))]

    def release(self, link: SeatBinding) -> None:
        """The link's connection no longer holds the seat."""
        if link.connection:
            self.remember(link.connection, link.done)
            link.connection = ""

    def away(self, link: SeatBinding) -> None:
        link.expires = link.expires or self._runner.now + self._away_ms
        self._runner.set_away(link.seat, True)

    def back(self, link: SeatBinding) -> None:
        if link.expires:
            link.expires = 0
            self._runner.set_away(link.seat, False)

    def end(self, link: SeatBinding) -> None:
        self.release(link)
        self._record.links.remove(link)
        self._runner.leave(link.seat)

    def sweep(self, outlook: ClusterHealth) -> None:
        """Follow gateways' deaths and returns, and end what has expired, unless an outage may be to blame."""
        record, now = self._record, self._runner.now
        steady = now >= outlook.steady_at
        for link in list(record.links):
            if link.connection and link.gateway in outlook.gateways:
                self.back(link)
            elif not steady:
                link.expires = link.expires and max(link.expires, outlook.steady_at)
            elif not link.expires:
                if not link.recovery and self._runner.seat(link.seat):
                    self._runner.dismiss(link.seat, "seat_lost")
                self.away(link)
            elif link.expires <= now:
                self.end(link)
        if steady and record.dedup:
            record.dedup = {connection: memo for connection, memo in record.dedup.items() if memo.until > now}
