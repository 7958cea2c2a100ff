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
from services.gateway.admission import Visitor
from services.gateway.downlink import Downlink
from services.gateway.feed import Feed
from services.gateway.intake import Intake
from services.gateway.offsets import Place
from services.gateway.peer import Peer
from shared.bus import RESEND_SECONDS
from shared.messages import Act, Action, Answer, Gone, Numbered, Refused, Seated

if TYPE_CHECKING:
    from services.gateway.hub import Hub

Errand = Callable[["Connection"], Coroutine[Any, Any, None]]

log = structlog.get_logger()


class Connection:
    def __init__(self, hub: "Hub", connection_id: str, peer: Peer, visitor: Visitor) -> None:
        self.hub = hub
        self.id = connection_id
        self.visitor = visitor
        self.player = Player("")
        """Has no id until the client has been told that it is connected."""
        self.downlink = Downlink(hub, connection_id, peer, recovery=visitor.recovery)
        self.ticket: asyncio.Task[None] | None = None
        """The wait for a quick match."""
        self.closed = False
        self._intake = Intake(hub.settings, hub.limits.events, self.downlink)
        self._dropped = False
        self._number = 0
        self._flight: Numbered | None = None
        self._sent_at = 0.0
        self._errands: list[Errand] = []
        self._errand: asyncio.Task[None] | None = None
        self._asked: tuple[asyncio.Future[Answer], Place | None] | None = None

    @property
    def feed(self) -> Feed | None:
        return self.downlink.feed

    @property
    def busy(self) -> bool:
        return bool(self._flight or self._errand)

    # For the transport

    def receive(self, action: Action, size: int) -> None:
        if not self.downlink.mute:
            self._intake.add(action, size, self.hub.now())
            self._advance()

    def reject(self, code: str, action: Action) -> None:
        self._intake.reject(code, action, self.hub.now())

    def close(self, *, dropped: bool) -> None:
        """The client has gone: on purpose, or `dropped`."""
        if not self.closed:
            self.closed, self._dropped, self.downlink.mute = True, dropped, True
            self.cancel_ticket()
            self.hub.closed(self)
            self._advance()

    # For errands

    def schedule(self, errand: Errand) -> None:
        """Run an errand of the gateway's own, ahead of the client's waiting events."""
        self._errands.append(errand)
        self._advance()

    def next_number(self) -> int:
        self._number += 1
        return self._number

    def ask(self, command: Numbered, place: Place | None = None) -> asyncio.Future[Answer]:
        """Send a command until it is answered. If it seats us, the feed starts at `place`."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._asked = answer, place
        self._post(command)
        return answer

    async def leave(self, feed: Feed | None) -> None:
        if feed:
            await self._say_goodbye(feed, dropped=False)

    def cancel_ticket(self) -> None:
        if self.ticket:
            self.ticket.cancel()
            self.ticket = None

    # For the hub

    def on_answer(self, answer: Answer) -> None:
        if self._flight is None or self._flight.number != answer.number:
            return
        self.hub.to_rooms.settle(self.id)
        self._flight = None
        if self._asked is None:
            metrics.LATENCY.observe(self.hub.now() - self._sent_at)
            if isinstance(answer, Refused):
                self.downlink.refuse_with(answer.code, Action("", b"", None))
            self._advance()
            return
        (future, place), self._asked = self._asked, None
        self.downlink.entry_answered()
        # The feed must exist before the update that follows in this same delivery.
        if (
            isinstance(answer, Seated)
            and place
            and not (self.feed and self.feed.is_for(place.room, answer.seat))
        ):
            game = self.hub.catalogue.games[place.room.game]
            self.downlink.follow(Feed(game, place, answer.since, answer.seat, answer.number))
        future.set_result(answer)

    def unseat(self) -> None:
        """The room did not take our last commands, so none that follow them may take effect either."""
        self._intake.clear()
        self.downlink.hang_up()

    def abandon(self) -> None:
        """Stop all work. If a room still has a seat for us, it will ask, and be told that we are gone."""
        if self._errand:
            self._errand.cancel()
        self.hub.to_rooms.settle(self.id)
        self.downlink.follow(None)

    def _advance(self) -> None:
        """Send the next command, unless one is under way."""
        waiting = self._intake.waiting
        while not self._flight and not self._errand:
            feed = self.downlink.feed
            if self._errands:
                self._start(self._errands.pop(0))
            elif waiting and feed and feed.accepts(waiting[0].event):
                group = self._intake.take(feed.accepts)
                self._number += len(group)
                self._post(Act(feed.room.game, feed.room.code, self.id, self._number, group))
            elif waiting:
                errand = self.hub.errand_for(self._intake.take()[0])
                if errand and self.closed:
                    # The client could not be told where it went, so it would never find that seat again.
                    self._intake.clear()
                elif errand:
                    self._start(errand)
            elif self.closed and feed:
                self._start(partial(Connection._depart, feed=feed))
            else:
                if self.closed:
                    self.hub.forget(self)
                return

    async def _depart(self, feed: Feed) -> None:
        """A goodbye that goes unanswered gives up its place among the departures, and is still resent."""
        async with self.hub.departures:
            answer = self._say_goodbye(feed, dropped=self._dropped)
            await asyncio.wait([answer], timeout=RESEND_SECONDS)
        await answer

    def _say_goodbye(self, feed: Feed, *, dropped: bool) -> asyncio.Future[Answer]:
        if feed is self.feed:
            self.downlink.follow(None)
        return self.ask(Gone(*feed.room, self.id, self.next_number(), feed.seat, dropped))

    def _post(self, command: Numbered) -> None:
        self._flight, self._sent_at = command, self.hub.now()
        self.hub.to_rooms.post(self.id, command)

    def _start(self, errand: Errand) -> None:
        async def run() -> None:
            try:
                await errand(self)
            except Exception:
                log.exception("an errand failed", socket=self.player.id)
                self.downlink.refuse_with("rule_error", Action("", b"", None))
            self._errand = None
            self._advance()

        self._errand = asyncio.create_task(run())
