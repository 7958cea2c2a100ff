"""One client's connection, and its commands on their way to its room.

    CONNECTING  The client waits for its CONNECT reply, while its seat is resumed.
    OPEN        Events flow both ways.
    CLOSING     The gateway has given up on the client, ignores its events, and waits for its transport.
    LEAVING     The client has gone. Its last events, and then a Leave, are still on their way to its room.
    CLOSED      Nothing is left to do.

Invariants:
- The client is sent events only while OPEN.
- Commands are numbered in the order they arrived, and one is in flight at a time.
- An operation, such as joining a room, runs alone. Later events wait for its end.
"""

import asyncio
from collections.abc import Callable, Coroutine
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

import structlog

from salas import Player
from salas.engine import views
from salas.engine.identity import public_id
from salas.engine.routing import Namespace, QuickMatch
from services.gateway import metrics
from services.gateway.auth.authenticator import ClientInfo
from services.gateway.connection.context import Context
from services.gateway.connection.cursor import LogCursor
from services.gateway.connection.input_queue import InputQueue
from services.gateway.connection.offsets import ResumePoint
from services.gateway.connection.stream import EventStream
from services.gateway.peer import Peer
from shared.bus import RESEND_SECONDS
from shared.messages import (
    Answer,
    ClientEvent,
    HandleEvents,
    Leave,
    LogPage,
    NumberedCommand,
    Refused,
    Seated,
    Unseated,
    Update,
)
from shared.states import check_transition

LINGER_SECONDS = 60
"""The longest that a connection stays LEAVING."""
VIEW_REQUEST = ClientEvent(views.EVENT, b"null", None)

log = structlog.get_logger()


class ConnectionState(Enum):
    CONNECTING = auto()
    OPEN = auto()
    CLOSING = auto()
    LEAVING = auto()
    CLOSED = auto()


CONNECTING, OPEN, CLOSING, LEAVING, CLOSED = ConnectionState

TRANSITIONS: dict[ConnectionState, set[ConnectionState]] = {
    CONNECTING: {OPEN, CLOSING, CLOSED},
    OPEN: {CLOSING, LEAVING},
    CLOSING: {LEAVING, CLOSED},
    LEAVING: {CLOSED},
    CLOSED: set(),
}

Operation = Callable[["Connection"], Coroutine[Any, Any, None]]


class Search(NamedTuple):
    wanted: QuickMatch
    since: float


class Handlers(NamedTuple):
    """What a connection needs of the layers above it."""

    operation_for: Callable[["Connection", ClientEvent], Operation | None]
    after_dismissal: Callable[["Connection", LogCursor], Coroutine[Any, Any, None]]
    on_closed: Callable[["Connection"], None]


