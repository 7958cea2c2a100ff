"""What an operator has done. Each action is listed by the same script that makes it take effect.

A script's keys share a hash tag, so there is a list under each tag, and a reader merges them.
"""

from typing import Self

import msgspec

from shared.api import ApiError, Body, Time

MAX_ACTIONS = 200


class Action(Body):
    at: Time
    """When it was asked for, by Redis's clock. This orders actions, and tells a repeat from a new one."""
    action: str
    target: str
    operator: str

    @property
    def issued(self) -> float:
        return self.at.timestamp()

    @property
    def entry(self) -> bytes:
        return msgspec.json.encode(self)


class Plan(Body):
    """An action that has been checked, and has changed nothing yet."""

    action: Action
    next_seat: int = 0
    """If it is on a room, the number that the room's next seat had at that time."""


def actions_key(prefix: str, tag: int | str) -> str:
    """A sorted set of actions, by when each was asked for."""
    return f"{prefix}:{{{tag}}}:actions"


class UnknownOutcome(ApiError):
    def __init__(self, message: str) -> None:
        super().__init__("unknown_outcome", message, status=504)

    @classmethod
    def after(cls, cause: object) -> Self:
        return cls(f"{cause}. The outcome is unknown: if it takes effect, it will be in the list of actions")
