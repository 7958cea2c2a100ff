"""A room's commits as moves: who acted, and what every player at the table was told of it. No I/O."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from shared.api import Body, Time
from shared.messages import Commit

MAX_PAYLOAD = 2000


class Act(Body):
    player: str
    event: str


class Seen(Body):
    name: str
    payload: str


class MoveReport(Body):
    commit: int
    at: Time
    acts: list[Act]
    """Empty if a timer, a backend or a lost connection caused it."""
    seen: list[Seen]


def describe(commit: Commit, names: Mapping[int, str]) -> MoveReport:
    """`names` are by seat. Only while the console is on does a commit say who was at the table."""
    table = commit.table
    acts = [Act(names.get(seat) or f"Seat {seat}", event) for seat, event in table.acts] if table else []
    seen = list(_seen_by_all(commit, table.seats)) if table and table.seats else []
    return MoveReport(commit.number, datetime.fromtimestamp(commit.at / 1000, UTC), acts, seen)


def cut(text: str, length: int = MAX_PAYLOAD) -> str:
    return text if len(text) <= length else f"{text[:length]}… ({len(text):,} characters)"


def _seen_by_all(commit: Commit, seats: list[int]) -> Iterator[Seen]:
    """If each player was sent their own copy of an event, it has only the fields in which those agree."""
    copies: dict[str, dict[int, list[Any]]] = defaultdict(lambda: {seat: [] for seat in seats})
    for event in commit.events:
        if event.text and not event.ack:
            name, *rest = msgspec.json.decode(event.text)
            for seat in set(event.to).intersection(seats) if name != "salas:answer" else ():
                copies[name][seat].append(rest[0] if rest else None)
    for name, by_seat in copies.items():
        for payloads in zip(*by_seat.values(), strict=False):
            common = _common(payloads)
            yield Seen(name, "" if common is None else cut(msgspec.json.encode(common).decode()))


def _common(payloads: tuple[Any, ...]) -> object:
    first = payloads[0]
    if all(isinstance(each, dict) for each in payloads):
        return {
            key: value for key, value in first.items() if all(p.get(key) == value for p in payloads)
        } or None
    return first if all(each == first for each in payloads) else None
