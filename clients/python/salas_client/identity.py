"""Tells one player's credentials from another's, before any server has seen them."""

import json
from base64 import urlsafe_b64decode
from collections.abc import Mapping

Owner = tuple[str, str | None]
"""A server goes by either the key or the token's subject, and does not say which. So both count."""


def owner_of(auth: Mapping[str, object]) -> Owner:
    return str(auth.get("key")).strip(), _subject_of(str(auth.get("token")))


def _subject_of(token: str) -> str | None:
    """Only the server checks the signature."""
    try:
        return str(json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))["sub"])
    except (LookupError, TypeError, ValueError):
        return None
