"""Chooses what the people in a room do next: their bot's move, or any event with a random payload."""

from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from salas.engine import binary, views
from salas.engine.definition import parameter_schema
from salas.testing import payloads
from salas.testing.server import MemoryServer
from salas.testing.values import Connection

BOT_SHARE = 0.8
RECENT_EVENTS = 4

_schema_of = lru_cache(maxsize=256)(parameter_schema)


class Send(NamedTuple):
    sender: Connection
    event: str
    payload: Any


def present(server: MemoryServer) -> list[Connection]:
    """The people who are seated and connected."""
    return [
        connection
        for stored in server.rooms.values()
        for number, connection in stored.connections.items()
        if not connection.dropped and (seat := stored.state.seat(number)) and seat.is_played
    ]


def choose_move(server: MemoryServer, random: Random) -> Send | None:
    """None if nobody can send anything."""
    game, people = server.game, present(server)
    random.shuffle(people)
    for sender in people if game.bot and random.random() < BOT_SHARE else ():
        assert game.bot and sender.code
        runner = server.runner(sender.code)
        seat = runner.room.seat(sender.seat)
        view = views.of_game(runner.new_draft(), seat.player if seat else None)
        if move := game.bot.play(view, random.choice(game.bot.levels), random):
            return Send(sender, move.event, binary.decode(binary.encode(move.payload)))
    if not people or not game.events:
        return None
    sender, event = people[0], random.choice(list(game.events))
    if (schema := _schema_of(game.events[event].function, 2)) is None:
        return Send(sender, event, None)
    recent = [part[1:] for part in sender.events[-RECENT_EVENTS:] if part[0] != views.EVENT]
    return Send(
        sender, event, payloads.draw(schema, payloads.hints_in([recent, server.view(sender)]), random)
    )


def play_on(server: MemoryServer, random: Random) -> None:
    """One move, or now and then the wait for the next deadline."""
    wait = server.until_next_deadline()
    if wait is not None and (random.random() < 0.1 or not present(server)):
        server.advance(wait)
    elif move := choose_move(server, random):
        server.receive(move.sender, move.event, binary.encode(move.payload), None)
