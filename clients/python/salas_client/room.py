"""A seat in a room. The application has the `Room`, and the session feeds it through the `Seat`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial
from typing import Any, Protocol

from salas_client.errors import Refusal
from salas_client.listeners import Listeners, Unsubscribe, call, only, spawn, wake_all
from salas_client.sends import Sends, Way

View = dict[str, Any]

HOLD_SECONDS = 1


class Holder(Way, Protocol):
    refusals: Listeners[[Refusal]]

    async def refresh(self, seat: "Seat") -> None: ...

    async def leave(self, seat: "Seat") -> None: ...


class Seat:
    def __init__(self, view: View, holder: Holder) -> None:
        self.view = view
        self.game: str = view["game"]
        self.code: str = view["code"]
        self.you: str | None = view["you"]
        self.ended: str | None = None
        self.is_leaving = False
        self.changed = asyncio.Event()
        self.events = Listeners[[str, Any]]()
        self.views = Listeners[[View]]()
        self.resets = Listeners[[]]()
        self.ends = Listeners[[str]]()
        self.holder = holder
        self.sends = Sends(f"{self.game}:{self.code}", holder)
        self.room = Room(self)
        self._owes_reset = False
        self._held: list[Callable[[], None]] | None = []
        """The first events wait until the application listens, or has had the time to."""
        asyncio.get_running_loop().call_later(HOLD_SECONDS, self.release)

    def is_shown_by(self, view: View) -> bool:
        return (view["game"], view["code"], view["you"]) == (self.game, self.code, self.you)

    def show(self, view: View) -> None:
        self.view = view
        wake_all(self.changed)
        self.views.call(view)

    def receive(self, event: str, payload: Any) -> None:
        if event == "salas:answer":
            self.sends.on_answer(payload)
        else:
            self._deliver(partial(self.events.call, event, payload))

    def reset(self) -> None:
        """The pinned events that follow may lack this client's unanswered emits. So it is reset again."""
        self._deliver(self.resets.call)
        if self.sends.has_emits and not self._owes_reset:
            self._owes_reset = True
            spawn(self._reset_when_settled())

    def end(self, reason: str) -> None:
        self.release()
        self.ended = reason
        self.sends.end(reason)
        wake_all(self.changed)
        self.ends.call(reason)

    def release(self) -> None:
        held, self._held = self._held, None
        for delivery in held or ():
            delivery()

    def _deliver(self, delivery: Callable[[], None]) -> None:
        if self._held is None:
            delivery()
        else:
            self._held.append(delivery)

    async def _reset_when_settled(self) -> None:
        await self.sends.when_settled()
        self._owes_reset = False
        await self.holder.refresh(self)


class Room:
    """The same object lasts through every reconnection, until `ended` is set."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self.game = seat.game
        self.code = seat.code

    @property
    def view(self) -> View:
        """The latest, as a copy that is the application's own."""
        return self._seat.view

    @property
    def ended(self) -> str | None:
        """Why the seat has ended."""
        return self._seat.ended

    async def views(self) -> AsyncIterator[View]:
        """The present view, and then the latest whenever there is a newer one. It ends with the seat."""
        seat, last = self._seat, None
        while seat.view is not last or not seat.ended:
            if seat.view is last:
                await seat.changed.wait()
            else:
                yield (last := seat.view)

    def send(
        self, event: str, payload: object = None, *, expect: Mapping[str, object] | None = None
    ) -> Awaitable[Any]:
        """Send an event, which takes effect exactly once and in order, whichever process dies.

        Awaiting it gives the rule's `room.ack` once the view shows it, or raises `Refusal` or `Interrupted`.
        It is refused as `too_late` unless the view's `state` still has the fields of `expect`.
        """
        return self._seat.sends.add(event, payload, expect, is_emit=False)

    def emit(self, event: str, payload: object = None, *, expect: Mapping[str, object] | None = None) -> None:
        """As `send`, but what follows does not wait for it. A refusal goes to `client.on_refusal`."""
        self._seat.sends.add(event, payload, expect, is_emit=True).add_done_callback(self._report)

    async def leave(self) -> None:
        """Give the seat up."""
        await self._seat.holder.leave(self._seat)

    def on(self, event: str, listener: Callable[[Any], object]) -> Unsubscribe:
        return self.on_any(only(event, listener))

    def on_any(self, listener: Callable[[str, Any], object]) -> Unsubscribe:
        asyncio.get_running_loop().call_soon(self._seat.release)
        return self._seat.events.add(listener)

    def on_view(self, listener: Callable[[View], object]) -> Unsubscribe:
        """Called now, and with each new view."""
        call(listener, self.view)
        return self._seat.views.add(listener)

    def on_reset(self, listener: Callable[[], object]) -> Unsubscribe:
        """Events have been missed or undone. Forget what they built: a view and the pinned events follow."""
        return self._seat.resets.add(listener)

    def on_end(self, listener: Callable[[str], object]) -> Unsubscribe:
        return self._seat.ends.add(listener)

    def _report(self, outcome: asyncio.Future[Any]) -> None:
        if isinstance(error := outcome.exception(), Refusal):
            self._seat.holder.refusals.call(error)
