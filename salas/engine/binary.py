"""`bytes` in payloads.

Payloads are JSON from the gateway to the log and back. In that JSON, bytes are written as
`{"salas:bytes":"BASE64"}`, so they are relayed, pinned and replayed like any other value. Only the two ends
know the notation: the transport, which has binary attachments, and the engine, whose rules have `bytes`.
"""

import re
from base64 import b64decode, b64encode
from typing import Any

import msgspec

KEY = "salas:bytes"
MAX_ATTACHMENTS = 10
"""socket.io-client drops its connection on receiving an event with more."""

MARK = f'{{"{KEY}":"'.encode()
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_NOTATION = re.compile(re.escape(MARK) + f'({_BASE64})"}}'.encode())
_BYTES = (bytes, bytearray, memoryview)

_BYTES_MARKS = b"\xc4\xc5\xc6"
_to_json = msgspec.json.Encoder().encode
_to_messagepack = msgspec.msgpack.Encoder().encode


def encode(value: object) -> bytes:
    """JSON, with any bytes in the notation."""
    try:
        # msgspec has no hook for bytes, and a walk in Python is slow. MessagePack marks them, at C's speed.
        packed = _to_messagepack(value)
        may_hold_bytes = len(packed.translate(None, _BYTES_MARKS)) < len(packed)
    except OverflowError:
        may_hold_bytes = True
    if may_hold_bytes:
        # A number or a letter may look like such a mark.
        plain = msgspec.to_builtins(value, builtin_types=(*_BYTES, msgspec.Raw))
        if plain != msgspec.to_builtins(plain, builtin_types=(msgspec.Raw,)):
            value = _with_notation(plain)
    return _to_json(value)


def decode(text: bytes) -> Any:
    """The opposite of `encode`."""
    value = msgspec.json.decode(text)
    return _with_bytes(value) if holds_bytes(text) else value


def holds_bytes(text: bytes) -> bool:
    return text.find(MARK) >= 0  # Quicker than `in`, which first tries to read it as a number.


def as_base64(text: bytes) -> bytes:
    """The same JSON with plain Base64 strings, for a client that cannot take attachments."""
    return _NOTATION.sub(rb'"\1"', text)


def fits_attachments(text: bytes) -> bool:
    """Whether a client can read this as a binary packet, in which Socket.IO reserves a key."""
    plain = _to_json(msgspec.json.decode(text))
    return plain.count(MARK) <= MAX_ATTACHMENTS and b'"_placeholder":' not in plain


def _with_notation(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_notation(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_notation(item) for item in value]
    return {KEY: b64encode(value).decode()} if isinstance(value, _BYTES) else value


def _with_bytes(value: object) -> object:
    if isinstance(value, list):
        return [_with_bytes(item) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and isinstance(text := value.get(KEY), str) and re.fullmatch(_BASE64, text):
        return b64decode(text)
    return {key: _with_bytes(item) for key, item in value.items()}
