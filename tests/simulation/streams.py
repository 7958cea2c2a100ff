"""TCP for the direct streams: ordered both ways, until it is cut or goes silent."""

import asyncio
from types import SimpleNamespace

from tests.simulation.loop import PROCESS
from tests.simulation.transport import Pipe

CUT, SILENCE = 0.004, 0.002


class Network:
    def __init__(self, injector):
        self.injector = injector
        self.blocked = False
        self._listeners = []

    async def create_server(self, new_protocol, _host, _port, ssl):
        self._listeners.append((PROCESS.get(), new_protocol))
        port = len(self._listeners) - 1
        socket = SimpleNamespace(getsockname=lambda: ("", port))
        return SimpleNamespace(sockets=[socket], close=lambda: None)

    async def create_connection(self, new_protocol, _host, port, ssl):
        process, new_server_protocol = self._listeners[port]
        await self.injector.step()
        if process.dead:
            raise ConnectionRefusedError
        if self.blocked:
            await asyncio.Event().wait()
        client, server = End(self, PROCESS.get(), new_protocol()), End(self, process, new_server_protocol())
        client.other, server.other = server, client
        server.incoming.put(server.protocol.connection_made, server)
        client.protocol.connection_made(client)
        self.injector.counts["stream opened"] += 1
        return client, client.protocol


class End:
    """To its protocol it is a transport."""

    def __init__(self, network, process, protocol):
        self.protocol = protocol
        self.incoming = Pipe(process, network.injector.random)
        self.other = None
        self._network = network
        self._closing = self._silent = False
        process.on_death.append(self.close)

    def write(self, data):
        injector = self._network.injector
        self._silent |= self._network.blocked or injector.injects("stream silent", SILENCE)
        is_reset = self.other.is_closing() and not self._network.blocked
        if is_reset or injector.injects("stream cut", CUT):
            self.close()
        elif not self._silent:
            middle = injector.random.randrange(len(data))
            for part in (data[:middle], data[middle:]):
                self.other.incoming.put(self.other.receive, part)

    def receive(self, data):
        if not self._closing:
            self.protocol.data_received(data)

    def get_write_buffer_size(self):
        return 0

    def is_closing(self):
        return self._closing

    def close(self):
        if not self._closing:
            self._closing = True
            self.incoming.put(self.protocol.connection_lost, None)
            if not self._silent:
                self.other.incoming.put(self.other.close)

    abort = close
