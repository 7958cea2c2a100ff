"""One client's connection: who it is, what state it is in, and its two directions.

CONNECTING  The client waits for its CONNECT reply, while its seat is resumed.
OPEN        Events flow both ways. In no other state is the client sent any.
CLOSING     The gateway has given up on the client, ignores its events, and waits for its transport.
LEAVING     The client has gone. Its last events, and then a Leave, are still on their way to its room.
CLOSED      Nothing is left to do.
"""

import asyncio
from collections.abc import Callable, Coroutine
from enum import Enum, auto
from typing import Any, NamedTuple

from salas import Player
from salas.engine import views
from salas.engine.identity import public_id
from salas.engine.routing import Namespace, QuickMatch
from services.gateway.auth.authenticator import ClientInfo
from services.gateway.connection.commands import Commands
from services.gateway.connection.context import Context
from services.gateway.connection.cursor import LogCursor
from services.gateway.connection.input_queue import InputQueue
from services.gateway.connection.stream import EventStream
from services.gateway.limits import Sender
from services.gateway.peer import Peer
from shared.messages import Answer, ClientEvent, Leave, LogPage
from shared.states import check_transition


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


class Connection:
    __slots__ = (
        "_is_sent_away",
        "client",
        "commands",
        "context",
        "id",
        "input",
        "namespace",
        "player",
        "quick_match",
        "schedule",
        "search",
        "state",
        "stream",
    )

    schedule: Callable[[Operation], None]
    """Has its dispatcher run an operation of the gateway's own, ahead of the client's waiting events."""

    def __init__(self, context: Context, peer: Peer, client: ClientInfo, namespace: Namespace) -> None:
        self.id = context.random.randbytes(8).hex()
        self.context = context
        self.client = client
        self.namespace = namespace
        self.state = CONNECTING
        self.player = Player("")
        """Has no id until the connection is accepted."""
        self.stream = EventStream(context, self.id, peer, namespace, client)
        self.input = InputQueue(context.settings, context.limits.events, self.stream)
        self.commands = Commands(context, self.id, self.stream)
        self.quick_match: asyncio.Task[None] | None = None
        """The wait for a table."""
        self.search: Search | None = None
        """The last quick match that the client asked for."""
        self._is_sent_away = False

    @property
    def cursor(self) -> LogCursor | None:
        """The client's room and seat, if it has one."""
        return self.stream.cursor

    @property
    def sender(self) -> Sender:
        return Sender(self.client.address, self.client.user or self.id)

    @property
    def closed(self) -> bool:
        """Whether the client has gone."""
        return self.state in (LEAVING, CLOSED)

    def become(self, state: ConnectionState) -> None:
        self.state = check_transition(TRANSITIONS, self.state, state)
        self.stream.muted = state is not OPEN

    def accept(self, pid: str) -> None:
        """Send the CONNECT reply. The `pid` is a secret, and the socket id is its hash."""
        client, player_id = self.client, public_id("pid", pid)
        self.become(OPEN)
        subject = client.subject if client.user and client.subject else ""
        self.player = Player(
            player_id, client.name, client.flags, client.user, subject=subject, claims=client.claims
        )
        self.stream.peer.accept(player_id, pid if client.recovery else None)

    def disconnect(self, *, discard_input: bool = False) -> None:
        """Close the transport. The client connects again, and recovers or starts afresh."""
        if discard_input:
            self.input.clear()
        if self.state in (CONNECTING, OPEN):
            self.become(CLOSING)
            self.stream.peer.close()

    def send_away(self) -> None:
        """Close the transport through no fault of the client's. What it has sent meanwhile still counts."""
        self._is_sent_away = True
        self.stream.peer.close()

    def roll_back(self, cursor: LogCursor, page: LogPage) -> None:
        """The log does not go on from what the client has seen. It starts again from a view."""
        self.stream.report_rollback(cursor, page)
        self.input.add(ClientEvent(views.EVENT, b"null", None), place=0)

    async def leave(self, cursor: LogCursor | None, *, for_good: bool = False) -> None:
        if cursor:
            await self.send_leave(cursor, dropped=False, for_good=for_good)

    def send_leave(
        self, cursor: LogCursor, *, dropped: bool, for_good: bool = False
    ) -> asyncio.Future[Answer]:
        if cursor is self.cursor:
            self.stream.follow(None)
        number = self.commands.next_number()
        return self.commands.request(
            Leave(*cursor.room, self.id, number, cursor.seat, dropped, for_good, self._is_sent_away)
        )

    def cancel_quick_match(self) -> None:
        if self.quick_match:
            self.quick_match.cancel()
            self.quick_match = None
