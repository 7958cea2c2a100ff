"""The events of one connection that have yet to be forwarded, and the limits that they must pass."""

import time
from collections.abc import Callable

from salas.engine import views
from salas.engine.encoding import ack_text
from services.gateway.connection.stream import EventStream
from services.gateway.limits import Rate, nested_beyond
from shared.messages import CONFIRM, ClientEvent
from shared.metrics import count_refusal
from shared.settings import Settings

TIME = "salas:time"
VIEW_COST = 10
"""A request for a view counts as so many events, since it is small and its answer may be large."""
GROUP_EVENTS = 256
GROUP_BYTES = 128 << 10


class InputQueue:
    __slots__ = (
        "_bucket",
        "_rate",
        "_settings",
        "_stream",
        "_warned_at",
        "held_since",
        "last_arrival",
        "size",
        "waiting",
    )

    def __init__(self, settings: Settings, rate: Rate, stream: EventStream) -> None:
        self.waiting: list[ClientEvent] = []
        self.last_arrival = 0.0
        self.held_since = 0
        """By the room's clock, if the first event has had to wait for what was under way."""
        self._settings = settings
        self._rate = rate
        self._stream = stream
        self.size = 0
        self._bucket = 0.0
        self._warned_at = -1.0

    def admits(self, event: ClientEvent, size: int, now: float) -> bool:
        """Whether an event of the client's may go on. If not, it has been answered."""
        settings = self._settings
        if not self._within_rate(event, now):
            return False
        if event.name == TIME:
            # It waits for no room, so a client can tell a silent gateway from slow servers behind it.
            self._stream.acknowledge(event, ack_text(round(time.time() * 1000)))
        elif event.name == CONFIRM:
            self._stream.acknowledge(event)  # Only a gateway may say that.
        elif size > settings.max_message_bytes:
            self._stream.refuse_with("message_size", event)
        elif nested_beyond(event.payload, settings.max_nesting):
            self._stream.refuse_with("nesting", event)
        elif len(self.waiting) >= settings.max_waiting_commands or self.size > settings.max_queued_bytes:
            self._refuse_flood("waiting_commands", event, now)
        else:
            self.last_arrival = now
            return True
        return False

    def add(self, event: ClientEvent, place: int) -> None:
        self.waiting.insert(place, event)
        self.size += len(event.payload) + len(event.name)

    def reject(self, code: str, event: ClientEvent, now: float) -> None:
        """Refuse a packet that could not be read. It counts against the rate like any other."""
        if self._within_rate(event, now):
            self._stream.refuse_with(code, event)

    def take(self, belongs: Callable[[str], bool] | None = None) -> list[ClientEvent]:
        """The first event, and as many that follow and `belong` with it as make a group."""
        self.held_since = 0
        count = size = 0
        for event in self.waiting:
            if count and (
                count == GROUP_EVENTS or size > GROUP_BYTES or not (belongs and belongs(event.name))
            ):
                break
            count += 1
            size += len(event.payload) + len(event.name)
        group = self.waiting[:count]
        del self.waiting[:count]
        self.size -= size
        return group

    def clear(self) -> None:
        self.waiting.clear()
        self.size = self.held_since = 0

    def _within_rate(self, event: ClientEvent, now: float) -> bool:
        if self._bucket > now and not self._rate.allows(self._bucket, now):
            self._refuse_flood("event_rate", event, now)
            return False
        self._bucket = self._rate.charge(self._bucket, now, VIEW_COST if event.name == views.EVENT else 1)
        return True

    def _refuse_flood(self, code: str, event: ClientEvent, now: float) -> None:
        """A flood is not answered with a flood: but for callbacks, the client is told once a second."""
        if event.ack is None and now - self._warned_at < 1:
            count_refusal(code)
        else:
            self._warned_at = now
            self._stream.refuse_with(code, event)
