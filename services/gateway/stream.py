"""All that one client is sent: its room's events with every gap repaired, and the gateway's own words."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import structlog

from salas import Game, Refusal
from salas.engine.state import NOTHING, event_text, refusal_text
from salas.refusal import ENGLISH
from services.gateway import metrics, offsets
from services.gateway.cursor import LogCursor
from services.gateway.peer import Peer
from shared.messages import ClientEvent, Commit, FetchLog, LogPage, Position, RoomId
from shared.metrics import count_refusal

if TYPE_CHECKING:
    from services.gateway.registry import ConnectionRegistry

OFFSET_REFRESH_SECONDS = 10
"""A client that hears nothing is sent a newer offset this often, or the log would be trimmed past its own."""

log = structlog.get_logger()


class EventStream:
    def __init__(
        self, registry: "ConnectionRegistry", connection: str, peer: Peer, *, recovery: bool
    ) -> None:
        self.peer = peer
        self.cursor: LogCursor | None = None
        self.on_verified: Callable[[bool], None] | None = None
        """While resuming: called with whether the log holds all that the client missed."""
        self.mute = False
        """The client has gone, or has been hung up on."""
        self._registry = registry
        self._connection = connection
        self._attach: FetchLog | None = None
        self._heard = 0
        """The furthest commit heard of while a replay was on its way."""
        self._suffix = b"" if recovery else None
        """What follows every offset. None for a client that gets no offsets."""
        self._told_at = 0.0

    # The room's events

    def follow(self, cursor: LogCursor | None) -> None:
        self._stop_attaching()
        if self.cursor:
            metrics.PLAYERS.labels(self.cursor.room.game).dec()
        if cursor:
            metrics.PLAYERS.labels(cursor.room.game).inc()
        self.cursor, self._heard, self._told_at = cursor, 0, self._registry.now()

    def on_update(self, cursor: LogCursor, head: Position, commit: Commit | None) -> None:
        if self.mute:
            return
        if commit and not self.on_verified and cursor.follows(commit):
            self._deliver(cursor, commit)
        elif cursor.position != head:
            self._heard = max(self._heard, head.number)
            self.attach()
        if (
            cursor.untold
            and self._suffix is not None
            and self._registry.now() - self._told_at > OFFSET_REFRESH_SECONDS
        ):
            self.tell("salas:position")

    def attach(self) -> None:
        """Ask the room for whatever follows our position."""
        if (cursor := self.cursor) and not self._attach and not self.mute:
            self._attach = FetchLog(*cursor.room, self._connection, cursor.seat, cursor.position)
            self._registry.to_rooms.post((self._connection, FetchLog), self._attach)

    def on_replay(self, replay: LogPage) -> None:
        cursor, page = self.cursor, replay.commits
        if cursor is None or replay.attach != self._attach or self.mute:
            return
        self._stop_attaching()
        moved_on = cursor.position != replay.attach.position
        whole = page is not None and (moved_on or cursor.begins_with(page))
        if verified := self.on_verified:
            self.on_verified = None
            verified(whole)
        elif not whole:
            log.warning("the log does not continue from here", room=str(cursor.room), seat=cursor.seat)
            self.hang_up()
        elif page:
            metrics.GAP_REPAIRS.inc()
        if not whole:
            return
        for commit in page or ():
            if cursor is self.cursor and cursor.follows(commit):
                self._deliver(cursor, commit)
        heard, self._heard = self._heard, 0
        if cursor.position != replay.head or cursor.position.number < heard:
            self.attach()

    def hang_up(self) -> None:
        """Send nothing more, and close the transport. The client comes back whole, or as someone new."""
        self.mute = True
        self.peer.close()

    def _deliver(self, cursor: LogCursor, commit: Commit) -> None:
        if frames := cursor.advance(commit, self.peer, self._connection, self._suffix):
            self.peer.send(frames)
        if cursor.dismissal:
            self.follow(None)
            self.tell("salas:left", {"reason": cursor.dismissal})
            self._registry.dismissed(self._connection, cursor)

    def _stop_attaching(self) -> None:
        if self._attach:
            self._registry.to_rooms.settle((self._connection, FetchLog))
            self._attach = None

    # The gateway's own words

    def announce_entry(self, room: RoomId) -> None:
        """Until the entry is answered, every offset also names the room that the client may be seated in."""
        if self._suffix is not None:
            self._suffix = b"~" + offsets.name(room)
            self.tell("salas:entering")

    def entry_answered(self) -> None:
        self._suffix = self._suffix and b""

    def tell(self, event: str, payload: object = NOTHING) -> None:
        self._send(event_text(event, payload))

    def refuse_with(self, code: str, action: ClientEvent) -> None:
        """Make one of Salas's own refusals, in the words of the game that `action` is meant for."""
        game = self._registry.catalogue.entries.get(action.event) or (
            self.cursor.game if self.cursor else None
        )
        count_refusal(code)
        self.refuse(game.refusal(code) if game else Refusal(ENGLISH[code], code), action, game)

    def refuse(self, refusal: Refusal, action: ClientEvent, game: Game[Any] | None) -> None:
        error_event, has_callback = game._error_event if game else None, action.ack is not None
        text, is_ack = refusal_text(error_event, refusal.code, refusal.message, has_callback=has_callback)
        if is_ack and action.ack is not None:
            self.peer.send([self.peer.ack(action.ack, text)])
        else:
            self._send(text)

    def _send(self, text: bytes) -> None:
        if self.mute:
            return
        offset = None
        if self._suffix is not None:
            offset = (self.cursor.offset if self.cursor else offsets.NOWHERE) + self._suffix
            self._told_at = self._registry.now()
        if self.cursor:
            self.cursor.untold = False
        self.peer.send([self.peer.event(text, offset)])
