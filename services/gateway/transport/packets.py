"""Socket.IO packets: the library's class, and the two ends of an event that has attachments."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from socketio import packet

from salas.engine import binary
from services.gateway.transport.decoding import UNREADABLE
from services.gateway.transport.websocket import TextWithAttachments


class _Json:
    @staticmethod
    def loads(text: str) -> str:
        """The session reads the text later. The library would accept NaN, and could not refuse an event."""
        return text

    @staticmethod
    def dumps(value: object, **_options: object) -> str:
        return msgspec.json.encode(value).decode()


class BinaryData(NamedTuple):
    text: str
    attachments: Sequence[bytes]


class Packet(packet.Packet):  # type: ignore[misc]
    json = _Json
    max_binary_attachment_count = 9999
    """More than this closes the transport. More than `binary.MAX_ATTACHMENTS` is refused politely."""

    @classmethod
    def reconstruct_binary(cls, data: str | None, attachments: list[bytes]) -> BinaryData:
        """The text has not been read yet, so `fill_placeholders` does this later."""
        return BinaryData(data or "", attachments)


class TooManyAttachments(Exception):
    pass


def fill_placeholders(payload: bytes, attachments: Sequence[bytes]) -> bytes:
    """The payload as Salas carries it. Raises LookupError or TypeError for a placeholder that fits none."""
    value = packet.Packet.reconstruct_binary(msgspec.json.decode(payload), attachments)
    # What is used is measured too, or a small packet could name one attachment a thousand times.
    _, used = packet.Packet.deconstruct_binary(value)
    if len(used) > binary.MAX_ATTACHMENTS or sum(map(len, used)) > sum(map(len, attachments)):
        raise TooManyAttachments
    return binary.encode(value)


def make_binary_frame(kind: int, namespace: str, text: bytes, callback: int | None = None) -> bytes:
    """What would make a client drop its connection as a binary packet goes as text, with Base64 strings."""
    with suppress(*UNREADABLE):
        if binary.fits_attachments(text):
            return make_frame(kind, namespace, binary.decode(text), callback)
    return make_frame(kind, namespace, msgspec.Raw(binary.as_base64(text)), callback)


def make_frame(kind: int, namespace: str, data: Any, callback: int | None = None) -> bytes:
    """A packet as the library writes it, in an Engine.IO message."""
    encoded = Packet(kind, data, namespace, callback).encode()
    if isinstance(encoded, str):
        return f"4{encoded}".encode()
    frame = TextWithAttachments(f"4{encoded[0]}".encode())
    frame.attachments = encoded[1:]
    return frame
