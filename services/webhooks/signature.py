"""The headers that Standard Webhooks specifies, with a symmetric signature."""

import hmac
from base64 import b64decode, b64encode

from shared.errors import StartupError

MIN_SECRET_BYTES = 16


def read_secret(secret: str | None) -> bytes:
    try:
        key = b64decode((secret or "").removeprefix("whsec_").rstrip("=") + "==")
    except ValueError:
        key = b""
    if len(key) < MIN_SECRET_BYTES:
        raise StartupError(
            f"SALAS_WEBHOOK_URL needs SALAS_WEBHOOK_SECRET: whsec_, and then {MIN_SECRET_BYTES} or more "
            "random bytes in Base64"
        )
    return key


def headers(key: bytes, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{b64encode(digest).decode()}",
    }
