"""The Redis inside `salas up`. With a data folder, no reply is read until what it shows is on disk.

fakeredis runs the commands. After each round trip, the fields and members that they changed go to the rooms
file in one transaction. If that fails, every command is refused until it succeeds, as by a real Redis that
cannot write. The change is then like any whose reply was lost: its sender repeats it, and is told the result.

fakeredis has no public way to follow writes, so this file relies on `_run_command` and on its `Database`.
Nor does it know a script's flags, so importing this file makes it pass over them.
"""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Collection, Sequence
from functools import partial
from hashlib import sha1
from pathlib import Path
from typing import Any, Self

from fakeredis import FakeAsyncRedis, FakeAsyncRedisConnection, FakeRedis, FakeServer
from fakeredis.commands_mixins.scripting_mixin import ScriptingCommandsMixin
from redis.exceptions import ResponseError

from salas_cli import rooms_file, snapshot
from salas_cli.rooms_file import Key, RoomsFile
from shared.errors import StartupError
from shared.store import Keys, Store

SWEEP_SECONDS = 5

_MEMBERS_NAMED: dict[str, Callable[[Sequence[bytes]], Sequence[bytes]]] = {
    "hset": lambda arguments: arguments[1::2],
    "hdel": lambda arguments: arguments[1:],
    # Options come before the pairs, so count from the end. Taking an option for a member does no harm.
    "zadd": lambda arguments: arguments[:0:-2],
    "zrem": lambda arguments: arguments[1:],
    "pexpire": lambda _: (),
}
"""What these commands can change in their key. After any other write, the whole key is compared."""

_eval = ScriptingCommandsMixin.eval


def _eval_without_flags(socket: Any, script: bytes, *rest: Any) -> Any:
    if script.startswith(b"#!"):
        name, script = sha1(script, usedforsecurity=False).hexdigest().encode(), b"--" + script
        socket._server.script_cache[name] = script
    return _eval(socket, script, *rest)


ScriptingCommandsMixin.eval = _eval_without_flags  # type: ignore[method-assign]


class _Saver:
    """Follows what commands change in a fakeredis database, and writes it to the file."""

    def __init__(self, database: Any, file: RoomsFile, keys: Keys) -> None:
        self.problem: str | None = None
        self._database = database
        self._file = file
        self._changed: dict[bytes, set[bytes] | None] = {}
        """The members that may have changed in each key, or None for any."""
        self._command: tuple[str, Sequence[bytes]] = ("", ())
        # These change all the time with nobody playing. Were a power cut to take their last changes back,
        # the outage would look longer and rooms would wake sooner, so they do not wait for the disk.
        routine = [keys.heartbeats, keys.gateways, keys.probe(), keys.probe(0), keys.due(0)]
        self._routine = {name.encode() for name in routine}
        database.notify_watch = partial(self._note_write, database.notify_watch)

    def run_command(self, run: Any, function: Any, signature: Any, arguments: Any, *rest: Any) -> Any:
        self._command = signature.name, arguments
        return run(function, signature, arguments, *rest)

    def save(self) -> None:
        if not self._changed:
            return
        try:
            keys = [self._read(name, members) for name, members in self._changed.items()]
            # Nor does a key that has only been given longer to live.
            sync = any(key.name not in self._routine and key.only != set() for key in keys)
            self._file.save(keys, int(self._database.time * 1000), sync=sync)
        except sqlite3.Error as error:
            self.problem = f"cannot write to {self._file.path}: {error}"
            raise ResponseError(self.problem, status_code="MISCONF") from None
        self._changed.clear()
        self.problem = None

    def _note_write(self, notify_watch: Callable[[bytes], None], name: bytes) -> None:
        """Called just before the database takes a changed key, so a new one is not in it yet."""
        command, arguments = self._command
        members = self._changed.setdefault(name, set())
        if members is not None and command in _MEMBERS_NAMED and name in self._database:
            members.update(_MEMBERS_NAMED[command](arguments))
        else:
            self._changed[name] = None
        notify_watch(name)

    def _read(self, name: bytes, only: Collection[bytes] | None) -> Key:
        if (item := self._database.get(name)) is None:
            return Key(name, "string", None, {})
        value, expires = item.value, item.expireat and round(item.expireat * 1000)
        if isinstance(value, bytes):
            return Key(name, "string", expires, {0: value})
        if isinstance(value, list):
            return Key(name, "list", expires, dict(enumerate(value)))
        kind = value.model_type().decode()
        if only is None or not self._file.has(name):
            return Key(name, kind, expires, dict(value.items()))
        return Key(name, kind, expires, {member: value[member] for member in only if member in value}, only)


