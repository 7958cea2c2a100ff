"""One client's connection, and its commands on their way to its room.

Invariants:
- Commands are numbered in the order they arrived, and one group of them is in flight at a time.
- An errand, such as entering a room, runs alone. Later commands wait for its end.
- A closed connection lives on until its commands are answered and its room knows that it is gone.
"""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

import structlog

from salas import Player
from services.gateway import metrics
from services.gateway.auth import ClientInfo
from services.gateway.cursor import LogCursor
from services.gateway.input_queue import InputQueue
from services.gateway.offsets import Place
from services.gateway.peer import Peer
from services.gateway.stream import EventStream
from shared.bus import RESEND_SECONDS
from shared.messages import Answer, ClientEvent, HandleEvents, Leave, NumberedCommand, Refused, Seated

if TYPE_CHECKING:
    from services.gateway.registry import ConnectionRegistry

Operation = Callable[["Connection"], Coroutine[Any, Any, None]]

log = structlog.get_logger()


class Connection:
    def __init__(
        self, registry: "ConnectionRegistry", connection_id: str, peer: Peer, visitor: ClientInfo
    ) -> None:
        self.registry = registry
        self.id = connection_id
        self.visitor = visitor
        self.player = Player("")
        """Has no id until the client has been told that it is connected."""
        self.stream = EventStream(registry, connection_id, peer, recovery=visitor.recovery)
        self.ticket: asyncio.Task[None] | None = None
        """The wait for a quick match."""
        self.closed = False
        self._intake = InputQueue(registry.settings, registry.limits.events, self.stream)
        self._dropped = False
        self._number = 0
        self._flight: NumberedCommand | None = None
        self._sent_at = 0.0
        self._errands: list[Operation] = []
        self._errand: asyncio.Task[None] | None = None
        self._asked: tuple[asyncio.Future[Answer], Place | None] | None = None

    @property
    def cursor(self) -> LogCursor | None:
        return self.stream.cursor

    @property
    def busy(self) -> bool:
        return bool(self._flight or self._errand)

    # For the transport

    def receive(self, action: ClientEvent, size: int) -> None:
        if not self.stream.mute:
            self._intake.add(action, size, self.registry.now())
            self._advance()

    def reject(self, code: str, action: ClientEvent) -> None:
        self._intake.reject(code, action, self.registry.now())

    def close(self, *, dropped: bool) -> None:
        """The client has gone: on purpose, or `dropped`."""
        if not self.closed:
            self.closed, self._dropped, self.stream.mute = True, dropped, True
            self.cancel_ticket()
            self.registry.closed(self)
            self._advance()

    # For errands

    def schedule(self, operation: Operation) -> None:
        """Run an errand of the gateway's own, ahead of the client's waiting events."""
        self._errands.append(operation)
        self._advance()

    def next_number(self) -> int:
        self._number += 1
        return self._number

    def ask(self, command: NumberedCommand, place: Place | None = None) -> asyncio.Future[Answer]:
        """Send a command until it is answered. If it seats us, the feed starts at `place`."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._asked = answer, place
        self._post(command)
        return answer

    async def leave(self, cursor: LogCursor | None) -> None:
        if cursor:
            await self._say_goodbye(cursor, dropped=False)

    def cancel_ticket(self) -> None:
        if self.ticket:
            self.ticket.cancel()
            self.ticket = None

    # For the hub

    def on_answer(self, answer: Answer) -> None:
        if self._flight is None or self._flight.number != answer.number:
            return
        self.registry.to_rooms.settle(self.id)
        self._flight = None
        if self._asked is None:
            metrics.LATENCY.observe(self.registry.now() - self._sent_at)
            if isinstance(answer, Refused):
                self.stream.refuse_with(answer.code, ClientEvent("", b"", None))
            self._advance()
            return
        (future, place), self._asked = self._asked, None
        self.stream.entry_answered()
        # The feed must exist before the update that follows in this same delivery.
        if (
            isinstance(answer, Seated)
            and place
            and not (self.cursor and self.cursor.is_for(place.room, answer.seat))
        ):
            game = self.registry.catalogue.games[place.room.game]
            self.stream.follow(LogCursor(game, place, answer.since, answer.seat, answer.number))
        future.set_result(answer)

    def unseat(self) -> None:
        """The room did not take our last commands, so none that follow them may take effect either."""
        self._intake.clear()
        self.stream.hang_up()

    def abandon(self) -> None:
        """Stop all work. If a room still has a seat for us, it will ask, and be told that we are gone."""
        if self._errand:
            self._errand.cancel()
        self.registry.to_rooms.settle(self.id)
        self.stream.follow(None)

    def _advance(self) -> None:
        """Send the next command, unless one is under way."""
        waiting = self._intake.waiting
        while not self._flight and not self._errand:
            cursor = self.stream.cursor
            if self._errands:
                self._start(self._errands.pop(0))
            elif waiting and cursor and cursor.accepts(waiting[0].event):
                group = self._intake.take(cursor.accepts)
                self._number += len(group)
                self._post(HandleEvents(cursor.room.game, cursor.room.code, self.id, self._number, group))
            elif waiting:
                operation = self.registry.errand_for(self._intake.take()[0])
                if operation and self.closed:
                    # The client could not be told where it went, so it would never find that seat again.
                    self._intake.clear()
                elif operation:
                    self._start(operation)
            elif self.closed and cursor:
                self._start(partial(Connection._depart, cursor=cursor))
            else:
                if self.closed:
                    self.registry.forget(self)
                return

    async def _depart(self, cursor: LogCursor) -> None:
        """A goodbye that goes unanswered gives up its place among the departures, and is still resent."""
        async with self.registry.departures:
            answer = self._say_goodbye(cursor, dropped=self._dropped)
            await asyncio.wait([answer], timeout=RESEND_SECONDS)
        await answer

    def _say_goodbye(self, cursor: LogCursor, *, dropped: bool) -> asyncio.Future[Answer]:
        if cursor is self.cursor:
            self.stream.follow(None)
        return self.ask(Leave(*cursor.room, self.id, self.next_number(), cursor.seat, dropped))

    def _post(self, command: NumberedCommand) -> None:
        self._flight, self._sent_at = command, self.registry.now()
        self.registry.to_rooms.post(self.id, command)

    def _start(self, operation: Operation) -> None:
        async def run() -> None:
            try:
                await operation(self)
            except Exception:
                log.exception("an errand failed", socket=self.player.id)
                self.stream.refuse_with("rule_error", ClientEvent("", b"", None))
            self._errand = None
            self._advance()

        self._errand = asyncio.create_task(run())
