"""A TCP proxy on loopback, with which a test takes a shared server away from one client alone."""

import asyncio
from contextlib import suppress

from salas_cli.launcher import free_port


class TcpProxy:
    def __init__(self, target, host="127.0.0.1", port=None):
        self.host, self.port = host, port or free_port()
        self.redis_url = f"redis://127.0.0.1:{self.port}"
        self.amqp_url = f"amqp://guest:guest@127.0.0.1:{self.port}/"
        self.drops_requests = self.drops_replies = self.stays_half_open = False
        self.delay = 0
        """Seconds for which it holds what clients send."""
        self.writers = set()
        self.target = target
        """The port to which new connections are relayed."""
        self.traffic = None
        """Set it to a bytearray, and it collects what either side sends. A frozen proxy stops reading."""
        self._flowing = asyncio.Event()
        self._flowing.set()

    async def __aenter__(self):
        await self.open()
        return self

    async def __aexit__(self, *_):
        self.close()

    async def open(self):
        self._server = await asyncio.start_server(self._relay, self.host, self.port)

    def close(self):
        self._server.close()
        self._flowing.set()
        self.drop_connections()

    async def connect(self):
        return await asyncio.open_connection("127.0.0.1", self.target)

    def freeze(self):
        """Let nothing through in either direction, not even a close, as a broken network would."""
        self._flowing.clear()

    def thaw(self):
        self._flowing.set()

    def drop_connections(self):
        for writer in self.writers:
            writer.transport.abort()

    async def _relay(self, from_client, to_client):
        await self._flowing.wait()
        try:
            from_server, to_server = await self.connect()
        except ConnectionError:
            to_client.close()
            return
        self.writers |= {to_client, to_server}
        if not self._server.is_serving():
            self.drop_connections()
        await asyncio.gather(
            self._forward(from_client, to_server, False), self._forward(from_server, to_client, True)
        )
        self.writers -= {to_client, to_server}

    async def _forward(self, reader, writer, is_reply):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                if self.traffic is not None:
                    self.traffic += data
                if self.delay and not is_reply:
                    await asyncio.sleep(self.delay)
                await self._flowing.wait()
                if not (writer.is_closing() or (self.drops_replies if is_reply else self.drops_requests)):
                    writer.write(data)
        await self._flowing.wait()
        if not self.stays_half_open:
            writer.close()