def _saving_connection(saver: _Saver) -> type[FakeAsyncRedisConnection]:
    class SavingConnection(FakeAsyncRedisConnection):
        async def _connect(self) -> None:
            await super()._connect()
            socket: Any = self._sock
            socket._run_command = partial(saver.run_command, socket._run_command)

        async def send_packed_command(self, command: Any, check_health: bool = True) -> None:
            saver.save()
            await super().send_packed_command(command, check_health)
            try:
                saver.save()
            except BaseException:
                # This discards the replies.
                await self.disconnect(nowait=True)
                raise

    return SavingConnection


class _FolderStore(Store):
    def __init__(self, server: FakeServer, keys: Keys, saver: _Saver) -> None:
        client = FakeAsyncRedis(server=server, connection_class=_saving_connection(saver))
        super().__init__(client, keys, url="")
        self._saver = saver

    async def not_ready_reason(self) -> str | None:
        """Whoever runs `salas up` knows of a folder, and of no Redis."""
        reason = await super().not_ready_reason()
        return self._saver.problem or reason


class EmbeddedRedis:
    """As a context, it holds the folder's file open. As a service, it frees the keys that have expired."""

    store: Store

    def __init__(self, prefix: str, folder: Path | None) -> None:
        self._keys = Keys(prefix, tags=1)
        self._folder = folder
        self._server = FakeServer()
        self._redis: Any = FakeRedis(server=self._server)
        self._saver: _Saver | None = None
        self._open = contextlib.ExitStack()

    def __enter__(self) -> Self:
        if self._folder is None:
            self.store = Store(FakeAsyncRedis(server=self._server), self._keys, url="")
            return self
        with contextlib.ExitStack() as stack:
            _prepare(path := self._folder / rooms_file.FILE, self._folder / snapshot.FILE)
            file = stack.enter_context(contextlib.closing(RoomsFile(path)))
            for key in file.load():
                self._restore(key)
            self._saver = _Saver(self._server.dbs[0], file, self._keys)
            self.store = _FolderStore(self._server, self._keys, self._saver)
            self._open = stack.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._open.close()
        if self._saver and self._saver.problem and not failure:
            raise StartupError(f"{self._saver.problem}. Every move that was shown is kept")

    async def run(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            # fakeredis frees an expired key only when it is asked for that key, or for their number.
            self._redis.dbsize()

    async def drain(self) -> None:
        pass

    async def not_ready_reason(self) -> str | None:
        return None

    def _restore(self, key: Key) -> None:
        redis = self._redis
        match key.kind:
            case "hash":
                redis.hset(key.name, mapping=key.members)
            case "zset":
                redis.zadd(key.name, key.members)
            case "list":
                redis.rpush(key.name, *key.members.values())
            case "string":
                redis.set(key.name, key.members[0])
        if key.expires is not None:
            redis.pexpireat(key.name, key.expires)


def _prepare(path: Path, old: Path) -> None:
    """A new file begins with the rooms of the folder's snapshot, if it has one."""
    if not old.exists():
        if not path.exists():
            RoomsFile.create(path, [])
    elif not path.exists():
        RoomsFile.create(path, snapshot.read(old))
        old.replace(old.with_name(f"{old.name}.imported"))
    else:
        raise StartupError(f"both {path} and {old.name} hold rooms: move away the one to do without")
