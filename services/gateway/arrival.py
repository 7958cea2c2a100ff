"""A connection's first errand: resume the seat that the client had, or welcome it as someone new."""

import asyncio
import time

import structlog

from salas import Player
from services.gateway import metrics, offsets
from services.gateway.admission import public_id
from services.gateway.connection import Connection
from services.gateway.feed import Feed
from services.gateway.offsets import Place
from shared.messages import OVERTAKEN, Refused, Resume, Seated

RESUME_SECONDS = 15

log = structlog.get_logger()


def welcome(connection: Connection, pid: str | None = None) -> None:
    """Send the CONNECT reply. The `pid` is a secret, and the socket id is its hash."""
    visitor = connection.visitor
    pid = pid or connection.hub.random.randbytes(16).hex()
    connection.player = Player(public_id("pid", pid), visitor.name, visitor.flags, visitor.user)
    connection.downlink.peer.accept(connection.player.id, pid if visitor.recovery else None)


def greet(connection: Connection) -> None:
    """Welcome a client that resumes nothing."""
    welcome(connection)
    if connection.visitor.user:
        connection.downlink.tell(
            "salas:hello", {"user": connection.visitor.user, "name": connection.visitor.name}
        )


async def resume(connection: Connection, pid: str, offset: object) -> None:
    """All failures look alike to the client: it is connected, and not recovered.

    They count as wrong codes, but no quota stops a resume: a classmate's guessing must not cost a seat.
    """
    wrong_codes, address = connection.hub.limits.wrong_codes, connection.visitor.address
    places = [place for place in offsets.places(offset) if place.room.game in connection.hub.catalogue.games]
    deadline = asyncio.get_running_loop().call_later(RESUME_SECONDS, _postpone, connection)
    try:
        for place in places:
            if await _resume_at(connection, pid, place):
                metrics.RECOVERIES.labels("recovered").inc()
                log.debug("recovered", room=str(place.room), socket=connection.player.id)
                return None
            if connection.downlink.mute:
                return None
    finally:
        deadline.cancel()
    if places:
        metrics.RECOVERIES.labels("failed").inc()
        wrong_codes.charge(address)
    return greet(connection)


async def _resume_at(connection: Connection, pid: str, place: Place) -> bool:
    downlink = connection.downlink
    unusable: asyncio.Future[Feed | None] = asyncio.get_running_loop().create_future()

    def on_verified(whole: bool) -> None:
        # At once, since the replay follows in this same turn of the loop.
        unusable.set_result(None if whole else downlink.feed)
        if whole:
            welcome(connection, pid)
        else:
            downlink.follow(None)

    downlink.on_verified = on_verified
    player = public_id("pid", pid)
    command = Resume(
        *place.room, connection.id, connection.next_number(), player, place.position, time.time()
    )
    answer = await connection.ask(command, place)
    if not isinstance(answer, Seated):
        downlink.on_verified = None
        if isinstance(answer, Refused) and answer.code == OVERTAKEN:
            _postpone(connection)
        return False
    downlink.attach()
    feed = await unusable
    await connection.leave(feed)
    return feed is None


def _postpone(connection: Connection) -> None:
    """After CONNECT_ERROR a client never tries again. After a closed transport it does, with the same pid."""
    metrics.RECOVERIES.labels("postponed").inc()
    connection.downlink.hang_up()
