"""All of a gateway's connections, and the delivery of rooms' notices to them. It knows nothing of HTTP."""

import asyncio
from functools import partial
from random import Random

from services.gateway import metrics, router
from services.gateway.auth import Authenticator
from services.gateway.bus_client import BusClient
from services.gateway.connection import Connection, Handlers
from services.gateway.context import Context
from services.gateway.flows import resume
from services.gateway.limits import Limits
from services.gateway.peer import Handshake, Peer
from shared.bus import Bus
from shared.catalogue import Catalogue
from shared.messages import Answer, Leave, LogPage, RoomNotice, Unseated, Update
from shared.settings import Settings

QUOTA_CLEANUP_SECONDS = 1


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
        self.bus_client = BusClient(bus, self.id, self._deliver, self._catch_up)
        self.connections: dict[str, Connection] = {}
        config = catalogue.config(settings, random)
        self._context = Context(settings, config, self.limits, self.bus_client, random, self.now)
        self._handlers = Handlers(router.operation_for, router.after_dismissal, self._remove)
        for game in catalogue.games.values():
            metrics.start_at_zero(game)

    async def run(self) -> None:
        await asyncio.gather(self.bus_client.run(), self._clean_up_quotas())

    def connect(self, peer: Peer, handshake: Handshake) -> Connection:
        """Take in a client. Raises `Denied`."""
        client = self.auth.admit(handshake)
        namespace = self.catalogue.namespaces[handshake.namespace]
        connection = Connection(self._context, self._handlers, peer, client, namespace)
        self.connections[connection.id] = connection
        pid = handshake.auth.get("pid")
        if client.recovery and isinstance(pid, str) and pid:
            connection.schedule(partial(resume.resume, pid=pid, offset=handshake.auth.get("offset")))
        else:
            resume.start_afresh(connection)
        return connection

    def _remove(self, connection: Connection) -> None:
        del self.connections[connection.id]

    def _deliver(self, notice: RoomNotice) -> None:
        if isinstance(notice, Update):
            self._deliver_update(notice)
        elif isinstance(notice, Answer):
            if connection := self.connections.get(notice.connection):
                connection.on_answer(notice)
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
        """The link to the broker is back, and any update may have been lost meanwhile."""
        for connection in self.connections.values():
            connection.stream.catch_up()

    async def _clean_up_quotas(self) -> None:
        while True:
            await asyncio.sleep(QUOTA_CLEANUP_SECONDS)
            self.limits.forget_idle()
