"""The answers to gateways' queries about users."""

from shared.api import Body


class HeldSeat(Body):
    game: str
    code: str
    phase: str


class HeldSeats(Body):
    items: list[HeldSeat]


class BanChanges(Body):
    """Whether each of these users is banned now. `cursor` is where to ask from next."""

    users: dict[str, bool]
    cursor: int
    has_more: bool


class Attempt(Body):
    """What is known of a request with an idempotency key."""

    fingerprint: str
    code: str
    done: bool
