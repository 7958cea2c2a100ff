"""Seats and the start of a match, for a game that leaves them to Salas with `Game.starts`."""

from typing import Any

from msgspec.structs import replace

from salas.engine.matching import Table
from salas.room import Room, draft_of
from salas.values import Player


def add(room: Room[Any], player: Player) -> Player:
    """Give a player a seat, and a team if the table has them. Returns them as rules will see them."""
    draft = draft_of(room)
    if table := table_of(room):
        players = room.players.values()
        if room.phase != draft.game.phases[0] or len(players) >= table.most:
            raise draft.game.refusal("room_full")
        sizes = {team: sum(each.team == team for each in players) for team in range(table.teams)}
        if sizes and player.team is None:
            player = replace(player, team=min(sizes, key=sizes.__getitem__))
        elif sizes and sizes.get(player.team or 0, table.team_size) >= table.team_size:
            raise draft.game.bad_payload(f"the teams are 0 to {table.teams - 1}, of {table.team_size} each")
    draft.room.add_seat(player)
    return player


def welcome(room: Room[Any], player: Player) -> None:
    """Seat someone who comes by no event of the game's own."""
    game = draft_of(room).game
    if not game.seats_anyone:
        raise game.refusal("unavailable")
    player = add(room, player)
    if game.hooks.seat:
        game.hooks.seat(room, player)


def table_of(room: Room[Any]) -> Table | None:
    """None if the game seats its players itself."""
    draft = draft_of(room)
    mode = draft.room.matched and draft.game.modes.get(draft.room.matched.mode)
    return draft.game.table and (mode.table if mode else draft.game.table)


def start_if(room: Room[Any], *, full: bool) -> None:
    """Start the match if the table is full, or else if it has enough players."""
    table = table_of(room)
    is_waiting = room.phase == draft_of(room).game.phases[0]
    if table and is_waiting and len(room.players) >= (table.most if full else table.least):
        start(room)


def start(room: Room[Any]) -> None:
    draft = draft_of(room)
    assert draft.game.hooks.start
    draft.room.seating, draft.room.turns = (), None
    draft.room.seating = tuple(room.seating)
    room.phase = draft.game.phases[1]
    room.unlist()
    room.start_match()
    draft.game.hooks.start(room)


def start_on_request(room: Room[Any], player: Player, _payload: bytes) -> None:
    game, table = draft_of(room).game, table_of(room)
    is_host = player.id == draft_of(room).room.first_person and not draft_of(room).room.paired
    if table is None or not is_host or room.phase != game.phases[0]:
        raise game.refusal("unavailable")
    if len(room.players) < table.least:
        raise game.refusal("too_few", f" ({len(room.players)} < {table.least})")
    start(room)
