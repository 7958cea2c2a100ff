"""Seals a place in a room's log, so that an offset tells nothing of commits that its client was not sent."""

import os
import struct
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from shared.messages import Position

NONCE_BYTES = 12

_PLACE = struct.Struct(">QQIQ")


class Place(NamedTuple):
    position: Position
    skip: int
    next_id: int


class Sealer:
    """Every result has the same length, and differs from every other."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)

    def seal(self, position: Position, skip: int, next_id: int) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(
            nonce, _PLACE.pack(position.number, position.id, skip, next_id), None
        )

    def open(self, sealed: bytes) -> Place | None:
        try:
            plain = self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            return None
        number, commit, skip, next_id = _PLACE.unpack(plain)
        return Place(Position(number, commit), skip, next_id)
