"""All of a gateway's connections, and the delivery of rooms' notices to them. It knows nothing of HTTP."""

import asyncio
from collections.abc import Collection, Sequence
from functools import partial
from random import Random

import structlog

from salas.refusal import ENGLISH
from services.gateway import metrics
from services.gateway.auth.authenticator import Authenticator, Denied, may_use_pid
from services.gateway.auth.feed import UserFeed
from services.gateway.budget import Buffers, Holding, Slots
from services.gateway.bus.client import BusClient
from services.gateway.connection.connection import Connection
from services.gateway.connection.context import Context
from services.gateway.connection.delay import RunningClock
from services.gateway.connection.dispatcher import Dispatcher
from services.gateway.connection.fan_out import FanOut
from services.gateway.connection.flows import account, resume
from services.gateway.limits import Limits
from services.gateway.peer import Handshake, Peer
from shared.accounts import NOTICES, UserNotice
from shared.bus import Bus
from shared.catalogue import Catalogue
from shared.messages import Answer, Done, Leave, LogPage, RoomNotice, Update
from shared.metrics import count_refusal
from shared.settings import Settings
from shared.ticks import tick
from shared.timing import HEARTBEAT_SECONDS, SILENT_SECONDS, gateway_wait_ms

QUIET_ROOM_SECONDS = 3 * SILENT_SECONDS
"""How often rooms are checked for an update that is overdue."""

log = structlog.get_logger()


