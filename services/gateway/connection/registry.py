"""All of a gateway's connections, and the delivery of rooms' notices to them. It knows nothing of HTTP."""

import asyncio
from collections.abc import Collection
from functools import partial
from random import Random

import structlog

from salas.refusal import ENGLISH
from services.gateway import metrics
from services.gateway.auth.authenticator import Authenticator, Denied, may_use_pid
from services.gateway.auth.bans import BanList
from services.gateway.bus.client import BusClient
from services.gateway.connection import router
from services.gateway.connection.connection import Connection, Handlers
from services.gateway.connection.context import Context
from services.gateway.connection.fan_out import FanOut
from services.gateway.connection.flows import account, resume
from services.gateway.limits import Limits
from services.gateway.peer import Handshake, Peer
from shared.bus import Bus
from shared.catalogue import Catalogue
from shared.messages import Answer, Leave, LogPage, RoomNotice, Unseated, Update
from shared.metrics import count_refusal
from shared.outages import gateway_wait_ms
from shared.settings import Settings

QUOTA_CLEANUP_SECONDS = 1
QUIET_ROOM_SECONDS = 15
"""A room that exists sends an update at least every 10 s."""
LINK_CHECK_SECONDS = 0.5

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
        self.bus_client = BusClient(
            bus, self.id, self._deliver, self._catch_up, accepts_streams=settings.stream
        )
        self.bans = BanList(self.bus_client, self._expel)
        self.connections: dict[str, Connection] = {}
        self._fan_out = FanOut(self._deliver_update)
        config = catalogue.config(settings, random)
        self.context = Context(settings, config, self.limits, self.bus_client, random, self.now)
        self._handlers = Handlers(router.operation_for, router.after_dismissal, self._remove)
        for game in catalogue.games.values():
            metrics.start_at_zero(game)

    async def run(self) -> None:
        key_set = self.auth.tokens and self.auth.tokens.key_set
        await asyncio.gather(
            *([key_set.run()] if key_set else []),
            self.bans.run(),
            self.bus_client.run(),
            self._fan_out.run(),
            self._clean_up_quotas(),
            self._check_quiet_rooms(),
            self._watch_link(),
        )

    def connect(self, peer: Peer, handshake: Handshake) -> Connection:
        """Take in a client. Raises `Denied`."""
        client = self.auth.admit(handshake)
        if client.user in self.bans.users:
            count_refusal("banned")
            raise Denied(ENGLISH["banned"])
        namespace = self.catalogue.namespaces[handshake.namespace]
        connection = Connection(self.context, self._handlers, peer, client, namespace)
        self.connections[connection.id] = connection
        pid = handshake.auth.get("pid")
        if client.recovery and isinstance(pid, str) and pid and may_use_pid(client, pid):
            connection.schedule(partial(resume.resume, pid=pid, offset=handshake.auth.get("offset")))
        else:
            resume.start_afresh(connection)
        return connection

    def _expel(self, users: Collection[str]) -> None:
        for connection in list(self.connections.values()):
            if connection.client.user in users:
                connection.schedule(account.expel)

    def _remove(self, connection: Connection) -> None:
        del self.connections[connection.id]

    def _deliver(self, notice: RoomNotice) -> None:
        if isinstance(notice, Update):
            self._fan_out.add(notice)
        elif isinstance(notice, Answer):
            if connection := self.connections.get(notice.connection):
                connection.on_answer(notice)
            else:
                self.bus_client.on_answer(notice)
        elif isinstance(notice, LogPage):
            if connection := self.connections.get(notice.request.connection):
                connection.on_log_page(notice)
        elif isinstance(notice, Unseated) and (connection := self.connections.get(notice.connection)):
            connection.on_unseated(notice)

    def _deliver_update(self, update: Update) -> None:
        room = (update.game, update.code)
        for connection_id, seat in update.listeners:
            connection = self.connections.get(connection_id)
            if connection and (cursor := connection.stream.cursor) and cursor.is_for(room, seat):
                connection.on_update(cursor, update)
            elif not (connection and connection.busy):
                # A seat that nobody here holds. Number 0 is no command's, so its answer changes nothing.
                leave = Leave(*room, connection_id, 0, seat, dropped=connection is None)
                self.bus_client.to_rooms.post_once(leave)

    def _catch_up(self) -> None:
        """The link to the broker is back, or Redis has lost writes: any room's log may have changed."""
        for connection in self.connections.values():
            connection.stream.catch_up()

    async def _check_quiet_rooms(self) -> None:
        while True:
            await asyncio.sleep(QUIET_ROOM_SECONDS)
            for connection in self.connections.values():
                connection.stream.catch_up_if_quiet()
                connection.stream.refresh_sealed_offset()

    async def _watch_link(self) -> None:
        """Before rooms stop waiting for this gateway, send away the players who can resume through another.

        A broker that is down, or blocks publishers, does so for every gateway, so then they may as well stay.
        """
        patience = gateway_wait_ms(round(self.settings.away_seconds * 1000)) / 1000 * 2 / 3
        heard_at = self.now()
        while True:
            await asyncio.sleep(LINK_CHECK_SECONDS)
            if not self.bus.is_silent:
                heard_at = self.now()
            elif self.now() - heard_at > patience:
                heard_at = self.now()
                if movable := [c for c in self.connections.values() if c.cursor and c.client.recovery]:
                    log.warning("still cut off, so players are sent to other gateways", players=len(movable))
                for connection in movable:
                    connection.disconnect()

    async def _clean_up_quotas(self) -> None:
        while True:
            await asyncio.sleep(QUOTA_CLEANUP_SECONDS)
            self.limits.forget_idle()
