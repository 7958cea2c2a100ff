"""How a request names a user, and the answers to gateways' queries about users."""

import re

from salas.engine.identity import user_of
from shared.api import ApiError, Body

SUBJECT = "sub:"


def is_user_id(text: str) -> bool:
    return bool(re.fullmatch(r"[\w-]{20}", text, re.ASCII))


def user_named(account: str) -> str:
    if account.startswith(SUBJECT) and account != SUBJECT:
        return user_of(account.removeprefix(SUBJECT))
    if not is_user_id(account.strip()):
        raise ApiError("bad_request", f"Name a user by the 20 characters of their id, or as {SUBJECT}SUBJECT")
    return account.strip()


def user_typed(account: str) -> str:
    """As an operator names one. A subject that really begins or ends with a space is named by its id."""
    kind, colon, subject = account.partition(":")
    return user_named(SUBJECT + subject.strip() if kind.strip().lower() + colon == SUBJECT else account)


class HeldSeat(Body):
    game: str
    code: str
    phase: str


class HeldSeats(Body):
    items: list[HeldSeat]
    next: str | None = None


class BanChanges(Body):
    """Whether each of these users is banned now. `cursor` is where to ask from next."""

    users: dict[str, bool]
    cursor: int
    has_more: bool
    secret: str
    """The same for all gateways, and known to no client. It rides here since they all ask each second."""


class Attempt(Body):
    """What is known of a request with an idempotency key."""

    fingerprint: str
    code: str
    done: bool