class ConnectionRegistry:
    def __init__(self, settings: Settings, catalogue: Catalogue, bus: Bus, random: Random) -> None:
        self.settings = settings
        self.catalogue = catalogue
        self.bus = bus
        self.id = random.randbytes(6).hex()
        """New at each start, so that a restarted gateway is not taken for the one that died."""
        self.now = asyncio.get_running_loop().time
        self.auth = Authenticator(settings)
        self.limits = Limits(settings)
        self.slots = Slots(is_shared_out=settings.rate_limits)
        self.buffers = Buffers(settings.max_buffer_bytes, settings.max_queued_bytes)
        self.buffers.sources.append(self._holdings)
        self.bus_client = BusClient(
            bus, self.id, self._deliver, self._catch_up, accepts_streams=settings.stream
        )
        self.feed = UserFeed(self.bus_client, self._expel, self._deliver_to_users)
        bus.subscribe(NOTICES, self.feed.hurry)
        self.dispatchers: dict[str, Dispatcher] = {}
        """By their connections' ids."""
        self._fan_out = FanOut(self._deliver_update)
        config = catalogue.config(settings, random)
        self.context = Context(
            settings,
            config,
            self.limits,
            self.buffers,
            self.bus_client,
            self.feed,
            random,
            self.now,
            RunningClock(self.now),
        )
        for game in catalogue.games.values():
            metrics.start_at_zero(game)

    @property
    def connections(self) -> list[Connection]:
        return [dispatcher.connection for dispatcher in self.dispatchers.values()]

    async def run(self) -> None:
        key_set = self.auth.tokens and self.auth.tokens.key_set
        await asyncio.gather(
            *([key_set.run()] if key_set else []),
            self.feed.run(),
            self.bus_client.run(),
            self._fan_out.run(),
            self._clean_up_quotas(),
            self._check_quiet_rooms(),
            self._watch_link(),
        )

    def connect(self, peer: Peer, handshake: Handshake) -> Dispatcher:
        """Take in a client. Raises `Denied`."""
        client = self.auth.admit(handshake)
        if client.user in self.feed.banned:
            count_refusal("banned")
            raise Denied(ENGLISH["banned"])
        if not self.slots.allows_user(client.user, self.settings.max_connections - len(self.dispatchers)):
            count_refusal("fair_share")
            raise Denied(ENGLISH["fair_share"])
        self.slots.count_connection(client.user, 1)
        namespace = self.catalogue.namespaces[handshake.namespace]
        connection = Connection(self.context, peer, client, namespace)
        dispatcher = self.dispatchers[connection.id] = Dispatcher(connection, self._forget)
        pid = handshake.auth.get("pid")
        if client.recovery and isinstance(pid, str) and pid and may_use_pid(client, pid):
            connection.schedule(partial(resume.resume, pid=pid, offset=handshake.auth.get("offset")))
        else:
            resume.start_afresh(connection)
        return dispatcher

    def _forget(self, connection: str) -> None:
        self.slots.count_connection(self.dispatchers.pop(connection).connection.client.user, -1)

    def _holdings(self) -> list[Holding]:
        """Views are no part of these. When they take too much they are forgotten, and go whole next time."""
        views = [cursor.view for connection in self.connections if (cursor := connection.cursor)]
        if (
            sum({id(part): len(part) for view in views for part in view.parts}.values())
            > self.buffers.capacity / 2
        ):
            for view in views:
                view.parts = ()
        return [each.holding() for each in self.dispatchers.values() if each.busy]

    def _expel(self, users: Collection[str]) -> None:
        for connection in self.connections:
            if connection.client.user in users:
                connection.schedule(account.expel)

    def _deliver_to_users(self, events: Sequence[UserNotice]) -> None:
        by_user: dict[str, list[UserNotice]] = {}
        for event in events:
            by_user.setdefault(event.user, []).append(event)
        for connection in self.connections if events else ():
            for event in by_user.get(connection.client.user, ()):
                account.deliver(connection, event)

    def _deliver(self, notice: RoomNotice) -> None:
        if isinstance(notice, Update):
            self._fan_out.add(notice)
        elif isinstance(notice, Answer):
            self.dispatchers.get(notice.connection, self.bus_client).on_answer(notice)
        elif isinstance(notice, LogPage):
            if dispatcher := self.dispatchers.get(notice.request.connection):
                dispatcher.on_log_page(notice)
        elif dispatcher := self.dispatchers.get(notice.connection):
            dispatcher.on_unseated(notice)

    def _deliver_update(self, update: Update) -> None:
        room, now = (update.game, update.code), self.context.clock.read()
        for connection_id, seat, done in update.listeners:
            dispatcher = self.dispatchers.get(connection_id)
            if dispatcher and (cursor := dispatcher.stream.cursor) and cursor.is_for(room, seat):
                dispatcher.on_update(cursor, update, now, done)
                continue
            if dispatcher and done:
                dispatcher.on_answer(Done(connection_id, done))
            if not (dispatcher and dispatcher.busy):
                # A seat that nobody here holds. Number 0 is no command's, so its answer changes nothing.
                leave = Leave(*room, connection_id, 0, seat, dropped=dispatcher is None)
                self.bus_client.to_rooms.post_once(leave)

    def _catch_up(self) -> None:
        """A link has broken, or Redis has lost writes, so any room's log may have changed."""
        for connection in self.connections:
            connection.stream.catch_up()

    async def _check_quiet_rooms(self) -> None:
        while True:
            await asyncio.sleep(QUIET_ROOM_SECONDS)
            for connection in self.connections:
                connection.stream.catch_up_if_quiet()
                connection.stream.refresh_sealed_offset()

    async def _watch_link(self) -> None:
        """Before rooms stop waiting for this gateway, send away the players who can resume through another.

        A broker that is down, or blocks publishers, does so for every gateway, so then they may as well stay.
        """
        patience = gateway_wait_ms(round(self.settings.away_seconds * 1000)) / 1000 * 2 / 3
        heard_at = self.now()
        while True:
            await tick(HEARTBEAT_SECONDS)
            self.context.clock.read()
            if not self.bus.is_silent:
                heard_at = self.now()
            elif self.now() - heard_at > patience:
                heard_at = self.now()
                if movable := [c for c in self.connections if c.cursor and c.client.recovery]:
                    log.warning("still cut off, so players are sent to other gateways", players=len(movable))
                for connection in movable:
                    connection.send_away()

    async def _clean_up_quotas(self) -> None:
        while True:
            await tick(1)
            self.limits.forget_idle()
