"""Reading the JSON that a client sends, on Socket.IO and on /ws."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from services.gateway.auth.authenticator import Denied
from services.gateway.connection.registry import ConnectionRegistry
from shared.settings import Settings

T = TypeVar("T")

UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)

_decode_auth = msgspec.json.Decoder(dict[str, Any] | None).decode
_ESCAPE = re.compile(
    r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)
"""An escaped backslash or a surrogate pair, which are kept, or else a lone surrogate."""


def decode_mending(decode: Callable[[str], T], text: str) -> T:
    """JavaScript's `slice` can leave half of an emoji, which no UTF-8 can hold. It becomes U+FFFD."""
    try:
        return decode(text)
    except msgspec.DecodeError:
        if "\\ud" not in text and "\\uD" not in text:
            raise
    return decode(_ESCAPE.sub(lambda escape: escape[1] or "\ufffd", text))


def read_auth(text: str, settings: Settings) -> dict[str, Any]:
    if len(text) > settings.max_message_bytes:
        raise Denied("auth is too large")
    try:
        return decode_mending(_decode_auth, text or "null") or {}
    except UNREADABLE:
        raise Denied("auth must be a JSON object") from None


async def can_check_identity(registry: ConnectionRegistry, auth: str) -> bool:
    """False while the issuer's keys or the bans are needed and out of reach. The client should try again."""
    try:
        given = read_auth(auth, registry.settings)
    except Denied:
        return True
    if (tokens := registry.auth.tokens) and not await tokens.fetch_key(given.get("token")):
        return False
    return not (tokens or given.get("key")) or await registry.feed.wait_until_loaded()


def refusal_code(error: Exception) -> str:
    return "nesting" if isinstance(error, RecursionError) else "bad_payload"


def size_of(data: str | bytes) -> int:
    return len(data) if isinstance(data, bytes) or data.isascii() else len(data.encode())
