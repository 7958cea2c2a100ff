"""Reads `rooms.msgpack`, in which the first release kept a data folder's rooms."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from salas_cli.rooms_file import Key, Kind, Member, Value, damaged
from shared.errors import StartupError

FILE = "rooms.msgpack"


class _Key(msgspec.Struct, array_like=True):
    name: bytes
    kind: Kind
    value: Any
    expires: Annotated[int, msgspec.Meta(lt=2**53)]
    """In milliseconds since 1970, or negative."""


class _Snapshot(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1, le=1)]
    keys: list[_Key]


def read(path: Path) -> list[Key]:
    try:
        return [
            Key(key.name, key.kind, key.expires if key.expires >= 0 else None, _members(key))
            for key in msgspec.msgpack.decode(path.read_bytes(), type=_Snapshot).keys
        ]
    except OSError as error:
        raise StartupError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError):
        raise damaged(path) from None


def _members(key: _Key) -> dict[Member, Value]:
    def as_type(kind: Any) -> Any:
        return msgspec.convert(key.value, kind, builtin_types=[bytes])

    match key.kind:
        case "hash":
            return dict(as_type(dict[bytes, bytes]))
        case "zset":
            # The bound keeps out NaN, which is no score.
            return dict(as_type(dict[bytes, Annotated[float, msgspec.Meta(ge=-1e308)]]))
        case "list":
            return dict(enumerate(as_type(list[bytes])))
        case "string":
            return {0: as_type(bytes)}
