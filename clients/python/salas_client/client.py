"""The ways into a room and out of it, one at a time."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from secrets import token_hex
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import urlsplit

import aiohttp

from salas_client.connection import Options, Status
from salas_client.errors import Dropped, Interrupted, Refusal
from salas_client.identity import Owner, owner_of
from salas_client.listeners import Unsubscribe, call, only
from salas_client.room import Room
from salas_client.session import Session

FLAGS = ("recovery", "views", "changes", "resume", "codes", "notices")


class Identity(TypedDict, total=False):
    name: str | None
    key: str | None
    """The secret that identifies the player. By default each client is a new user."""
    token: str | Callable[[bool], Awaitable[str | None] | str | None] | None
    """A JWT. A function is called for every connection, with True after the server has refused one."""


class Client:
    """One connection, in one room at a time. It connects at once, so it needs a running event loop.

    Every way into a room waits for the connection, returns once there is a view, and raises a `Refusal`.
    """

    def __init__(
        self,
        url: str | Sequence[str],
        *,
        namespace: str = "/",
        flags: Iterable[str] = (),
        silence: float = 5,
        auth: Mapping[str, object] | None = None,
        http: aiohttp.ClientSession | None = None,
        **identity: Unpack[Identity],
    ) -> None:
        """Several addresses are tried in turn. `auth` sets keys of the handshake, and None removes one."""
        urls = [each.strip() for each in ([url] if isinstance(url, str) else url)]
        if not urls or any(urlsplit(each).scheme not in ("http", "https", "ws", "wss") for each in urls):
            raise ValueError(f"The url must begin with http: or https: {url!r}")
        self._flags = dict.fromkeys((*FLAGS, *flags), True)
        self._overrides = dict(auth or {})
        self._identity: Identity = {}
        self._own_key = token_hex(16)
        self._name_owner: Owner | None = None
        """Who was first admitted under the present name. Nobody else is given it."""
        self._entries = token_hex(16), 0
        """Numbers the ways into a room, so that one which is repeated opens no second room."""
        self._search: asyncio.Future[Any] | None = None
        self._session = Session(Options(urls, "/" + namespace.lstrip("/"), silence, http), self._auth)
        self._connection = self._session.connection
        self.on_status(self._note_name_owner)
        self.reconnect(**identity)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def status(self) -> Status:
        return self._connection.status

    @property
    def refusal(self) -> Refusal | None:
        """Why the status is `refused`."""
        return self._connection.refusal

    @property
    def user(self) -> str | None:
        """The player's public id, once known."""
        return self._session.user

    @property
    def room(self) -> Room | None:
        return self._session.seat.room if self._session.seat else None

    def now(self) -> float:
        """The server's time in seconds since 1970, as rules have it in `room.now`."""
        return self._connection.now()

    # Listening

    def on_status(self, listener: Callable[[Status], object]) -> Unsubscribe:
        """Called now, and with each new status."""
        call(listener, self.status)
        return self._connection.status_listeners.add(listener)

    def on_room(self, listener: Callable[[Room], object]) -> Unsubscribe:
        """Called with each new room, also one that the server chose."""
        return self._session.rooms.add(listener)

    def on_any(self, listener: Callable[[str, Any], object]) -> Unsubscribe:
        """Events that are about no room: the backend's, and Salas's own such as `salas:queued`."""
        return self._session.events.add(listener)

    def on(self, event: str, listener: Callable[[Any], object]) -> Unsubscribe:
        return self.on_any(only(event, listener))

    def on_invitation(self, listener: Callable[[dict[str, Any]], object]) -> Unsubscribe:
        return self.on("salas:invited", listener)

    def on_refusal(self, listener: Callable[[Refusal], object]) -> Unsubscribe:
        """Refusals that nothing waits for: of an `emit`, or just before the server ends a seat."""
        return self._session.refusals.add(listener)

    # The connection

    async def ready(self) -> None:
        """Wait until the client is connected, and back in its seat if it has one."""
        await self._session.when_ready()

    def reconnect(self, **changes: Unpack[Identity]) -> None:
        """Connect anew. The same user keeps their seat. For another, all ends with `user_changed`."""
        if unknown := changes.keys() - Identity.__annotations__.keys():
            raise TypeError(f"there is no option {min(unknown)!r}")
        identity = self._identity = self._identity | changes
        identity["key"] = identity.get("key") or self._own_key
        if "name" in changes:
            self._name_owner = None
        is_known = not callable(identity.get("token"))
        self._session.set_owner(owner_of({**identity, **self._overrides}) if is_known else None)
        self._connection.start()

    async def close(self) -> None:
        """Disconnect. The seat waits for its away time, as after a drop."""
        self._connection.stop("closed")
        await self._connection.wait_closed()

    async def _auth(self, refresh: bool) -> dict[str, object] | None:
        token = self._identity.get("token")
        try:
            given = token(refresh) if callable(token) else token
            given = await given if inspect.isawaitable(given) else given
        except Exception as error:
            self._session.refusals.call(Refusal("token", f"No token: {error!r}"))
            return None
        auth = {**self._flags, **self._identity, "token": given, **self._overrides}
        if self._name_owner not in (None, owner_of(auth)):
            auth["name"] = None
        return {name: value for name, value in auth.items() if value is not None}

    def _note_name_owner(self, status: Status) -> None:
        if status == "online":
            self._name_owner = self._name_owner or self._connection.owner

    # Entering

    async def create(self, game: str) -> Room:
        return await self.enter("salas:create", {"game": game})

    async def join(self, game: str, code: str) -> Room:
        return await self.enter("salas:join", {"game": game, "code": code})

    async def watch(self, game: str, code: str) -> Room:
        return await self.enter("salas:watch", {"game": game, "code": code})

    async def resume(self, game: str, code: str) -> Room:
        """Take this user's seat, from wherever it is."""
        return await self.enter("salas:resume", {"game": game, "code": code})

    async def play_bot(self, game: str, level: str | None = None) -> Room:
        return await self.enter("salas:play-bot", _given(game=game, level=level))

    async def invite(self, game: str, user: str, *, mode: str | None = None) -> Room:
        return await self.enter("salas:invite", _given(game=game, user=user, mode=mode))

    async def decline(self, game: str, code: str) -> None:
        await self._ask("salas:decline", {"game": game, "code": code})

    async def balances(self) -> dict[str, int]:
        return dict((await self._ask("salas:balances"))["items"])

    async def rooms(self) -> list[dict[str, str]]:
        """Those in which this user has a seat, latest first."""
        page = await self._ask("salas:rooms")
        found = list(page["items"])
        while cursor := page.get("next"):
            page = await self._ask("salas:rooms", {"cursor": cursor})
            found += page["items"]
        return found

    async def enter(self, event: str, payload: object = None) -> Room:
        """By one of a game's own entry events, such as `crearSala`."""
        self.cancel_quick_match()
        session, (client, number) = self._session, self._entries
        self._entries = client, number + 1
        entry = {"client": client, "number": number + 1, "event": event, "payload": payload}

        async def attempt(entered: list[Room]) -> None:
            view_count = session.view_count
            await session.request("salas:enter", entry)
            # The view comes in the same commit as the callback, and so before the answer to this.
            if not entered:
                await self._connection.check()
            if entered:
                return
            if self.room and session.view_count > view_count:
                # It was this client's own room, whose pinned events have now come twice.
                await session.refresh_view()
                return
            said, session.early = session.early[-1][1] if session.early else None, []
            why = said if isinstance(said, str) else f"{event} led to no room"
            raise Refusal("none_open" if said else "no_room", why)

        return await self._take_seat(attempt)

    async def quick_match(
        self,
        game: str,
        *,
        mode: str | None = None,
        party: str | None = None,
        party_size: int | None = None,
        on_bot_offer: Callable[[list[str]], object] | None = None,
    ) -> Room:
        """Cancelling it, as `asyncio.timeout` does, leaves the queue."""
        self.cancel_quick_match()
        wanted = _given(game=game, mode=mode, party=party, partySize=party_size)
        search = asyncio.ensure_future(self._take_seat(lambda _: self._wait_for_match(wanted, on_bot_offer)))
        self._search = search
        try:
            await asyncio.wait([search])
        except asyncio.CancelledError:
            if self._search is search:
                self.cancel_quick_match()
            raise
        if search.cancelled():
            raise Interrupted("cancelled")
        return search.result()

    def cancel_quick_match(self) -> None:
        """If a table was made just before this arrives, the player is seated all the same."""
        if self._search:
            self._search.cancel()
            self._search = None
            self._connection.tell("salas:cancel")

    async def _ask(self, event: str, payload: object = None) -> Any:
        return await self._session.persist(
            self._session.for_present_user(lambda: self._session.request(event, payload))
        )

    async def _take_seat(self, attempt: Callable[[list[Room]], Awaitable[None]]) -> Room:
        """Repeat it on each new connection, unless that was recovered into the seat which it asked for."""
        session, entered = self._session, list[Room]()
        request = session.for_present_user(lambda: asyncio.sleep(0) if entered else attempt(entered))
        async with session.in_order:
            await session.when_ready()
            if session.seat:
                await session.seat.sends.when_settled()
            with ExitStack() as listening:
                listening.callback(self.on_room(entered.append))
                await session.persist(request)
        room = entered[-1] if entered else self.room
        assert room
        return room

    async def _wait_for_match(
        self, wanted: dict[str, object], on_bot_offer: Callable[[list[str]], object] | None
    ) -> None:
        outcomes: asyncio.Queue[Exception | None] = asyncio.Queue()
        refusals: list[Refusal] = []
        is_queued = False

        def hear(event: str, payload: Any) -> None:
            nonlocal is_queued
            if event == "salas:queued":
                is_queued = True
                refusals.clear()
            elif event == "salas:bot-offer" and on_bot_offer:
                call(on_bot_offer, payload["levels"])
            elif event == "salas:cancelled" and is_queued:
                outcomes.put_nowait(refusals[-1] if refusals else Interrupted("cancelled"))

        def watch_connection(_status: Status) -> None:
            if not self._connection.is_connected:
                outcomes.put_nowait(Dropped())

        with ExitStack() as listening:
            listening.callback(self.on_room(lambda _: outcomes.put_nowait(None)))
            listening.callback(self.on_refusal(refusals.append))
            listening.callback(self.on_status(watch_connection))
            listening.callback(self.on_any(hear))
            await self._session.request("salas:quick-match", wanted)
            if error := await outcomes.get():
                raise error


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
