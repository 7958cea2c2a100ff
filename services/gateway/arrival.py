"""A connection's first errand: resume the seat that the client had, or welcome it as someone new."""

import asyncio
import time

import structlog

from salas import Player
from services.gateway import metrics, offsets
from services.gateway.auth import public_id
from services.gateway.connection import Connection
from services.gateway.cursor import LogCursor
from services.gateway.offsets import Place
from shared.messages import OVERTAKEN, Refused, Resume, Seated

RESUME_SECONDS = 15

log = structlog.get_logger()


def welcome(connection: Connection, pid: str | None = None) -> None:
    """Send the CONNECT reply. The `pid` is a secret, and the socket id is its hash."""
    visitor = connection.visitor
    pid = pid or connection.registry.random.randbytes(16).hex()
    connection.player = Player(public_id("pid", pid), visitor.name, visitor.flags, visitor.user)
    connection.stream.peer.accept(connection.player.id, pid if visitor.recovery else None)


def greet(connection: Connection) -> None:
    """Welcome a client that resumes nothing."""
    welcome(connection)
    if connection.visitor.user:
        connection.stream.tell(
            "salas:hello", {"user": connection.visitor.user, "name": connection.visitor.name}
        )


async def resume(connection: Connection, pid: str, offset: object) -> None:
    """All failures look alike to the client: it is connected, and not recovered.

    They count as wrong codes, but no quota stops a resume: a classmate's guessing must not cost a seat.
    """
    wrong_codes, address = connection.registry.limits.wrong_codes, connection.visitor.address
    places = [
        place for place in offsets.places(offset) if place.room.game in connection.registry.catalogue.games
    ]
    deadline = asyncio.get_running_loop().call_later(RESUME_SECONDS, _postpone, connection)
    try:
        for place in places:
            if await _resume_at(connection, pid, place):
                metrics.RECOVERIES.labels("recovered").inc()
                log.debug("recovered", room=str(place.room), socket=connection.player.id)
                return None
            if connection.stream.mute:
                return None
    finally:
        deadline.cancel()
    if places:
        metrics.RECOVERIES.labels("failed").inc()
        wrong_codes.charge(address)
    return greet(connection)


async def _resume_at(connection: Connection, pid: str, place: Place) -> bool:
    stream = connection.stream
    unusable: asyncio.Future[LogCursor | None] = asyncio.get_running_loop().create_future()

    def on_verified(whole: bool) -> None:
        # At once, since the replay follows in this same turn of the loop.
        unusable.set_result(None if whole else stream.cursor)
        if whole:
            welcome(connection, pid)
        else:
            stream.follow(None)

    stream.on_verified = on_verified
    player = public_id("pid", pid)
    command = Resume(
        *place.room, connection.id, connection.next_number(), player, place.position, time.time()
    )
    answer = await connection.ask(command, place)
    if not isinstance(answer, Seated):
        stream.on_verified = None
        if isinstance(answer, Refused) and answer.code == OVERTAKEN:
            _postpone(connection)
        return False
    stream.attach()
    cursor = await unusable
    await connection.leave(cursor)
    return cursor is None


def _postpone(connection: Connection) -> None:
    """After CONNECT_ERROR a client never tries again. After a closed transport it does, with the same pid."""
    metrics.RECOVERIES.labels("postponed").inc()
    connection.stream.hang_up()
