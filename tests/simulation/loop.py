"""An event loop on virtual time, whose processes can be stopped between any two steps."""

import asyncio
from contextvars import Context, ContextVar, copy_context

EPOCH = 1_800_000_000
PROCESS = ContextVar("process", default=None)


class Process:
    """Owns every task and callback that descends from its context. A killed one is frozen for good."""

    def __init__(self, kind):
        self.kind = kind
        self.dead = self.frozen = False
        self.held = []
        self.on_death = []
        self.context = Context()
        self.context.run(PROCESS.set, self)

    def later(self, seconds, callback, *args):
        asyncio.get_running_loop().call_later(seconds, callback, *args, context=self.context)

    def kill(self):
        self.dead = self.frozen = True
        for callback in self.on_death:
            callback()

    def thaw(self):
        self.frozen = self.dead
        held, self.held = self.held, []
        for callback, args, context in held:
            asyncio.get_running_loop().call_soon(callback, *args, context=context)


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self._now = 0.0
        self._selector = self
        self._clock_resolution = 1e-6

    def time(self):
        return self._now

    def wall_time(self):
        return EPOCH + self._now

    def select(self, timeout):
        assert timeout is not None, "every task waits, and no timer is set"
        self._now += timeout

    def call_soon(self, callback, *args, context=None):
        context = copy_context() if context is None else context
        return super().call_soon(_unless_frozen, callback, args, context, context=context)

    def call_at(self, when, callback, *args, context=None):
        context = copy_context() if context is None else context
        return super().call_at(when, _unless_frozen, callback, args, context, context=context)

    def _process_events(self, _events):
        pass

    def _write_to_self(self):
        pass


def _unless_frozen(callback, args, context):
    process = PROCESS.get()
    if process and process.frozen:
        process.held.append((callback, args, context))
    else:
        callback(*args)
