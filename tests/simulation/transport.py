"""One connection between a client and a gateway: ordered both ways, until it breaks."""

from collections import deque

from msgspec import json

from services.gateway.peer import Handshake
from shared.messages import ClientEvent


class Pipe:
    """Runs callbacks in another process, later and in order."""

    def __init__(self, process, random):
        self._process, self._random = process, random
        self._queue = deque()

    def put(self, callback, *args):
        self._queue.append((callback, args))
        self._process.later(self._random.uniform(0.001, 0.02), self._next)

    def _next(self):
        callback, args = self._queue.popleft()
        callback(*args)


class Transport:
    """To the gateway it is a `Peer`."""

    def __init__(self, client, process, registry, auth):
        self._client, self._process = client, process
        self._up, self._down = Pipe(process, client.random), Pipe(client.process, client.random)
        self._connection = None
        self._closed = self.deaf = False
        self._up.put(self._connect, registry, Handshake("203.0.113.1", False, True, auth))
        process.on_death.append(self.close)

    def _connect(self, registry, handshake):
        self._connection = registry.connect(self, handshake)

    # The client's end

    def emit(self, event, payload):
        message = ClientEvent(event, json.encode(payload), None)
        self._up.put(lambda: self._connection.receive(message, len(message.payload)))

    def end(self, *, dropped, unnoticed_for=0):
        self._client.process.later(
            unnoticed_for, self._up.put, lambda: self._connection.close(dropped=dropped)
        )

    # The gateway's end

    def accept(self, socket_id, pid):
        self._tell(self._client.on_connect, socket_id, pid)

    def event(self, text, offset):
        return text, offset

    def send(self, frames):
        for text, offset in frames:
            name, *arguments = json.decode(text)
            self._tell(self._client.on_event, name, arguments + ([offset.decode()] if offset else []))

    def send_with_receipt(self, frames, received):
        self.send(frames)
        self._tell(self._up.put, received)

    def close(self):
        self._tell(self._client.drop)
        self._closed = True

    def _tell(self, callback, *args):
        if not self._closed and not self.deaf:
            self._down.put(lambda: self._client.transport is self and callback(*args))
