"""What gateways are told of a commit. A view goes where its seat is, and not to the log. No I/O."""

from typing import cast

from msgspec import Raw
from msgspec.structs import replace

from salas.engine.state import Parts, ServerEvent, View
from services.rooms.transaction.room import RoomTransaction
from shared.messages import MESSAGE_BYTES, Commit, Done, Update, encode

MAX_BYTES = 8 * MESSAGE_BYTES
"""A larger commit is left for its listeners to fetch, since it could pass RabbitMQ's cap."""

_NO_VIEW = ServerEvent([], b"")


def without_views(transaction: RoomTransaction, commit: Commit) -> Commit:
    events = []
    for event in commit.events:
        events.append(_NO_VIEW if event.view else event)
        if event.view and event.view.is_whole:
            for binding in transaction.record.bindings:
                if binding.seat == event.to[0]:
                    binding.viewed = commit.number
    return replace(commit, events=events)


def add(transaction: RoomTransaction, with_views: Commit | None, entry: bytes) -> None:
    """Add an `Update` for each gateway that has a connection in the room."""
    record, output, done = transaction.record, transaction.output, transaction.output.done
    listeners: dict[str, list[tuple[str, int, int]]] = {}
    for binding in record.bindings:
        if connection := binding.connection:
            number = done.pop(connection)[1] if connection in done else 0
            listeners.setdefault(binding.gateway, []).append((connection, binding.seat, number))
    for connection, (gateway, number) in done.items():
        transaction.notify(gateway, Done(connection, number))
    game, code = transaction.room
    commit = cast(Commit, Raw(entry)) if entry else None
    update = Update(
        game, code, [], record.log.head, commit, transaction.now, record.due, output.to_confirm or None
    )
    for gateway, update.listeners in listeners.items():
        if with_views:
            update.commit = _for_listeners(with_views, update.listeners)
        if len(body := encode(update)) > MAX_BYTES and with_views:
            body = encode(replace(update, commit=None))
        output.notices.append((gateway, body))


def _for_listeners(commit: Commit, listeners: list[tuple[str, int, int]]) -> Commit:
    if len(listeners) == 1:
        # It has no view to share a part with.
        seat = listeners[0][1]
        return replace(commit, events=[event if seat in event.to else _NO_VIEW for event in commit.events])
    events, seats = [], {seat for _, seat, _ in listeners}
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