class Connection:
    def __init__(
        self, context: Context, handlers: Handlers, peer: Peer, client: ClientInfo, namespace: Namespace
    ) -> None:
        self.id = context.random.randbytes(8).hex()
        self.context = context
        self.client = client
        self.namespace = namespace
        self.state = CONNECTING
        self.player = Player("")
        """Has no id until the connection is accepted."""
        self.stream = EventStream(context, self.id, peer, namespace, client)
        self.quick_match: asyncio.Task[None] | None = None
        """The wait for a table."""
        self.search: Search | None = None
        """The last quick match that the client asked for."""
        self._handlers = handlers
        self._input = InputQueue(context.settings, context.limits.events, self.stream)
        self._dropped = self._drained = False
        self._linger: asyncio.TimerHandle | None = None

        self._last_number = 0
        self._in_flight: NumberedCommand | None = None
        self._sent_at = 0.0
        self._request: tuple[asyncio.Future[Answer], ResumePoint | None] | None = None
        """Set if an operation waits for the answer to the command in flight."""
        self._operation: asyncio.Task[None] | None = None
        self._scheduled: list[Operation] = []
        metrics.CONNECTIONS.inc()

    @property
    def cursor(self) -> LogCursor | None:
        """The client's room and seat, if it has one."""
        return self.stream.cursor

    @property
    def busy(self) -> bool:
        return bool(self._in_flight or self._operation)

    @property
    def closed(self) -> bool:
        """Whether the client has gone."""
        return self.state in (LEAVING, CLOSED)

    # Changes of state

    def accept(self, pid: str) -> None:
        """Send the CONNECT reply. The `pid` is a secret, and the socket id is its hash."""
        client = self.client
        self._become(OPEN)
        subject = client.subject if client.user and client.subject else ""
        player_id = public_id("pid", pid)
        self.player = Player(
            player_id, client.name, client.flags, client.user, subject=subject, claims=client.claims
        )
        self.stream.peer.accept(self.player.id, pid if client.recovery else None)

    def disconnect(self, *, discard_input: bool = False) -> None:
        """Close the transport. The client connects again, and recovers or starts afresh."""
        if discard_input:
            self._input.clear()
        if self.state in (CONNECTING, OPEN):
            self._become(CLOSING)
            self.stream.peer.close()

    def let_go(self) -> None:
        """For a drain: close the transport, but stay OPEN, so that what the client has sent still counts."""
        self._drained = True
        self.stream.peer.close()

    def close(self, *, dropped: bool) -> None:
        """The transport has ended: on the client's wish, or `dropped`."""
        if self.closed:
            return
        metrics.CONNECTIONS.dec()
        if not self.player.id:
            # A resume that nobody waits for must not take the seat from the client's next attempt.
            self.abandon()
            return
        self._become(LEAVING)
        self._dropped = dropped
        self._linger = asyncio.get_running_loop().call_later(LINGER_SECONDS, self.abandon)
        self.cancel_quick_match()
        if not self._operation and self.context.bus.to_rooms.withdraw(self.id, even_if_sent=True):
            # Its game is overloaded, and the time is better spent on players who are still here.
            self._in_flight = None
            self._input.clear()
        self._advance()

    def abandon(self) -> None:
        """Stop all work. If a room still has a seat for us, it will send an update, and get a Leave."""
        self._become(CLOSED)
        for pending in (self._operation, self._linger):
            if pending:
                pending.cancel()
        self._operation = self._linger = self._in_flight = self._request = None
        self.context.bus.to_rooms.cancel(self.id)
        self.stream.follow(None)
        self._handlers.on_closed(self)

    def _become(self, state: ConnectionState) -> None:
        self.state = check_transition(TRANSITIONS, self.state, state)
        self.stream.muted = state is not OPEN

    # From the client

    def receive(self, event: ClientEvent, size: int) -> None:
        if self.state is OPEN:
            self._input.add(event, size, self.context.now())
            if self._in_flight:
                self.context.bus.to_rooms.note_input(self.id)
            self._advance()

    def reject(self, code: str, event: ClientEvent) -> None:
        """Refuse a packet that the transport could not read."""
        self._input.reject(code, event, self.context.now())

    # From the room

    def on_answer(self, answer: Answer) -> None:
        if self._in_flight is None or self._in_flight.number != answer.number:
            return
        self.context.bus.to_rooms.cancel(self.id)
        command, self._in_flight = self._in_flight, None
        if self._request is None:
            metrics.LATENCY.observe(self.context.now() - self._sent_at)
            if isinstance(answer, Refused) and isinstance(command, HandleEvents):
                self.stream.refuse_with(answer.code)
                for event in command.events:
                    self.stream.acknowledge(event)
            self._advance()
            return
        (future, point), self._request = self._request, None
        self.stream.join_answered()
        # Now, and not in the operation: the room's first update follows in this same message.
        if (
            isinstance(answer, Seated)
            and point
            and not (self.cursor and self.cursor.is_for(point.room, answer.seat))
        ):
            game = self.namespace.games[point.room.game]
            self.stream.follow(LogCursor(game, point, answer))
        future.set_result(answer)

    def on_update(self, cursor: LogCursor, update: Update) -> None:
        if self._in_flight:
            self.context.bus.to_rooms.stalls.progressed(self.id, self.context.now())
        self.stream.on_update(cursor, update.head, update.commit)
        if cursor.dismissal:
            self._on_dismissed(cursor)

    def on_log_page(self, page: LogPage) -> None:
        if not self.stream.take_page(page) or (cursor := self.cursor) is None:
            return
        if cursor.is_continued_by(page):
            if page.commits:
                metrics.GAP_REPAIRS.inc()
            self.replay(cursor, page)
        elif page.lost == "room":
            self.stream.report_lost_room()
        elif page.lost == "commits":
            self.roll_back(cursor, page)
        else:
            log.warning("the log does not continue from here", room=str(cursor.room), seat=cursor.seat)
            self.disconnect()

    def on_unseated(self, notice: Unseated) -> None:
        cursor = self.cursor
        if cursor and cursor.room == (notice.game, notice.code) and cursor.seated_by <= notice.number:
            if notice.displaced:
                self.stream.send("salas:displaced")
            # The room did not take our last events, so none that follow them may take effect either.
            self._input.clear()
            if notice.gone:
                self.stream.report_lost_room()
            else:
                self.disconnect()

    def _on_dismissed(self, cursor: LogCursor) -> None:
        self.schedule(lambda connection: self._handlers.after_dismissal(connection, cursor))

    # For operations

    def schedule(self, operation: Operation) -> None:
        """Run an operation of the gateway's own, ahead of the client's waiting events."""
        self._scheduled.append(operation)
        self._advance()

    def next_number(self) -> int:
        self._last_number += 1
        return self._last_number

    def request(self, command: NumberedCommand, point: ResumePoint | None = None) -> asyncio.Future[Answer]:
        """Send a command until it is answered. If it seats us, the stream starts at `point`."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._request = answer, point
        self._post(command)
        return answer

    def replay(self, cursor: LogCursor, page: LogPage) -> None:
        self.stream.replay(cursor, page)
        if cursor.dismissal:
            self._on_dismissed(cursor)

    def roll_back(self, cursor: LogCursor, page: LogPage) -> None:
        """The client has seen commits that Redis has lost. It goes on from a view of what survived."""

        async def request_view(_: Connection) -> None:
            await self.request(HandleEvents(*cursor.room, self.id, self.next_number(), [VIEW_REQUEST]))

        self.stream.report_rollback(cursor, page.head)
        self.schedule(request_view)

    async def leave(self, cursor: LogCursor | None, *, for_good: bool = False) -> None:
        if cursor:
            await self._send_leave(cursor, dropped=False, for_good=for_good)

    def cancel_quick_match(self) -> None:
        if self.quick_match:
            self.quick_match.cancel()
            self.quick_match = None

    # One thing at a time

    def _advance(self) -> None:
        """Start the next command or operation, unless one is under way."""
        waiting = self._input.waiting
        while not self._in_flight and not self._operation and self.state is not CLOSED:
            cursor = self.stream.cursor
            if self._scheduled:
                self._start(self._scheduled.pop(0))
            elif waiting and cursor and cursor.accepts(waiting[0].name):
                events = self._input.take(cursor.accepts)
                self._last_number += len(events)
                seen, delivered = cursor.position.number, cursor.delivered
                self._post(HandleEvents(*cursor.room, self.id, self._last_number, events, seen, delivered))
            elif waiting:
                self._route(self._input.take()[0])
            elif self.state is not LEAVING:
                return
            elif cursor:
                self._start(partial(Connection._leave_on_close, cursor=cursor))
            else:
                self.abandon()

    def _route(self, event: ClientEvent) -> None:
        operation = self._handlers.operation_for(self, event)
        if operation and self.state is LEAVING:
            # The client could not be told where it went, so it would never find that seat again.
            self._input.clear()
        elif operation:
            self._start(operation)
        else:
            self.stream.acknowledge(event)

    def _start(self, operation: Operation) -> None:
        async def run() -> None:
            try:
                await operation(self)
            except Exception:
                log.exception("an operation failed", socket=self.player.id)
                self.stream.refuse_with("rule_error")
            self._operation = None
            self._advance()

        self._operation = asyncio.create_task(run())

    def _post(self, command: NumberedCommand) -> None:
        self._in_flight, self._sent_at = command, self.context.now()
        self.context.bus.to_rooms.post(self.id, command, self._input.last_arrival)

    async def _leave_on_close(self, cursor: LogCursor) -> None:
        """A Leave that goes unanswered gives up its slot, and is still resent."""
        async with self.context.leave_slots:
            answer = self._send_leave(cursor, dropped=self._dropped)
            await asyncio.wait([answer], timeout=RESEND_SECONDS)
        await answer

    def _send_leave(
        self, cursor: LogCursor, *, dropped: bool, for_good: bool = False
    ) -> asyncio.Future[Answer]:
        if cursor is self.cursor:
            self.stream.follow(None)
        number = self.next_number()
        return self.request(
            Leave(*cursor.room, self.id, number, cursor.seat, dropped, for_good, self._drained)
        )
