"""Chooses what the people in a room do next: their bot's move, or any event with a random payload."""

from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from salas.engine import binary, bots, views
from salas.engine.definition import parameter_schema
from salas.refusal import TaskError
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
    limits = server.work.limits
    for sender in people if game.bot and random.random() < BOT_SHARE else ():
        assert game.bot and sender.code
        runner = server.runner(sender.code)
        if runner.room.is_gathering or (game.bot.task and not limits.has_time_for_tasks()):
            continue
        seat = runner.room.seat(sender.seat)
        with limits.task(bots.TIMER, game.bot.task.seconds) if game.bot.task else limits.rules():
            view = views.of_game(runner.new_draft(), seat.player if seat else None)
            move = game.bot.play(view, random.choice(game.bot.levels), random)
        if move:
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


def end_a_task(server: MemoryServer) -> bool:
    """The oldest of those that wait for the test, if there is one."""
    if waiting := next((each for each in server.work.tasks.values() if each.due is None), None):
        has_time = server.work.limits.has_time_for_tasks()
        server.end_task(
            waiting, server.run_task(waiting) if has_time else TaskError("The task failed", "timeout")
        )
    return waiting is not None


def play_on(server: MemoryServer, random: Random) -> None:
    """One move, or now and then the wait for the next deadline."""
    wait = server.until_next_deadline()
    if end_a_task(server):
        return
    if wait is not None and (random.random() < 0.1 or not present(server)):
        server.advance(wait)
    elif move := choose_move(server, random):
        server.receive(move.sender, move.event, binary.encode(move.payload), None)
