"""What every kind of client has in common: its events in order, and assertions on the next one."""

import asyncio
import time
from dataclasses import dataclass, field
from unittest.mock import ANY

PATIENCE = 20
ACK = "(ack)"
OFFSET_CARRIERS = ("salas:entering", "salas:position")


@dataclass
class Event:
    name: str
    args: list
    offset: str | None = None
    at: float = field(default_factory=time.time, repr=False, compare=False)

    @property
    def data(self):
        return self.args[0] if self.args else None


class Inbox:
    """`history` is all that ever arrived. The methods consume it in order, without the offset carriers."""

    id = None

    def __init__(self):
        self.history = []
        self._unread = asyncio.Queue()

    def __repr__(self):
        return f"<{type(self).__name__} {self.id}>"

    def receive(self, event):
        self.history.append(event)
        if event.name not in OFFSET_CARRIERS:
            self._unread.put_nowait(event)

    async def patiently(self, awaitable, what, timeout=PATIENCE):
        __tracebackhide__ = True
        try:
            async with asyncio.timeout(timeout):
                return await awaitable
        except TimeoutError:
            raise AssertionError(
                f"{self} waited {timeout} s for {what}. Its last events: {self.history[-6:]!r:.2000}"
            ) from None

    async def next(self, timeout=PATIENCE, *, what="an event"):
        __tracebackhide__ = True
        return await self.patiently(self._unread.get(), what, timeout)

    async def expect(self, name, *args, timeout=PATIENCE):
        """The very next event is `name`, with exactly `args` if any are given. Returns its payload."""
        __tracebackhide__ = True
        event = await self.next(timeout, what=repr(name))
        assert (event.name, event.args) == (name, list(args) or ANY)
        return event.data

    async def expect_bare(self, name):
        """The very next event is `name`, with no payload."""
        __tracebackhide__ = True
        event = await self.next(what=repr(name))
        assert (event.name, event.args) == (name, [])

    async def expect_ack(self, *args):
        """The very next thing is the answer to an `emit(..., ack=True)`."""
        __tracebackhide__ = True
        return await self.expect(ACK, *args)

    async def until(self, name, *args, timeout=PATIENCE):
        """Skip to the first `name`, with exactly `args` if any are given. Returns its payload."""
        __tracebackhide__ = True

        async def skip():
            while True:
                event = await self._unread.get()
                if (event.name, event.args) == (name, list(args) or ANY):
                    return event.data

        return await self.patiently(skip(), f"{name!r} {args or ''}", timeout)

    def unread(self):
        """Take all that has arrived and was not read."""
        return [self._unread.get_nowait() for _ in range(self._unread.qsize())]

    async def view(self):
        """Ask for the view, and assert that nothing comes before it: a proof of silence with no sleep."""
        __tracebackhide__ = True
        self.emit("salas:view")
        return await self.expect("salas:view")

    def emit(self, name, *args, ack=False):
        raise NotImplementedError
