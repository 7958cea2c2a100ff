"""Ids that anyone may know, and from which nobody can get back to the secret."""

import hashlib
from base64 import urlsafe_b64encode


def public_id(kind: str, secret: str) -> str:
    return urlsafe_b64encode(hashlib.sha256(f"{kind}:{secret}".encode()).digest()[:15]).decode()


def user_of(subject: str) -> str:
    """The user that a token's subject stands for. Studios rely on this, so it never changes."""
    return public_id("subject", subject)
