"""A connection's commands to rooms. They are numbered in order, and one is in flight at a time."""

import asyncio
import time
from contextlib import suppress

from salas.engine import play
from salas.engine.encoding import PAYLOAD_ERRORS
from services.gateway import metrics
from services.gateway.connection.context import Context
from services.gateway.connection.cursor import LogCursor
from services.gateway.connection.offsets import ResumePoint
from services.gateway.connection.stream import EventStream
from shared import tracing
from shared.messages import (
    CONFIRM,
    SEND,
    Answer,
    ClientEvent,
    HandleEvents,
    Join,
    NumberedCommand,
    Refused,
    Seated,
    decode_send,
)


class Commands:
    __slots__ = (
        "_connection",
        "_context",
        "_last_number",
        "_request",
        "_sent_at",
        "_span",
        "_stream",
        "in_flight",
        "size",
    )

    def __init__(self, context: Context, connection: str, stream: EventStream) -> None:
        self.in_flight: NumberedCommand | None = None
        self.size = 0
        """The bytes of the client's in that command."""
        self._context = context
        self._connection = connection
        self._stream = stream
        self._last_number = 0
        self._sent_at = 0.0
        self._span: tracing.Span | None = None
        self._request: tuple[asyncio.Future[Answer], ResumePoint | None] | None = None
        """Set if an operation waits for the answer to the command in flight."""

    def next_number(self) -> int:
        self._last_number += 1
        return self._last_number

    def forward(
        self, cursor: LogCursor, events: list[ClientEvent], size: int, arrival: float, held_since: int = 0
    ) -> None:
        number = self._last_number = self._last_number + len(events)
        (game, code), (sent, late) = cursor.room, cursor.delay.report(self._context.clock)
        seen, delivered = cursor.position.number, cursor.delivered
        command = HandleEvents(
            game, code, self._connection, number, events, seen, delivered, held_since or sent, late
        )
        if tracing.tracer and events[0].name != CONFIRM:
            began = time.time() - self._context.now() + arrival
            self._span = tracing.start("move", None, began, game=game, event=_name_of(events[0], cursor))
            command.trace = self._span.traceparent
        self._post(command, arrival, size)

    def request(self, command: NumberedCommand, point: ResumePoint | None = None) -> asyncio.Future[Answer]:
        """Send a command until it is answered. If it seats us, the stream starts at `point`."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._request = answer, point
        self._post(command, self._context.now(), len(command.event.payload) if type(command) is Join else 0)
        return answer

    def on_answer(self, answer: Answer) -> None:
        command, request, stream = self.in_flight, self._request, self._stream
        if command is None or command.number != answer.number:
            return
        if request is None:
            self.on_done(answer.number)
            if isinstance(answer, Refused) and isinstance(command, HandleEvents):
                stream.refuse_with(answer.code)
                for event in command.events:
                    stream.acknowledge(event)
            return
        self.cancel()
        future, point = request
        stream.join_answered()
        if isinstance(answer, Seated) and point:
            # Now, and not in the operation: the room's first update follows in this same message.
            stream.follow_seat(point, answer)
        future.set_result(answer)

    def on_done(self, number: int) -> None:
        """The room has dealt with the forwarded events up to this one."""
        if (command := self.in_flight) and command.number == number:
            self.cancel()
            metrics.LATENCY.observe(self._context.now() - self._sent_at, command.game)

    def cancel(self) -> None:
        self._context.bus.to_rooms.cancel(self._connection)
        self.in_flight = self._request = None
        self.size = 0
        if self._span:
            self._span.end()
            self._span = None

    def _post(self, command: NumberedCommand, arrival: float, size: int) -> None:
        self.in_flight, self.size, self._sent_at = command, size, self._context.now()
        self._context.bus.to_rooms.post(self._connection, command, arrival, size)


def _name_of(event: ClientEvent, cursor: LogCursor) -> str:
    """That of the event in a send, unless it is a client's own text."""
    with suppress(*PAYLOAD_ERRORS):
        if event.name == SEND and play.knows_event(cursor.game, name := decode_send(event.payload).event):
            return name
    return event.name
