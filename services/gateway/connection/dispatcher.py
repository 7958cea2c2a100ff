"""Drives one connection: takes what its client and its room say, and starts one thing at a time.

A client's events are forwarded in the order in which they came. An operation, such as joining a room, runs
alone, and later events wait for its end.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import islice

import structlog

from salas.refusal import ENGLISH, Refusal
from services.gateway import metrics
from services.gateway.budget import Holding
from services.gateway.connection import router
from services.gateway.connection.connection import CLOSED, LEAVING, OPEN, Connection, Operation
from services.gateway.connection.cursor import LogCursor
from services.gateway.connection.stream import NO_EVENT
from shared.messages import CONFIRM, Answer, ClientEvent, HandleEvents, LogPage, Unseated, Update
from shared.timing import STALE_SECONDS

EVENT_BYTES = 200
"""What Python adds to an event that waits."""
OTHERS_BEFORE_CONFIRM = 3
"""An event that is not for the room costs a round trip of its own, so a burst could hold up its deadlines."""

log = structlog.get_logger()


class Dispatcher:
    __slots__ = ("_dropped", "_giving_up", "_on_closed", "_operation", "_scheduled", "connection", "stream")

    def __init__(self, connection: Connection, on_closed: Callable[[str], object]) -> None:
        self.connection = connection
        self.stream = connection.stream
        connection.schedule = self._schedule
        self._on_closed = on_closed
        self._dropped = False
        self._giving_up: asyncio.TimerHandle | None = None
        self._operation: asyncio.Task[None] | None = None
        self._scheduled: list[Operation] = []
        metrics.CONNECTIONS.inc()

    @property
    def busy(self) -> bool:
        return bool(self.connection.commands.in_flight or self._operation)

    # From the client

    def receive(self, event: ClientEvent, size: int) -> None:
        connection = self.connection
        if connection.state is not OPEN:
            return
        queue, context, cursor = connection.input, connection.context, self.stream.cursor
        if not queue.admits(event, size, context.now()):
            return
        if connection.commands.in_flight or self._operation:
            context.bus.to_rooms.note_input(connection.id)
            context.buffers.note(EVENT_BYTES)
            # Only the first, or a client could earn time by keeping itself waiting.
            if cursor and not queue.waiting:
                queue.held_since = cursor.delay.room_time(context.clock)
        elif cursor and not cursor.to_confirm and cursor.accepts(event.name):
            # While nothing is under way nothing waits, so the queue would only hand the event back.
            connection.commands.forward(cursor, [event], len(event.payload), queue.last_arrival)
            return
        queue.add(event, len(queue.waiting))
        self._advance()

    def reject(self, code: str, event: ClientEvent) -> None:
        """Refuse a packet that the transport could not read."""
        self.connection.input.reject(code, event, self.connection.context.now())

    def close(self, *, dropped: bool) -> None:
        """The transport has ended: on the client's wish, or `dropped`."""
        connection = self.connection
        if connection.closed:
            return
        metrics.CONNECTIONS.dec()
        if not connection.player.id:
            # A resume that nobody waits for must not take the seat from the client's next attempt.
            self.abandon()
            return
        connection.become(LEAVING)
        self._dropped = dropped
        self._giving_up = asyncio.get_running_loop().call_later(STALE_SECONDS, self.abandon)
        connection.cancel_quick_match()
        sender = connection.context.bus.to_rooms
        if not self._operation and sender.is_held_back(connection.id, even_if_sent=True):
            # Its game is overloaded, and the time is better spent on players who are still here.
            connection.commands.cancel()
            connection.input.clear()
        self._advance()

    def holding(self) -> Holding:
        connection = self.connection
        queue, client = connection.input, connection.client
        size = queue.size + EVENT_BYTES * len(queue.waiting) + connection.commands.size
        return Holding(size, client.address, client.user, self._drop_for_size)

    def _drop_for_size(self) -> None:
        connection = self.connection
        connection.stream.refuse(Refusal(ENGLISH["fair_share"], "fair_share"), NO_EVENT, None)
        connection.disconnect(discard_input=True)
        if isinstance(connection.commands.in_flight, HandleEvents):
            connection.commands.cancel()
            self._advance()

    def abandon(self) -> None:
        """Stop all work. If a room still has a seat for us, it will send an update, and get a Leave."""
        connection = self.connection
        connection.become(CLOSED)
        for pending in (self._operation, self._giving_up):
            if pending:
                pending.cancel()
        self._operation = self._giving_up = None
        connection.commands.cancel()
        connection.stream.follow(None)
        # Without this circle, both are freed at once.
        connection.schedule = lambda _: None
        self._on_closed(connection.id)

    # From the room

    def on_answer(self, answer: Answer) -> None:
        self.connection.commands.on_answer(answer)
        self._advance()

    def on_update(self, cursor: LogCursor, update: Update, now: int, done: int) -> None:
        connection = self.connection
        self.stream.on_update(cursor, update, now)
        if update.to_confirm and (deadline := update.to_confirm.get(connection.id)):
            cursor.to_confirm = deadline
        if done:
            connection.commands.on_done(done)
        if done or cursor.to_confirm or cursor.dismissal:
            self._advance()

    def on_log_page(self, page: LogPage) -> None:
        connection = self.connection
        if not connection.stream.take_page(page) or (cursor := connection.cursor) is None:
            return
        if cursor.is_continued_by(page):
            if page.commits:
                metrics.GAP_REPAIRS.inc()
            connection.stream.replay(cursor, page)
        elif page.lost == "room":
            connection.stream.report_lost_room()
        elif page.lost:
            connection.roll_back(cursor, page)
        else:
            log.warning("the log does not continue from here", room=str(cursor.room), seat=cursor.seat)
            connection.disconnect()
        self._advance()

    def on_unseated(self, notice: Unseated) -> None:
        connection, cursor = self.connection, self.connection.cursor
        if cursor and cursor.room == (notice.game, notice.code) and cursor.seated_by <= notice.number:
            if notice.displaced:
                connection.stream.send("salas:displaced")
            # The room did not take our last events, so none that follow them may take effect either.
            connection.input.clear()
            if notice.gone:
                connection.stream.report_lost_room()
            else:
                connection.disconnect()

    # One thing at a time

    def _schedule(self, operation: Operation) -> None:
        self._scheduled.append(operation)
        self._advance()

    def _advance(self) -> None:
        """Start the next command or operation, unless one is under way."""
        connection = self.connection
        stream, commands, waiting = connection.stream, connection.commands, connection.input.waiting
        if (cursor := stream.cursor) and cursor.to_confirm and not stream.is_behind:
            self._confirm(cursor)
        while not commands.in_flight and not self._operation and connection.state is not CLOSED:
            cursor = stream.cursor
            if stream.dismissed:
                self._start(partial(router.after_dismissal, cursor=stream.dismissed.pop(0)))
            elif self._scheduled:
                self._start(self._scheduled.pop(0))
            elif waiting and cursor and cursor.accepts(waiting[0].name):
                queue = connection.input
                held_since, size, events = queue.held_since, queue.size, queue.take(cursor.accepts)
                commands.forward(cursor, events, size - queue.size, queue.last_arrival, held_since)
            elif waiting:
                self._route(connection.input.take()[0])
            elif connection.state is not LEAVING:
                return
            elif cursor:
                self._start(partial(self._leave_on_close, cursor=cursor))
            else:
                self.abandon()

    def _confirm(self, cursor: LogCursor) -> None:
        """The client has been sent all that the room has said, and this goes behind all that it has sent."""
        event, cursor.to_confirm = ClientEvent(CONFIRM, b"%d" % cursor.to_confirm, None), 0
        command, queue = self.connection.commands.in_flight, self.connection.input
        if event not in (*queue.waiting, *(command.events if isinstance(command, HandleEvents) else ())):
            others = (place for place, each in enumerate(queue.waiting) if not cursor.accepts(each.name))
            queue.add(event, next(islice(others, OTHERS_BEFORE_CONFIRM, None), len(queue.waiting)))

    def _route(self, event: ClientEvent) -> None:
        connection = self.connection
        operation = router.operation_for(connection, event)
        if operation and connection.state is LEAVING:
            # The client could not be told where it went, so it would never find that seat again.
            connection.input.clear()
        elif operation:
            self._start(operation)
        else:
            connection.stream.acknowledge(event)

    def _start(self, operation: Operation) -> None:
        async def run() -> None:
            try:
                await operation(self.connection)
            except Exception:
                log.exception("an operation failed", socket=self.connection.player.id)
                self.connection.stream.refuse_with("rule_error")
            self._operation = None
            self._advance()

        self._operation = asyncio.create_task(run())

    async def _leave_on_close(self, connection: Connection, cursor: LogCursor) -> None:
        await connection.send_leave(cursor, dropped=self._dropped)
