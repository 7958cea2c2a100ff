"""The Python client behind the interface of `library`, so that one set of scenarios tests both."""

import asyncio
import inspect
import re

import salas_client
from tests.support.library import LibraryClient, Rejected


class PythonLibrary:
    def __init__(self):
        self._clients = []

    def connect(self, url, **options):
        self._clients.append(client := PythonClient(url, options))
        return client

    async def close_all(self):
        await asyncio.gather(*(client.client.close() for client in self._clients))


class PythonClient(LibraryClient):
    def __init__(self, url, options):
        super().__init__(None, None)
        self.client = client = salas_client.connect(url, **self._identity(options))
        client.on_status(lambda status: self.hear("(status)", status))
        client.on_refusal(lambda refusal: self.hear("(refusal)", refusal.code))
        client.on_any(self.hear)
        client.on_room(self._follow)

    def call(self, method, *args):
        if method == "issue":
            self._tokens = args[0]
            return _settled(lambda: None)
        if method == "reconnect":
            return _settled(lambda: self.client.reconnect(**self._identity(*args)))
        if method == "now":
            return _settled(lambda: self.client.now() * 1000)
        return _settled(lambda: _use(self.client, method, args))

    def in_room(self, method, *args):
        return _settled(lambda: _use(self._room, method, args[:2], **(args[2] if args[2:] else {})))

    def _follow(self, room):
        self._room = room
        room.on_view(lambda view: self.hear("(view)", view))
        room.on_any(self.hear)
        room.on_reset(lambda: self.hear("(reset)"))
        room.on_end(lambda reason: self.hear("(end)", reason))

    def _identity(self, options=()):
        """It has no storage, and no transport but WebSocket."""
        options = {
            name: value for name, value in dict(options).items() if name not in ("tab", "browser", "io")
        }
        if "tokens" in options:
            self._tokens, options["token"] = list(options.pop("tokens")), self._next_token
        return options

    async def _next_token(self, refresh):
        if self._tokens[0] is None:
            raise OSError(f"the issuer is down, and gave {self._tokens.pop(0)}")
        if refresh and len(self._tokens) > 1:
            del self._tokens[0]
        return self._tokens[0]


def _use(target, name, args, **options):
    member = getattr(target, re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", name))
    return member(*args, **options) if callable(member) else member


def _settled(start):
    value = start()

    async def outcome():
        try:
            result = await value if inspect.isawaitable(value) else value
        except (salas_client.Refusal, salas_client.Interrupted) as error:
            raise Rejected(type(error).__name__, error.code, str(error)) from None
        return result.view if isinstance(result, salas_client.Room) else result

    return asyncio.ensure_future(outcome())
