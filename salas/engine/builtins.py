"""The `salas:*` events that work inside any room whose game has opted in."""

from collections.abc import Callable
from typing import Any

from salas.engine import bots, views
from salas.room import Room
from salas.values import Player


def admit_spectator(room: Room[Any], player: Player) -> None:
    game, config = room._runner.game, room._runner.config
    if not game._hooks.spectators or "spectators" in config.disabled:
        raise game.refusal("unavailable")
    if sum(seat.spectator for seat in room._table.seats) > config.max_spectators:
        raise game.refusal("spectators")
    views.on_request(room, player, b"")


def resign(room: Room[Any], player: Player, _payload: bytes) -> None:
    game = room._runner.game
    if game._hooks.resign is None or "resign" in room._runner.config.disabled:
        raise game.refusal("unavailable")
    game._hooks.resign(room, player)


def rematch(room: Room[Any], player: Player, _payload: bytes) -> None:
    game, table = room._runner.game, room._table
    all_here = player.id in table.rematch and table.rematch.keys() <= room.players.keys()
    if game._hooks.rematch is None or "rematch" in room._runner.config.disabled or not all_here:
        raise game.refusal("unavailable")
    if table.rematch[player.id]:
        return
    table.rematch = {**table.rematch, player.id: True}
    room.broadcast("salas:rematch", {"by": player.id})
    if all(table.rematch.values()):
        table.rematch = {}
        game._hooks.rematch(room)


EVENTS: dict[str, Callable[[Room[Any], Player, bytes], None]] = {
    views.EVENT: views.on_request,
    "salas:add-bot": bots.add,
    "salas:resign": resign,
    "salas:rematch": rematch,
}
