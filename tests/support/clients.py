"""Opening clients of every kind, and closing them all when a test ends."""

import asyncio
import itertools
import json

import socketio

from tests.support.inbox import ACK, Event, Inbox
from tests.support.wire import ENGINE_IO, Poller, RawClient, WsClient


class PythonClient(Inbox):
    """python-socketio's own client."""

    def __init__(self):
        super().__init__()
        self.sio = socketio.AsyncClient(reconnection=False, handle_sigint=False)
        self.sio.on("*", lambda name, *args: self.receive(Event(name, list(args))))
        self._emits = []

    def emit(self, name, *args, ack=False):
        callback = (lambda *answer: self.receive(Event(ACK, list(answer)))) if ack else None
        self._emits.append(asyncio.create_task(self.sio.emit(name, args, callback=callback)))

    async def close(self):
        await asyncio.gather(*self._emits)
        await self.sio.disconnect()


class Clients:
    """Each client goes to the next of `urls` in turn, unless it is given a `url` of its own."""

    def __init__(self, bridge, http, urls=()):
        self._bridge, self._http = bridge, http
        self._urls = itertools.cycle(urls)
        self._open = []

    def on(self, deployment):
        """Clients of this deployment, which are closed with ours."""
        return self._keep(Clients(self._bridge, self._http, deployment.urls))

    async def stock(self, url=None, **options):
        """The JS client. Options: `transports`, `auth`, `headers`, `reconnection`, and the rest of `io()`."""
        return await self._keep(self._bridge.open(self._url(url), **options)).connected()

    async def many(self, count, **options):
        return await asyncio.gather(*(self.stock(**options) for _ in range(count)))

    async def python(self, url=None, **options):
        client = self._keep(PythonClient())
        await client.sio.connect(self._url(url), wait_timeout=20, **options)
        client.id = client.sio.get_sid()
        return client

    async def raw(self, url=None, *, auth=None, handshake=True, **options):
        """Socket.IO by hand over a WebSocket. Options are those of aiohttp's `ws_connect`."""
        socket = await self._http.ws_connect(
            f"{self._url(url)}{ENGINE_IO}websocket", max_msg_size=0, **options
        )
        client = self._keep(RawClient(socket))
        if handshake:
            await client.handshake(auth)
        return client

    async def ws(self, url=None, *, auth=None, namespace=None, handshake=True, **options):
        query = {} if auth is None else {"auth": json.dumps(auth)}
        query |= {"namespace": namespace} if namespace else {}
        socket = await self._http.ws_connect(f"{self._url(url)}/ws", params=query, max_msg_size=0, **options)
        client = self._keep(WsClient(socket))
        if handshake:
            client.id = (await client.expect("connect"))["sid"]
        return client

    async def poller(self, url=None):
        poller = self._keep(Poller(self._http, self._url(url)))
        await poller.handshake()
        return poller

    async def close(self):
        opened, self._open = self._open, []
        await asyncio.gather(*(client.close() for client in opened))

    def _url(self, url):
        return url or next(self._urls)

    def _keep(self, client):
        self._open.append(client)
        return client
