"""The Redis inside `salas up`, and the file in which its keys outlast the process."""

import asyncio
import os
from pathlib import Path
from typing import Any, Self

import msgspec
import structlog
from fakeredis import FakeAsyncRedis, FakeRedis, FakeServer

from shared.errors import StartupError
from shared.store import Keys, Store

FILE = "rooms.msgpack"
FORMAT = 1
SAVE_SECONDS = 5
"""A stop saves everything. After a crash, rooms go back by at most this much."""

log = structlog.get_logger()


class Key(msgspec.Struct, array_like=True):
    name: bytes
    kind: str
    value: Any
    expires: int
    """In milliseconds since 1970, or negative."""


class Snapshot(msgspec.Struct):
    format: int
    keys: list[Key]


class EmbeddedRedis:
    """As a context, it loads the snapshot and at the end saves it. As a service, it saves meanwhile."""

    def __init__(self, prefix: str, folder: Path | None) -> None:
        server = FakeServer()
        self.store = Store(FakeAsyncRedis(server=server), Keys(prefix, tags=1), url="")
        # It never yields to the event loop, so no commit falls in the middle of a snapshot.
        self._redis: Any = FakeRedis(server=server)
        self._path = folder and folder / FILE

    def __enter__(self) -> Self:
        if self._path and self._path.exists():
            for key in _read(self._path).keys:
                self._restore(key)
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            self._save()

    async def drain(self) -> None:
        pass

    async def not_ready_reason(self) -> str | None:
        return None

    def _save(self) -> None:
        if self._path is None:
            return
        keys = [key for name in self._redis.keys() if (key := self._dump(name))]  # noqa: SIM118
        unfinished = self._path.with_suffix(".new")
        try:
            with unfinished.open("wb") as file:
                file.write(msgspec.msgpack.encode(Snapshot(FORMAT, keys)))
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._path)
        except OSError as error:
            log.error("could not save the rooms", file=str(self._path), reason=error.strerror)

    def _dump(self, name: bytes) -> Key | None:
        redis = self._redis
        match kind := redis.type(name).decode():
            case "hash":
                value = redis.hgetall(name)
            case "zset":
                value = dict(redis.zrange(name, 0, -1, withscores=True))
            case "list":
                value = redis.lrange(name, 0, -1)
            case _:
                value = redis.get(name)
        expires = redis.pexpiretime(name)
        return Key(name, kind, value, expires) if value and expires != -2 else None

    def _restore(self, key: Key) -> None:
        redis = self._redis
        match key.kind:
            case "hash":
                redis.hset(key.name, mapping=key.value)
            case "zset":
                redis.zadd(key.name, key.value)
            case "list":
                redis.rpush(key.name, *key.value)
            case _:
                redis.set(key.name, key.value)
        if key.expires >= 0:
            redis.pexpireat(key.name, key.expires)


def _read(path: Path) -> Snapshot:
    try:
        snapshot = msgspec.msgpack.decode(path.read_bytes(), type=Snapshot)
    except (msgspec.DecodeError, OSError):
        raise StartupError(f"cannot read {path}: move it away to start with no rooms") from None
    if snapshot.format != FORMAT:
        raise StartupError(f"a newer release of Salas wrote {path}")
    return snapshot
