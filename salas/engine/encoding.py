"""How events and refusals read on the wire, and how a payload becomes a rule's argument."""

import json
import re
from collections.abc import Callable
from typing import Any

import msgspec

from salas.engine import binary
from salas.refusal import ENGLISH, Refusal

NOTHING = msgspec.UNSET
"""Stands for the payload of an event that has none."""
CODES_FLAG = "codes"
"""A client that connects with this flag gets refusals in one form in every game, and with their codes."""
PAYLOAD_ERRORS = (msgspec.DecodeError, UnicodeError)
RESERVED_EVENTS = frozenset({"connect", "connect_error", "disconnect", "disconnecting"})
"""A client that is sent one of these drops its connection."""

# As strings, these would pass for floats, and then slip through any comparison that a rule makes.
_MAYBE_NOT_FINITE = re.compile(rb'"[+-]?(?:nan|inf|[\d.]+e)|\\u00', re.IGNORECASE)


def event_text(event: str, payload: object = NOTHING) -> bytes:
    if event in RESERVED_EVENTS:
        raise ValueError(f"the event name {event!r} is reserved")
    text = binary.encode((event,) if payload is NOTHING else (event, payload))
    return text if text.find(binary.MARK) < 0 else _if_it_fits(text)


def ack_text(payload: object) -> bytes:
    text = binary.encode((payload,))
    return text if text.find(binary.MARK) < 0 else _if_it_fits(text)


EMPTY_ACK = ack_text(None)


def refusal_texts(
    refusal: Refusal, error_event: str | None, *, has_callback: bool, wants_codes: bool = False
) -> tuple[bytes | None, bytes | None]:
    """How a refusal reads on the wire: as an event, and as the answer to the sender's callback."""
    coded = {"code": refusal.code, "message": refusal.message}
    answer = {"success": False, **coded} if wants_codes else {"success": False, "message": refusal.message}
    ack = ack_text(answer) if has_callback else None
    if error_event and not wants_codes:
        return event_text(error_event, refusal.message), ack
    return None if ack else event_text("salas:error", coded), ack


def payload_decoder(schema: Any) -> Callable[[bytes], Any]:
    """Checks a payload against the schema. It takes `"5"` for a number."""
    decode_text = msgspec.json.Decoder(schema, strict=False).decode

    def decode(payload: bytes) -> Any:
        if binary.holds_bytes(payload):
            try:
                return msgspec.convert(binary.decode(payload), schema, strict=False)
            except msgspec.ValidationError:
                pass  # `convert` cannot fill a `salas.Json`, which is read from the text.
        return decode_text(payload)

    def decode_finite(payload: bytes) -> Any:
        value = decode(payload)
        if _MAYBE_NOT_FINITE.search(payload):
            try:
                json.dumps(msgspec.to_builtins(value, enc_hook=repr), allow_nan=False)
            except ValueError:
                raise msgspec.ValidationError("Expected a finite number") from None
        return value

    if schema is msgspec.Raw:
        return decode_text
    return decode if schema is object else decode_finite


def _if_it_fits(text: bytes) -> bytes:
    if not binary.fits_attachments(text):
        why = (
            f"an event holds at most {binary.MAX_ATTACHMENTS} binary values, and no `_placeholder` with them"
        )
        raise Refusal(f"{ENGLISH['bad_payload']}: {why}", "bad_payload")
    return text
