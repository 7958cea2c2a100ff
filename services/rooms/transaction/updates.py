"""What gateways are told of a commit. A view goes where its seat is, and not to the log. No I/O."""

from typing import cast

from msgspec import Raw
from msgspec.structs import replace

from salas.engine.state import Parts, ServerEvent, View
from services.rooms.transaction.room import RoomTransaction
from shared.messages import MESSAGE_BYTES, Commit, Update, encode

MAX_BYTES = 8 * MESSAGE_BYTES
"""A larger commit is left for its listeners to fetch, since it could pass RabbitMQ's cap."""

_NO_VIEW = ServerEvent([], b"")


def without_views(transaction: RoomTransaction, commit: Commit) -> Commit:
    """A room that has closed can render no more, so its last views are kept."""
    for event in commit.events:
        if event.view and transaction.record.state.exists:
            break
    else:
        return commit
    if asking := {event.to[0] for event in commit.events if event.view and event.view.is_whole}:
        for binding in transaction.record.bindings:
            if binding.seat in asking:
                binding.viewed = commit.number
    return replace(commit, events=[_NO_VIEW if event.view else event for event in commit.events])


def of(transaction: RoomTransaction, with_views: Commit | None, entry: bytes) -> list[tuple[str, bytes]]:
    """An encoded `Update` for each gateway that has a connection in the room."""
    record = transaction.record
    listeners: dict[str, list[tuple[str, int]]] = {}
    for binding in record.bindings:
        if binding.connection:
            listeners.setdefault(binding.gateway, []).append((binding.connection, binding.seat))
    game, code = transaction.room
    commit = cast(Commit, Raw(entry)) if entry else None
    update = Update(
        game,
        code,
        [],
        record.log.head,
        commit,
        transaction.now,
        record.due,
        transaction.output.to_confirm or None,
    )
    encoded = []
    for gateway, update.listeners in listeners.items():
        if with_views:
            update.commit = _for_seats(with_views, {seat for _, seat in update.listeners})
        if len(body := encode(update)) > MAX_BYTES and with_views:
            body = encode(replace(update, commit=None))
        encoded.append((gateway, body))
    return encoded


def _for_seats(commit: Commit, seats: set[int]) -> Commit:
    events = []
    last: Parts = (b"", b"", b"")
    for event in commit.events:
        if event.view is None:
            events.append(event)
        elif to := [seat for seat in event.to if seat in seats]:
            parts = [
                b"" if part == before else part for part, before in zip(event.view.parts, last, strict=True)
            ]
            events.append(ServerEvent(to, b"", view=View(tuple(parts), event.view.is_whole)))
            last = event.view.parts
        else:
            events.append(_NO_VIEW)
    return replace(commit, events=events)
