"""Which seat the client has, and how it gets that back on each new connection.

A connection that is recovered is sent what the last one missed. One that is not asks for its user's seat, and
gets a fresh view. Requests wait until either has happened, so none goes to a connection with no room yet.

All of this has one owner. No connection presents another owner's pid, and when the owner changes, all ends.
"""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from salas_client import changes
from salas_client.connection import Connection, Options
from salas_client.errors import Dropped, Interrupted, Refusal
from salas_client.identity import Owner
from salas_client.listeners import Listeners, wake_all
from salas_client.room import Room, Seat, View

T = TypeVar("T")

RETRY_SECONDS = 1
BUSY = ("overloaded", "room_bytes")
"""A seat that is refused for one of these is still there."""
OUTSIDE = (
    "salas:hello",
    "salas:rooms",
    "salas:balances",
    "salas:queued",
    "salas:bot-offer",
    "salas:cancelled",
)
"""The gateway's own events, which are about no room."""

_PLACE = re.compile(r"[^.!~]*")
"""The part of an offset that names its room."""


class Session:
    def __init__(self, options: Options, auth: Callable[[bool], Awaitable[dict[str, object] | None]]) -> None:
        self.seat: Seat | None = None
        self.user: str | None = None
        self.view_count = 0
        self.early: list[tuple[str, Any]] = []
        """A room's first events, which come before its first view."""
        self.rooms = Listeners[[Room]]()
        self.events = Listeners[[str, Any]]()
        self.refusals = Listeners[[Refusal]]()
        self.in_order = asyncio.Lock()
        """Held for each way into a room or out of it."""
        self.connection = Connection(options, self)
        self._auth = auth
        self._latest: View = {}
        self._is_ready = False
        self._changed = asyncio.Event()
        self._invitations: set[tuple[str, str]] = set()
        self._was_displaced_by_own = False
        self._returning_to: Seat | None = None
        """A seat that ended with a stopped connection."""
        self._refreshes = 0
        """How many whole views have been asked for, and have yet to come."""
        self._place = ""
        self._caller: list[Owner] = []
        """For whom the application's calls are now made. Empty while a token function has yet to tell."""

    # For the client and its seat

    async def when_ready(self) -> None:
        while not self._is_ready:
            self.connection.require_running()
            await self._changed.wait()

    async def request(self, event: str, payload: object = None) -> Any:
        return await self.connection.request(event, payload)

    def for_present_user(self, request: Callable[[], Awaitable[T]]) -> Callable[[], Awaitable[T]]:
        """Wrap a request that may be made later, so that it is made for this user or not at all."""
        caller = self._caller

        def checked() -> Awaitable[T]:
            if caller != [self.connection.owner]:
                raise Interrupted("user_changed")
            return request()

        return checked

    async def persist(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make a request, and again whenever its connection drops."""
        while True:
            await self.when_ready()
            try:
                return await request()
            except Dropped:
                pass
            except Refusal as refusal:
                if not refusal.is_temporary:
                    raise
                await asyncio.sleep(RETRY_SECONDS)

    async def refresh_view(self) -> None:
        """The application is to start afresh from a view. It is reset when that comes, after other events."""
        self._refreshes += 1
        try:
            await self.request("salas:view")
        finally:
            self._refreshes -= 1

    async def refresh(self, seat: Seat) -> None:
        with contextlib.suppress(Refusal, Interrupted):
            await self.persist(lambda: self.refresh_view() if seat is self.seat else asyncio.sleep(0))

    async def leave(self, seat: Seat) -> None:
        if seat is not self.seat:
            return
        seat.is_leaving = True
        async with self.in_order:
            await seat.sends.when_settled()
            try:
                if seat is self.seat:
                    await self.persist(
                        lambda: self.request("salas:leave") if seat is self.seat else asyncio.sleep(0)
                    )
            except (Refusal, Interrupted):
                if not self.connection.is_stopped:
                    raise

    # For the connection

    async def auth(self, refresh: bool) -> dict[str, object] | None:
        return await self._auth(refresh)

    def set_owner(self, owner: Owner | None) -> None:
        """With None, calls from now on are for whoever the next connection turns out to be."""
        if self._caller:
            self._caller = []
        self._caller += [owner] if owner else []
        if owner and owner != self.connection.owner:
            self.connection.change_owner(owner)
            self.user, self._returning_to, self._was_displaced_by_own = None, None, False
            self._invitations.clear()
            self._end_seat("user_changed")

    async def attach(self, recovered: bool) -> None:
        await self.connection.check()  # Its answer follows what a recovery replays.
        if recovered and self._returning_to:
            with contextlib.suppress(Refusal):
                await self.refresh_view()
        elif not recovered and (seat := self.seat or self._returning_to):
            await self._take_back(seat)
        if self.connection.is_connected:
            self._returning_to, self._was_displaced_by_own, self._is_ready = None, False, True
            wake_all(self._changed)

    def on_disconnect(self) -> None:
        self._is_ready = False
        wake_all(self._changed)
        if self.connection.is_stopped and self.seat:
            self._returning_to = None if self.seat.is_leaving else self.seat
            self._end_seat(self.connection.status)

    def on_event(self, event: str, payload: Any) -> None:
        self._follow_place()
        match event:
            case "salas:view":
                if self._refreshes and self.seat:
                    self.seat.reset()
                self._on_view(payload)
            case "salas:changes":
                changes.apply(self._latest, payload)
                self._on_view(self._latest)
            case "salas:displaced":
                self._on_displaced()
            case "salas:left":
                self._on_left(payload["reason"])
            case "salas:rollback":
                self._give_up_on_room()
                if self.seat:
                    self.seat.reset()
            case "salas:error":
                self.refusals.call(Refusal(payload["code"], payload["message"]))
            case "salas:notice":
                self.events.call(payload["event"], payload["payload"])
            case "salas:invited":
                self._on_invited(payload)
            case "salas:entering" | "salas:position":
                pass
            case _ if event in OUTSIDE:
                self.user = payload["user"] if event == "salas:hello" else self.user
                self.events.call(event, payload)
            case _ if self.seat:
                self.seat.receive(event, payload)
            case _:
                self.early.append((event, payload))

    async def _take_back(self, seat: Seat) -> None:
        # Had this client still held the seat, it would have been recovered. So whoever is connected to it is
        # someone else, unless it is a connection that this client has abandoned.
        may_be_own = self._was_displaced_by_own or self.connection.has_abandoned
        if_away = bool(self.seat and self.connection.recovery) and not may_be_own
        address = {"game": seat.game, "code": seat.code, "ifAway": if_away}
        if self.seat:
            self.seat.reset()
        while True:
            try:
                await self.request("salas:resume" if seat.you else "salas:watch", address)
            except Refusal as refusal:
                if refusal.is_temporary or refusal.code in BUSY:
                    await asyncio.sleep(RETRY_SECONDS)
                    continue
                if refusal.code == "seat_taken":
                    self.connection.stop("displaced")
                else:
                    self._end_seat("no_room" if refusal.code == "no_room" else "seat_lost")
            return

    def _follow_place(self) -> None:
        found = _PLACE.match(self.connection.recovery.get("offset", ""))
        if (place := found[0] if found else "") != "-":
            if self.seat and place and place != self._place:
                self._end_seat("left")
            self._place = place

    def _give_up_on_room(self) -> None:
        """A room answers these, and so their callbacks end with the seat, or with a part of its log."""
        self.connection.give_up("salas:send", "salas:view")

    def _on_left(self, reason: str) -> None:
        self._give_up_on_room()
        self._end_seat(reason)
        if reason == "banned":
            self.connection.stop("refused", Refusal(reason, "You are banned from this server"))

    def _on_invited(self, invitation: dict[str, Any]) -> None:
        """Each new connection is told of all that are open, and the application once."""
        if (room := (invitation["game"], invitation["code"])) not in self._invitations:
            self._invitations.add(room)
            self.events.call("salas:invited", invitation)

    def _on_displaced(self) -> None:
        self._was_displaced_by_own = self.connection.has_abandoned
        if self._was_displaced_by_own:
            self.connection.retry_after_abandoned()
        else:
            self.connection.stop("displaced")

    def _on_view(self, latest: View) -> None:
        self._latest, view = latest, changes.copy(latest)
        self.view_count += 1
        if self.seat and self.seat.is_shown_by(view):
            self.seat.show(view)
            return
        early = self.early
        self._end_seat("left" if self._is_ready else "seat_lost")
        seat = self.seat = Seat(view, self)
        for event, payload in early:
            seat.receive(event, payload)
        self.rooms.call(seat.room)

    def _end_seat(self, reason: str) -> None:
        seat, self.seat, self.early = self.seat, None, []
        if seat:
            seat.end(reason)
