"""Checks the moves of a state machine against its table."""

from collections.abc import Collection, Mapping
from enum import Enum
from typing import TypeVar

S = TypeVar("S", bound=Enum)


def check_transition(transitions: Mapping[S, Collection[S]], old: S, new: S) -> S:
    """Return `new`. A transition that is not in the table is a bug in Salas."""
    if new not in transitions[old]:
        raise RuntimeError(f"{type(old).__name__} cannot go from {old.name} to {new.name}")
    return new
