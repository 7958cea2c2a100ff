"""The ways in which a game under test goes wrong."""

from typing import Literal

Kind = Literal[
    "connect_failed", "disconnected", "refused", "no_answer", "wrong_answer", "early_timer", "not_recovered"
]


class Fault(Exception):
    """Ends one game, and counts as one error."""

    def __init__(self, kind: Kind, detail: str) -> None:
        super().__init__(detail)
        self.kind: Kind = kind
        self.detail = detail[:300]


class OpponentFailed(Exception):
    """Ends a game without counting an error, because the opponent failed and has counted it."""


def check(what: str, got: object, expected: object) -> None:
    if got != expected:
        raise Fault("wrong_answer", f"{what}: expected {expected!r}, got {got!r}")
