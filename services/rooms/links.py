"""Which connection holds which seat, and what has been heard from each."""

from salas.engine.referee import Referee
from shared.store.pulses import Outlook
from shared.store.records import Link, Memo, Record

MAX_MEMOS = 500
"""Past this the oldest are forgotten, so that a crowd at the door cannot bloat a room."""


class Links:
    def __init__(self, record: Record, referee: Referee, away_ms: int, retention_ms: int) -> None:
        self._record = record
        self._referee = referee
        self._away_ms = away_ms
        self._retention_ms = retention_ms

    def of_connection(self, connection: str) -> Link | None:
        for link in self._record.links:
            if link.connection == connection:
                return link
        return None

    def of_player(self, player: str) -> Link | None:
        return next((link for link in self._record.links if link.player == player), None)

    def remember(self, connection: str, done: int, refusal: tuple[str, str] | None = None) -> None:
        memos = self._record.memos
        memos.pop(connection, None)
        memos[connection] = Memo(done, self._referee.now + self._retention_ms, refusal)
        if len(memos) > MAX_MEMOS:
            del memos[next(iter(memos))]

    def release(self, link: Link) -> None:
        """The link's connection no longer holds the seat."""
        if link.connection:
            self.remember(link.connection, link.done)
            link.connection = ""

    def away(self, link: Link) -> None:
        link.expires = link.expires or self._referee.now + self._away_ms
        self._referee.set_away(link.seat, True)

    def back(self, link: Link) -> None:
        if link.expires:
            link.expires = 0
            self._referee.set_away(link.seat, False)

    def end(self, link: Link) -> None:
        self.release(link)
        self._record.links.remove(link)
        self._referee.leave(link.seat)

    def sweep(self, outlook: Outlook) -> None:
        """Follow gateways' deaths and returns, and end what has expired, unless an outage may be to blame."""
        record, now = self._record, self._referee.now
        steady = now >= outlook.steady_at
        for link in list(record.links):
            if link.connection and link.gateway in outlook.gateways:
                self.back(link)
            elif not steady:
                link.expires = link.expires and max(link.expires, outlook.steady_at)
            elif not link.expires:
                if not link.recovery and self._referee.seat(link.seat):
                    self._referee.dismiss(link.seat, "seat_lost")
                self.away(link)
            elif link.expires <= now:
                self.end(link)
        if steady and record.memos:
            record.memos = {connection: memo for connection, memo in record.memos.items() if memo.until > now}
