"""All that one client is sent: its room's events, with every gap repaired, and the gateway's own events."""

import asyncio
from functools import partial

from salas import Refusal
from salas.engine.definition import GameDefinition
from salas.engine.encoding import CODES_FLAG, EMPTY_ACK, NOTHING, event_text, refusal_texts
from salas.engine.routing import Namespace
from salas.refusal import ENGLISH
from services.gateway import metrics
from services.gateway.auth.authenticator import ClientInfo
from services.gateway.connection import offsets
from services.gateway.connection.context import Context
from services.gateway.connection.cursor import LogCursor
from services.gateway.connection.offsets import ResumePoint
from services.gateway.peer import Peer
from shared.messages import ClientEvent, Commit, FetchLog, LogPage, RoomId, Seated, Update
from shared.metrics import count_refusal
from shared.timing import GRACE_SECONDS, SILENT_MS

OFFSET_REFRESH_SECONDS = GRACE_SECONDS
"""A client that hears nothing is sent a newer offset this often, or the log would be trimmed past its own."""
RECEIPT_COMMITS = 8
RECEIPT_SECONDS = 3
"""A client with recovery is asked what it has received after so many commits, and no more often than this."""

NO_EVENT = ClientEvent("", b"", None)


class EventStream:
    __slots__ = (
        "_commits_sent",
        "_connection",
        "_context",
        "_fetching",
        "_first_page",
        "_furthest",
        "_namespace",
        "_offset_sent_at",
        "_receipt_asked_at",
        "_suffix",
        "_wants_changes",
        "_wants_codes",
        "cursor",
        "dismissed",
        "muted",
        "peer",
    )

    def __init__(
        self, context: Context, connection: str, peer: Peer, namespace: Namespace, client: ClientInfo
    ) -> None:
        self.peer = peer
        self.cursor: LogCursor | None = None
        self.dismissed: list[LogCursor] = []
        """Seats that their rooms have ended. Each waits to hear that its player knows."""
        self.muted = True
        """The connection sets this in every state but OPEN."""
        self._context = context
        self._connection = connection
        self._namespace = namespace
        self._wants_codes = CODES_FLAG in client.flags
        self._wants_changes = client.wants_changes
        self._fetching: FetchLog | None = None
        self._first_page: asyncio.Future[LogPage] | None = None
        self._furthest = 0
        """The highest commit number heard of, and not yet delivered."""
        self._suffix = b"" if client.recovery else None
        """What follows every offset. None for a client that gets no offsets."""
        self._offset_sent_at = 0.0
        self._receipt_asked_at = 0.0
        self._commits_sent = 0

    # The room's events

    def follow(self, cursor: LogCursor | None) -> None:
        self._stop_fetching()
        if self.cursor:
            metrics.PLAYERS.labels(self.cursor.room.game).dec()
        if cursor:
            metrics.PLAYERS.labels(cursor.room.game).inc()
        self.cursor, self._furthest, self._offset_sent_at = cursor, 0, self._context.now()

    def follow_seat(self, point: ResumePoint, seated: Seated) -> None:
        if not (self.cursor and self.cursor.is_for(point.room, seated.seat)):
            game = self._namespace.games[point.room.game]
            self.follow(LogCursor(game, point, seated, self._context.clock.read(), self._wants_changes))

    @property
    def is_behind(self) -> bool:
        """Whether the client has yet to be sent something that the room has said."""
        return self.muted or self._fetching is not None

    def on_update(self, cursor: LogCursor, update: Update, now: int) -> None:
        head, commit, cursor.due = update.head, update.commit, update.due
        cursor.delay.heard(update.at, now)
        if commit and not self.muted and cursor.follows(commit):
            self._deliver(cursor, commit, now)
        elif cursor.position != head:
            self._furthest = max(self._furthest, head.number)
            self.catch_up()
        if (
            cursor.offset_is_stale
            and not cursor.sealer
            and self._suffix is not None
            and self._context.now() - self._offset_sent_at > OFFSET_REFRESH_SECONDS
        ):
            self.send("salas:position")

    def catch_up(self) -> None:
        """Ask the room for whatever follows our position."""
        if self.cursor and not self._fetching and not self.muted:
            self._fetch(self.cursor)

    def catch_up_if_quiet(self) -> None:
        """Ask a room whose next update is overdue: one that Redis has lost sends none."""
        if (cursor := self.cursor) and cursor.delay.room_time(self._context.clock) > cursor.due + SILENT_MS:
            self.catch_up()

    def refresh_sealed_offset(self) -> None:
        """By the clock alone. Sent only when it has moved, it would tell that someone has acted."""
        if self.cursor and self.cursor.sealer:
            self.send("salas:position")

    def fetch_first_page(self, cursor: LogCursor) -> asyncio.Future[LogPage]:
        """For a resume, which must see the page before it tells the client that it has recovered."""
        self._first_page = asyncio.get_running_loop().create_future()
        self._fetch(cursor)
        return self._first_page

    def take_page(self, page: LogPage) -> bool:
        """Returns whether to replay the page now: it is the one asked for, and no resume waits for it."""
        if page.request != self._fetching:
            return False
        waiter, self._first_page = self._first_page, None
        self._stop_fetching()
        if waiter:
            waiter.set_result(page)
        return not waiter and not self.muted

    def replay(self, cursor: LogCursor, page: LogPage) -> None:
        """A view goes first, since an answer must follow one that shows it, and again after the events."""
        view = page.view if cursor.position.number <= page.head.number else None
        missed = (commit for commit in page.commits or () if commit.number > cursor.position.number)
        has_events = any(
            cursor.seat in event.to and (event.ack is None or event.ack[0] == self._connection)
            for commit in (missed if view else ())
            for event in commit.events
        )
        if view and has_events and (text := cursor.view.next_text(view)):
            self._send_text(text)
        for commit in page.commits or ():
            if cursor is self.cursor and cursor.follows(commit):
                self._deliver(cursor, commit, self._context.clock.read())
        if view and cursor is self.cursor:
            cursor.view_number = page.head.number
            if text := cursor.view.next_text(view, even_if_same=has_events):
                self._send_text(text)
        furthest, self._furthest = self._furthest, 0
        if cursor.position != page.head or cursor.position.number < furthest:
            self.catch_up()

    def report_lost_room(self) -> None:
        metrics.ROOM_LOSSES.labels("room").inc()
        self.refuse_with("room_lost")
        self.follow(None)
        self.send("salas:left", {"reason": "room_lost"})

    def report_rollback(self, cursor: LogCursor, page: LogPage) -> None:
        (metrics.RESETS if page.lost == "trimmed" else metrics.ROOM_LOSSES.labels("commits")).inc()
        cursor.rewind(page.head)
        self._furthest = 0
        self.send("salas:rollback")

    def _deliver(self, cursor: LogCursor, commit: Commit, now: int) -> None:
        cursor.delay.delivered(commit.at, now)
        frames = cursor.advance(commit, self.peer, self._connection, self._suffix)
        if self._suffix is None:
            cursor.delivered = commit.number  # This client cannot come back for anything.
        self._commits_sent += bool(frames)
        # A ping must not depend on commits that the client was not sent.
        behind = self._commits_sent if cursor.sealer else commit.number - cursor.delivered
        if behind >= RECEIPT_COMMITS and self._may_ask_for_receipt(cursor):
            # So that the room can trim its log. What is written to a socket does not always arrive.
            self._receipt_asked_at, self._commits_sent = self._context.now(), 0
            self.peer.send_with_receipt(frames, partial(cursor.note_delivered, commit.number))
        elif frames:
            self.peer.send(frames)
        if cursor.dismissal:
            self.follow(None)
            self.send("salas:left", {"reason": cursor.dismissal})
            self.dismissed.append(cursor)

    def _may_ask_for_receipt(self, cursor: LogCursor) -> bool:
        """Only with the frame that carries the client's new offset."""
        return not cursor.offset_is_stale and self._context.now() - self._receipt_asked_at >= RECEIPT_SECONDS

    def _fetch(self, cursor: LogCursor) -> None:
        is_first = self._first_page is not None
        self._fetching = FetchLog(*cursor.room, self._connection, cursor.seat, cursor.position, is_first)
        self._context.bus.to_rooms.post((self._connection, FetchLog), self._fetching)

    def _stop_fetching(self) -> None:
        if self._fetching:
            self._context.bus.to_rooms.cancel((self._connection, FetchLog))
            self._fetching = self._first_page = None

    # The gateway's own events

    def announce_join(self, room: RoomId) -> None:
        """Until the join is answered, every offset also names the room that the client may be seated in."""
        if self._suffix is not None:
            self._suffix = b"~" + offsets.name(room)
            self.send("salas:entering")

    def join_answered(self) -> None:
        if self._suffix is not None:
            self._suffix = b""

    def send(self, event: str, payload: object = NOTHING) -> None:
        self._send_text(event_text(event, payload))

    def refuse_with(self, code: str, event: ClientEvent = NO_EVENT) -> None:
        """Make one of Salas's own refusals, in the words of the game that `event` is meant for."""
        game = self._namespace.entries.get(event.name) or (self.cursor.game if self.cursor else None)
        count_refusal(code)
        self.refuse(game.refusal(code) if game else Refusal(ENGLISH[code], code), event, game)

    def refuse(self, refusal: Refusal, event: ClientEvent, game: GameDefinition | None) -> None:
        error_event = game.error_event if game else None
        text, answer = refusal_texts(
            refusal, error_event, has_callback=event.ack is not None, wants_codes=self._wants_codes
        )
        if text:
            self._send_text(text)
        if answer:
            self.acknowledge(event, answer)

    def acknowledge(self, event: ClientEvent, text: bytes = EMPTY_ACK) -> None:
        """Every callback is answered, or a client with `retries` would send its event again."""
        if event.ack is not None and not self.muted:
            self.peer.send([self.peer.ack(event.ack, text)])

    def _send_text(self, text: bytes) -> None:
        if self.muted:
            return
        offset = None
        if self._suffix is not None:
            offset = (self.cursor.offset if self.cursor else offsets.NOWHERE) + self._suffix
            self._offset_sent_at = self._context.now()
        if self.cursor:
            self.cursor.offset_is_stale = False
        self.peer.send([self.peer.event(text, offset)])
