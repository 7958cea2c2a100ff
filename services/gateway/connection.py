"""One client's connection: its commands on their way in, and its room's events on their way out.

Invariants:
- Commands are numbered in the order they arrived, and one group of them is in flight at a time.
- An errand, such as entering a room, runs alone. Later commands wait for its end.
- A closed connection lives on until its commands are answered and its room knows that it is gone.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

import structlog

from salas import Game, Player, Refusal
from salas.engine import play
from salas.engine.table import NOTHING, event_text, refusal_text
from salas.refusal import ENGLISH
from services.gateway import metrics, offsets
from services.gateway.admission import Visitor
from services.gateway.feed import Feed
from services.gateway.limits import nested_beyond
from services.gateway.offsets import Place
from services.gateway.peer import Peer
from shared.messages import Act, Action, Answer, Attach, Commit, Gone, Numbered, Position, Replay, Seated
from shared.metrics import count_refusal

if TYPE_CHECKING:
    from services.gateway.hub import Hub

Errand = Callable[["Connection"], Coroutine[Any, Any, None]]

GROUP_ACTIONS = 256
GROUP_BYTES = 128 << 10
OFFSET_REFRESH_SECONDS = 10
"""A client that hears nothing is sent a newer offset this often, or the log would be trimmed past its own."""

log = structlog.get_logger()


class Connection:
    def __init__(self, hub: "Hub", connection_id: str, peer: Peer, visitor: Visitor) -> None:
        self.hub = hub
        self.id = connection_id
        self.peer = peer
        self.visitor = visitor
        self.player = Player("")
        self.feed: Feed | None = None
        self.ticket: asyncio.Task[None] | None = None
        """The wait for a quick match."""
        self.on_verified: Callable[[bool], None] | None = None
        """While resuming: called with whether the log holds all that the client missed."""
        self.closed = False
        self.flight: Numbered | None = None
        self._dropped = False
        self._deaf = False
        self._number = 0
        self._sent_at = 0.0
        self._waiting: list[Action | Errand] = []
        self._waiting_bytes = 0
        self._errand: asyncio.Task[None] | None = None
        self._answer: tuple[asyncio.Future[Answer], Place | None] | None = None
        self._attach: Attach | None = None
        self._suffix = b"" if visitor.recovery else None
        self._told_at = 0.0
        self._untold = False
        self._bucket = 0.0
        self._warned_at = -1.0

    # From the client

    def receive(self, action: Action, size: int) -> None:
        settings, now = self.hub.settings, self.hub.now()
        if not self._within_rate(action, now):
            return
        if size > settings.max_message_bytes:
            self.refuse_with("message_size", action)
        elif nested_beyond(action.payload, settings.max_nesting):
            self.refuse_with("nesting", action)
        elif (
            len(self._waiting) >= settings.max_waiting_commands
            or self._waiting_bytes > settings.max_queued_bytes
        ):
            self._refuse_flood("waiting_commands", action, now)
        else:
            self._waiting.append(action)
            self._waiting_bytes += len(action.payload)
            self.advance()

    def reject(self, code: str, action: Action) -> None:
        """Refuse a packet that could not be read. It counts against the rate like any other."""
        if self._within_rate(action, self.hub.now()):
            self.refuse_with(code, action)

    def _within_rate(self, action: Action, now: float) -> bool:
        rate = self.hub.limits.events
        if not rate.allows(self._bucket, now):
            self._refuse_flood("event_rate", action, now)
            return False
        self._bucket = rate.charge(self._bucket, now)
        return True

    def _refuse_flood(self, code: str, action: Action, now: float) -> None:
        """A flood is not answered with a flood: but for callbacks, the client is told once a second."""
        if action.ack is None and now - self._warned_at < 1:
            count_refusal(code)
        else:
            self._warned_at = now
            self.refuse_with(code, action)

    def close(self, *, dropped: bool) -> None:
        """The client has gone: on purpose, or `dropped`."""
        if self.closed:
            return
        self.closed, self._dropped = True, dropped
        self.cancel_ticket()
        self.hub.closed(self)
        self.advance()

    def cancel_ticket(self) -> None:
        if self.ticket:
            self.ticket.cancel()
            self.ticket = None

    # To the room

    def schedule(self, errand: Errand, *, first: bool = False) -> None:
        self._waiting.insert(0 if first else len(self._waiting), errand)
        self.advance()

    @property
    def busy(self) -> bool:
        return bool(self.flight or self._errand)

    def advance(self) -> None:
        """Send the next command, unless one is under way."""
        waiting = self._waiting
        while not self.flight and not self._errand:
            if not waiting:
                if self.closed and self.feed:
                    self._start(lambda _: self.leave(dropped=self._dropped))
                elif self.closed:
                    self.hub.forget(self)
                return
            head = waiting[0]
            if not isinstance(head, Action):
                del waiting[0]
                self._start(head)
            elif self.feed and play.knows_event(self.feed.game, head.event):
                self._send_group(self.feed)
            else:
                del waiting[0]
                self._waiting_bytes -= len(head.payload)
                if errand := self.hub.errand_for(head):
                    self._start(errand)

    def _send_group(self, feed: Feed) -> None:
        group: list[Action] = []
        size = 0
        for action in self._waiting:
            if not isinstance(action, Action) or (group and not play.knows_event(feed.game, action.event)):
                break
            group.append(action)
            size += len(action.payload)
            if len(group) == GROUP_ACTIONS or size > GROUP_BYTES:
                break
        del self._waiting[: len(group)]
        self._waiting_bytes -= size
        self._number += len(group)
        self._post(Act(feed.room.game, feed.room.code, self.id, self._number, group))

    def _post(self, command: Numbered) -> None:
        self.flight, self._sent_at = command, self.hub.now()
        self.hub.to_rooms.post(self.id, command)

    def _start(self, errand: Errand) -> None:
        async def run() -> None:
            try:
                await errand(self)
            except Exception:
                log.exception("an errand failed", socket=self.player.id)
                self.refuse_with("rule_error", Action("", b"", None))
            self._errand = None
            self.advance()

        self._errand = asyncio.create_task(run())

    def next_number(self) -> int:
        self._number += 1
        return self._number

    async def ask(self, command: Numbered, place: Place | None = None) -> Answer:
        """For errands: send a command until it is answered. If it seats us, the feed starts at `place`."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._answer = answer, place
        self._post(command)
        return await answer

    async def leave(self, feed: Feed | None = None, *, dropped: bool = False) -> None:
        """For errands: give up a seat, by default the present one."""
        if feed := feed or self.feed:
            if feed is self.feed:
                self._follow(None)
            await self.ask(Gone(*feed.room, self.id, self.next_number(), feed.seat, dropped))

    def abandon(self) -> None:
        """Stop all work. If a room still has a seat for us, it will ask, and be told that we are gone."""
        if self._errand:
            self._errand.cancel()
        self.hub.to_rooms.settle(self.id)
        self._follow(None)

    # From the room

    def on_answer(self, answer: Answer) -> None:
        if self.flight is None or self.flight.number != answer.number:
            return
        self.hub.to_rooms.settle(self.id)
        self.flight = None
        if self._answer is None:
            metrics.LATENCY.observe(self.hub.now() - self._sent_at)
            self.advance()
            return
        (future, place), self._answer = self._answer, None
        # The feed must exist before the update that follows in this same delivery.
        if isinstance(answer, Seated) and place:
            self._suffix = self._suffix and b""
            if not (self.feed and (self.feed.room, self.feed.seat) == (place.room, answer.seat)):
                game = self.hub.catalogue.games[place.room.game]
                self._follow(Feed(game, place, answer.since, answer.seat, answer.number))
        future.set_result(answer)

    def on_update(self, feed: Feed, head: Position, commit: Commit | None) -> None:
        if self.on_verified or self._deaf:
            return
        if commit and feed.follows(commit):
            self._deliver(feed, commit)
        elif feed.position != head:
            self.attach()
        if self._untold and self.hub.now() - self._told_at > OFFSET_REFRESH_SECONDS:
            self.tell("salas:position")

    def attach(self) -> None:
        """Ask the room for whatever follows our position."""
        if (feed := self.feed) and not self._attach and not self.closed:
            self._attach = Attach(*feed.room, self.id, feed.seat, feed.position)
            self.hub.to_rooms.post((self.id, Attach), self._attach)

    def on_replay(self, replay: Replay) -> None:
        feed, page = self.feed, replay.commits
        if feed is None or replay.attach != self._attach or self._deaf:
            return
        self._stop_attaching()
        moved_on = feed.position != replay.attach.position
        whole = page is not None and (moved_on or feed.begins_with(page))
        if verified := self.on_verified:
            self.on_verified = None
            verified(whole)
            if not whole:
                self._follow(None)
        elif not whole:
            log.warning("the log does not continue from here", room=str(feed.room), socket=self.player.id)
            self.hang_up()
        elif page:
            metrics.GAP_REPAIRS.inc()
        if whole:
            for commit in page or ():
                if feed is self.feed and feed.follows(commit):
                    self._deliver(feed, commit)
            if feed is self.feed and feed.position != replay.head:
                self.attach()

    def hang_up(self) -> None:
        """Send nothing more, and close the transport. The client comes back whole, or as someone new."""
        self._deaf = True
        self.peer.close()

    def _deliver(self, feed: Feed, commit: Commit) -> None:
        if frames := feed.advance(commit, self.peer, self.id, self._suffix):
            self.peer.send(frames)
        self._untold = self._suffix is not None
        if feed.dismissal:
            self._follow(None)
            self.tell("salas:left", {"reason": feed.dismissal})
            self.schedule(lambda _: self.hub.dismissed(self, feed), first=True)

    def _follow(self, feed: Feed | None) -> None:
        self._stop_attaching()
        if self.feed:
            metrics.PLAYERS.labels(self.feed.room.game).dec()
        if feed:
            metrics.PLAYERS.labels(feed.room.game).inc()
        self.feed, self._untold, self._told_at = feed, False, self.hub.now()

    def _stop_attaching(self) -> None:
        if self._attach:
            self.hub.to_rooms.settle((self.id, Attach))
            self._attach = None

    # The gateway's own words

    def announce_entry(self, place: Place | None) -> None:
        """Give the client an offset that also names the room it is entering, or with None no longer does."""
        if self._suffix is not None:
            self._suffix = b"~" + offsets.name(place.room) if place else b""
            if place:
                self.tell("salas:entering")

    def tell(self, event: str, payload: object = NOTHING) -> None:
        self._send_text(event_text(event, payload))

    def refuse_with(self, code: str, action: Action, game: Game[Any] | None = None) -> None:
        """Make one of Salas's own refusals, in the words of the game that `action` is meant for."""
        game = game or self.hub.catalogue.entries.get(action.event) or (self.feed.game if self.feed else None)
        count_refusal(code)
        self.refuse(game.refusal(code) if game else Refusal(ENGLISH[code], code), action, game)

    def refuse(self, refusal: Refusal, action: Action, game: Game[Any] | None) -> None:
        error_event = game._error_event if game else None
        text, is_ack = refusal_text(
            error_event, refusal.code, refusal.message, has_callback=action.ack is not None
        )
        if is_ack and action.ack is not None:
            self.peer.send([self.peer.ack(action.ack, text)])
        else:
            self._send_text(text)

    def _send_text(self, text: bytes) -> None:
        offset = None
        if self._suffix is not None:
            offset = (self.feed.offset if self.feed else offsets.NOWHERE) + self._suffix
            self._untold, self._told_at = False, self.hub.now()
        self.peer.send([self.peer.event(text, offset)])
