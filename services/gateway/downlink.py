"""All that one client is sent: its room's events with every gap repaired, and the gateway's own words."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import structlog

from salas import Game, Refusal
from salas.engine.table import NOTHING, event_text, refusal_text
from salas.refusal import ENGLISH
from services.gateway import metrics, offsets
from services.gateway.feed import Feed
from services.gateway.peer import Peer
from shared.messages import Action, Attach, Commit, Position, Replay, RoomId
from shared.metrics import count_refusal

if TYPE_CHECKING:
    from services.gateway.hub import Hub

OFFSET_REFRESH_SECONDS = 10
"""A client that hears nothing is sent a newer offset this often, or the log would be trimmed past its own."""

log = structlog.get_logger()


class Downlink:
    def __init__(self, hub: "Hub", connection: str, peer: Peer, *, recovery: bool) -> None:
        self.peer = peer
        self.feed: Feed | None = None
        self.on_verified: Callable[[bool], None] | None = None
        """While resuming: called with whether the log holds all that the client missed."""
        self.mute = False
        """The client has gone, or has been hung up on."""
        self._hub = hub
        self._connection = connection
        self._attach: Attach | None = None
        self._heard = 0
        """The furthest commit heard of while a replay was on its way."""
        self._suffix = b"" if recovery else None
        """What follows every offset. None for a client that gets no offsets."""
        self._told_at = 0.0

    # The room's events

    def follow(self, feed: Feed | None) -> None:
        self._stop_attaching()
        if self.feed:
            metrics.PLAYERS.labels(self.feed.room.game).dec()
        if feed:
            metrics.PLAYERS.labels(feed.room.game).inc()
        self.feed, self._heard, self._told_at = feed, 0, self._hub.now()

    def on_update(self, feed: Feed, head: Position, commit: Commit | None) -> None:
        if self.mute:
            return
        if commit and not self.on_verified and feed.follows(commit):
            self._deliver(feed, commit)
        elif feed.position != head:
            self._heard = max(self._heard, head.number)
            self.attach()
        if (
            feed.untold
            and self._suffix is not None
            and self._hub.now() - self._told_at > OFFSET_REFRESH_SECONDS
        ):
            self.tell("salas:position")

    def attach(self) -> None:
        """Ask the room for whatever follows our position."""
        if (feed := self.feed) and not self._attach and not self.mute:
            self._attach = Attach(*feed.room, self._connection, feed.seat, feed.position)
            self._hub.to_rooms.post((self._connection, Attach), self._attach)

    def on_replay(self, replay: Replay) -> None:
        feed, page = self.feed, replay.commits
        if feed is None or replay.attach != self._attach or self.mute:
            return
        self._stop_attaching()
        moved_on = feed.position != replay.attach.position
        whole = page is not None and (moved_on or feed.begins_with(page))
        if verified := self.on_verified:
            self.on_verified = None
            verified(whole)
        elif not whole:
            log.warning("the log does not continue from here", room=str(feed.room), seat=feed.seat)
            self.hang_up()
        elif page:
            metrics.GAP_REPAIRS.inc()
        if not whole:
            return
        for commit in page or ():
            if feed is self.feed and feed.follows(commit):
                self._deliver(feed, commit)
        heard, self._heard = self._heard, 0
        if feed.position != replay.head or feed.position.number < heard:
            self.attach()

    def hang_up(self) -> None:
        """Send nothing more, and close the transport. The client comes back whole, or as someone new."""
        self.mute = True
        self.peer.close()

    def _deliver(self, feed: Feed, commit: Commit) -> None:
        if frames := feed.advance(commit, self.peer, self._connection, self._suffix):
            self.peer.send(frames)
        if feed.dismissal:
            self.follow(None)
            self.tell("salas:left", {"reason": feed.dismissal})
            self._hub.dismissed(self._connection, feed)

    def _stop_attaching(self) -> None:
        if self._attach:
            self._hub.to_rooms.settle((self._connection, Attach))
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

    def refuse_with(self, code: str, action: Action) -> None:
        """Make one of Salas's own refusals, in the words of the game that `action` is meant for."""
        game = self._hub.catalogue.entries.get(action.event) or (self.feed.game if self.feed else None)
        count_refusal(code)
        self.refuse(game.refusal(code) if game else Refusal(ENGLISH[code], code), action, game)

    def refuse(self, refusal: Refusal, action: Action, game: Game[Any] | None) -> None:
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
            offset = (self.feed.offset if self.feed else offsets.NOWHERE) + self._suffix
            self._told_at = self._hub.now()
        if self.feed:
            self.feed.untold = False
        self.peer.send([self.peer.event(text, offset)])
