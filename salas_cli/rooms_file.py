"""The SQLite file in which the embedded Redis's keys outlast the process: a row for each field or member.

SQLite notices damage only to its own structure, so each row also has a checksum.
"""

import contextlib
import itertools
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple
from zlib import crc32

import msgspec

from shared.errors import StartupError

FILE = "rooms.sqlite"
FORMAT = 1

_SCHEMA = (
    "CREATE TABLE keys (name BLOB PRIMARY KEY, kind TEXT, expires INTEGER, checksum INTEGER)",
    "CREATE INDEX keys_by_expiry ON keys (expires)",
    # These columns have no type, so SQLite gives back bytes, positions and scores as they came.
    "CREATE TABLE members (name BLOB, member, value, checksum INTEGER, PRIMARY KEY (name, member))",
    f"PRAGMA user_version = {FORMAT}",
)
_PUT_KEY = (
    "INSERT INTO keys VALUES (?1, ?2, ?3, ?4) "
    "ON CONFLICT (name) DO UPDATE SET kind = ?2, expires = ?3, checksum = ?4"
)
_PUT_MEMBER = (
    "INSERT INTO members VALUES (?1, ?2, ?3, ?4) "
    "ON CONFLICT (name, member) DO UPDATE SET value = ?3, checksum = ?4"
)
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")

Kind = Literal["string", "hash", "zset", "list"]
Member = bytes | int
"""A hash's field, a sorted set's member, or a position in a list. A string is a list of one."""
Value = bytes | float


class Key(NamedTuple):
    name: bytes
    kind: Kind
    expires: int | None
    """In milliseconds since 1970."""
    members: Mapping[Member, Value]
    only: Collection[bytes] | None = None
    """If set, nothing is said of any other member. One of these that is not in `members` is gone."""


class _DamagedError(Exception):
    pass


class RoomsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opening():
            self._db = sqlite3.connect(path, isolation_level=None, timeout=0)

    def close(self) -> None:
        self._db.close()

    @classmethod
    def create(cls, path: Path, keys: Iterable[Key]) -> None:
        """The file gets its name only once it is whole, so one that is found empty has been damaged."""
        draft = path.with_name(f"{path.name}.new")
        # SQLite would apply the log of a file that has been moved away.
        for suffix in (".new", ".new-journal", "-wal", "-shm"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
        with contextlib.closing(cls(draft)) as file, file._opening(), file._transaction(sync=True):
            for statement in _SCHEMA:
                file._db.execute(statement)
            for key in keys:
                file._write(key)
        draft.replace(path)

    def load(self) -> list[Key]:
        """Check and read everything. Only a sound file is then made ready for writing."""
        with self._opening():
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise StartupError(f"a newer release of Salas wrote {self.path}")
            if not version or self._db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise _DamagedError
            keys = {
                name: Key(name, kind, expires, {})
                for name, kind, expires in self._checked("SELECT name, kind, expires, checksum FROM keys")
            }
            for name, member, value in self._checked(
                "SELECT name, member, value, checksum FROM members ORDER BY name, member"
            ):
                if name not in keys:
                    raise _DamagedError
                keys[name].members[member] = value  # type: ignore[index]
            # On macOS only `fullfsync` reaches the disk. What is erased must not linger in free pages.
            for pragma in ("journal_mode = WAL", "fullfsync = ON", "secure_delete = ON"):
                self._db.execute(f"PRAGMA {pragma}")
        return list(keys.values())

    def has(self, name: bytes) -> bool:
        return self._db.execute("SELECT 1 FROM keys WHERE name = ?", (name,)).fetchone() is not None

    def save(self, keys: Iterable[Key], now: int, *, sync: bool) -> None:
        """Write what differs, all or nothing, and drop what has expired. A key with no members is deleted.

        Without `sync` it outlasts the process at once, and a power cut after the next save that has it.
        """
        with self._transaction(sync=sync):
            for key in keys:
                self._write(key)
            expired = "FROM keys WHERE expires < ?"
            self._db.execute(f"DELETE FROM members WHERE name IN (SELECT name {expired})", (now,))
            self._db.execute(f"DELETE {expired}", (now,))

    def _write(self, key: Key) -> None:
        name, members = key.name, key.members
        gone: list[Member]
        if key.only is not None:
            gone = [member for member in key.only if member not in members]
        else:
            rows = self._db.execute("SELECT member, value FROM members WHERE name = ? ORDER BY 1", (name,))
            stored = dict(rows)
            if key.kind == "list":
                members = _keeping_positions(members.values(), stored)
            gone = [member for member in stored if member not in members]
            members = {member: value for member, value in members.items() if stored.get(member) != value}
        for member in gone:
            self._db.execute("DELETE FROM members WHERE name = ? AND member = ?", (name, member))
        for member, value in members.items():
            self._db.execute(_PUT_MEMBER, _with_checksum(name, member, value))
        if key.only is None and not key.members:
            self._db.execute("DELETE FROM keys WHERE name = ?", (name,))
        else:
            self._db.execute(_PUT_KEY, _with_checksum(name, key.kind, key.expires))

    def _checked(self, query: str) -> Iterator[Any]:
        for row in self._db.execute(query):
            if row != _with_checksum(*row[:-1]):
                raise _DamagedError
            yield row[:-1]

    @contextlib.contextmanager
    def _transaction(self, *, sync: bool) -> Iterator[None]:
        self._db.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextlib.contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, _DamagedError, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_DAMAGE):
                raise damaged(self.path) from None
            raise StartupError(f"cannot use {self.path}: {error}") from None


def damaged(path: Path) -> StartupError:
    return StartupError(f"{path} is damaged: put back a copy, or move it away to start with no rooms")


def _with_checksum(*row: object) -> tuple[object, ...]:
    return (*row, crc32(msgspec.msgpack.encode(row)))


def _keeping_positions(items: Iterable[Value], stored: Mapping[Member, Value]) -> dict[Member, Value]:
    """Number a list's items so that taking one from its head does not move all the others."""
    old = iter(stored.items())
    fresh = itertools.count(max((n for n in stored if isinstance(n, int)), default=-1) + 1)
    positions: dict[Member, Value] = {}
    for item in items:
        position = next((n for n, value in old if value == item), None)
        positions[next(fresh) if position is None else position] = item
    return positions
