"""Ids that anyone may know, and from which nobody can get back to the secret."""

import hashlib
import re
from base64 import urlsafe_b64encode

SUBJECT = "sub:"


def public_id(kind: str, secret: str) -> str:
    return urlsafe_b64encode(hashlib.sha256(f"{kind}:{secret}".encode()).digest()[:15]).decode()


def user_of(subject: str) -> str:
    """The user that a token's subject stands for. Studios rely on this, so it never changes."""
    return public_id("subject", subject)


def is_user_id(text: str) -> bool:
    return bool(re.fullmatch(r"[\w-]{20}", text, re.ASCII))


def user_named(account: str) -> str:
    """By an id, or by a subject. Raises ValueError."""
    if account.startswith(SUBJECT) and account != SUBJECT:
        return user_of(account.removeprefix(SUBJECT))
    if not is_user_id(account.strip()):
        raise ValueError(f"Name a user by the 20 characters of their id, or as {SUBJECT}SUBJECT")
    return account.strip()
