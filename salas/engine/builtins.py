"""The `salas:*` events that work inside a room. Those that lead into or out of one are in `routing`.

To add one, write its rule here and list it in `EVENTS`. Gateways, workers and the test kit all read that.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from salas.engine import bots, seating, views
from salas.engine.runner import decode_payload
from salas.room import Room, draft_of
from salas.values import Player


class Builtin(NamedTuple):
    rule: Callable[[Room[Any], Player, bytes], None]
    """Takes the room, the sender and the payload as JSON. It runs as a transaction, as a game's rule does."""
    read_only: bool = False
    """It changes nobody's view, and spectators may send it."""


class _Spectator(msgspec.Struct):
    id: str


def resign(room: Room[Any], player: Player, _payload: bytes) -> None:
    draft = draft_of(room)
    if draft.game.hooks.resign is None or "resign" in draft.config.disabled:
        raise draft.game.refusal("unavailable")
    if not draft.room.started:
        raise draft.game.refusal("no_match")
    draft.game.hooks.resign(room, player)


def rematch(room: Room[Any], player: Player, _payload: bytes) -> None:
    draft = draft_of(room)
    votes = draft.room.rematch
    all_here = player.id in votes and votes.keys() <= {
        s.player.id for s in draft.room.seats if not (s.spectator or s.vacated)
    }
    if draft.game.hooks.rematch is None or "rematch" in draft.config.disabled or not all_here:
        raise draft.game.refusal("unavailable")
    if room.maintenance:
        raise draft.game.refusal("maintenance")
    if votes[player.id]:
        return
    draft.room.rematch = {**votes, player.id: True}
    room.broadcast("salas:rematch", {"by": player.id})
    if all(draft.room.rematch.values()):
        draft.room.rematch = {}
        draft.game.hooks.rematch(room)
        if draft.game.table:
            seating.start(room)


def remove_spectator(room: Room[Any], player: Player, payload: bytes) -> None:
    """One who has already gone is no error."""
    draft = draft_of(room)
    if not views.is_host(room, player):
        raise draft.game.refusal("unavailable")
    target = decode_payload(room, msgspec.json.Decoder(_Spectator).decode, payload)
    if any(seat.spectator and seat.player.id == target.id for seat in draft.room.seats):
        room.remove(target.id, may_watch=False)


EVENTS: Mapping[str, Builtin] = {
    views.EVENT: Builtin(views.on_request, read_only=True),
    "salas:add-bot": Builtin(bots.add),
    "salas:start": Builtin(seating.start_on_request),
    "salas:resign": Builtin(resign),
    "salas:rematch": Builtin(rematch),
    "salas:remove-spectator": Builtin(remove_spectator),
}
