"""How a request names a user, and the answers to gateways' queries about users."""

from msgspec import Raw, field

from salas.engine import identity
from salas.engine.identity import SUBJECT
from shared.api import ApiError, Body

NOTICES = "notices"
"""The topic on which gateways are told to ask for their `UserChanges` now."""
MAX_EVENT_BYTES = 16 << 10


def user_named(account: str) -> str:
    try:
        return identity.user_named(account)
    except ValueError as error:
        raise ApiError("bad_request", str(error)) from None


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


class Invited(Body):
    """The payload of `salas:invited`."""

    game: str
    code: str
    mode: str | None
    inviter: str = field(name="from")
    name: str


class UserNotice(Body):
    """An event for all of a user's connections, or with no `event`, word that they may have invitations."""

    id: str
    user: str
    event: str = ""
    payload: Raw = Raw(b"null")
    game: str = ""
    """If set, only connections that can play it are meant."""


class UserChanges(Body):
    """Whether each of these users is `banned` now, and the new notices with their seconds left."""

    banned: dict[str, bool]
    notices: list[tuple[UserNotice, float]]
    cursors: tuple[int, int]
    """Where to ask from next, for each of the two."""
    has_more: bool
    secret: str
    """The same for all gateways, and known to no client. It rides here since they all ask each second."""


class Attempt(Body):
    """What is known of a request with an idempotency key."""

    fingerprint: str
    code: str
    done: bool
