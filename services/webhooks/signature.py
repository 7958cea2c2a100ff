"""The headers that Standard Webhooks specifies, with a symmetric signature."""

import hmac
import re
from base64 import b64decode, b64encode

from shared.errors import StartupError

MIN_SECRET_BYTES = 16


def read_secrets(secrets: str | None) -> list[bytes]:
    """A line break alone separates nothing, since `openssl rand -base64` puts one inside a long secret."""
    parts = [part.strip() for part in re.split(r"[, ]|(?=whsec_)", secrets or "")]
    return [_read_secret(part) for part in list(filter(None, parts)) or [""]]


def _read_secret(secret: str) -> bytes:
    try:
        key = b64decode(secret.removeprefix("whsec_").rstrip("=") + "==")
    except ValueError:
        key = b""
    if len(key) < MIN_SECRET_BYTES:
        raise StartupError(
            f"SALAS_WEBHOOK_URL needs SALAS_WEBHOOK_SECRET: whsec_, and then {MIN_SECRET_BYTES} or more "
            "random bytes in Base64. In a rotation, put a comma between two of those"
        )
    return key


def headers(keys: list[bytes], message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    signed = f"{message_id}.{timestamp}.".encode() + body
    digests = [hmac.digest(key, signed, "sha256") for key in keys]
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": " ".join(f"v1,{b64encode(digest).decode()}" for digest in digests),
    }
