"""Reading the JSON that a client sends, on Socket.IO and on /ws."""

from typing import Any

import msgspec

from services.gateway.auth import Denied
from shared.settings import Settings

UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)

_decode_auth = msgspec.json.Decoder(dict[str, Any] | None).decode


def read_auth(text: str, settings: Settings) -> dict[str, Any]:
    if len(text) > settings.max_message_bytes:
        raise Denied("auth is too large")
    try:
        return _decode_auth(text or "null") or {}
    except UNREADABLE:
        raise Denied("auth must be a JSON object") from None


def refusal_code(error: Exception) -> str:
    return "nesting" if isinstance(error, RecursionError) else "bad_payload"


def size_of(data: str | bytes) -> int:
    return len(data) if isinstance(data, bytes) or data.isascii() else len(data.encode())
