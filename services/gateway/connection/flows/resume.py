"""How a connection begins: it resumes the seat that its client had, or starts afresh."""

import asyncio
import time

import structlog

from salas.engine.identity import public_id
from services.gateway import metrics
from services.gateway.auth.authenticator import new_pid
from services.gateway.connection import offsets
from services.gateway.connection.connection import CONNECTING, Connection
from services.gateway.connection.flows import account, invitations
from services.gateway.connection.offsets import ResumePoint
from shared.messages import OVERTAKEN, Refused, Resume, Seated

RESUME_SECONDS = 15

log = structlog.get_logger()


def start_afresh(connection: Connection) -> None:
    client = connection.client
    connection.accept(new_pid(client, connection.context.random.randbytes(16).hex()))
    if client.user:
        connection.stream.send("salas:hello", {"user": client.user, "name": client.name})
        if account.PROFILE_FLAG in client.flags:
            connection.context.in_background(account.update_profile(connection))
        _tell_of_invitations(connection)


def _tell_of_invitations(connection: Connection) -> None:
    if connection.context.feed.may_be_invited(connection.client.user):
        connection.context.in_background(invitations.tell_of_waiting(connection))


async def resume(connection: Connection, pid: str, offset: object) -> None:
    """All failures look alike to the client: it is connected, and not recovered.

    They count as wrong codes, but no quota stops a resume: a classmate's guessing must not cost a seat.
    """
    points = [
        point for point in offsets.resume_points(offset) if point.room.game in connection.namespace.games
    ]
    deadline = asyncio.get_running_loop().call_later(RESUME_SECONDS, _postpone, connection)
    try:
        for point in points:
            await _resume_at(connection, pid, point)
            if connection.state is not CONNECTING:
                return
    finally:
        deadline.cancel()
    if points:
        metrics.RECOVERIES.labels("failed").inc()
        connection.context.limits.wrong_codes.charge(connection.sender)
    if connection.state is CONNECTING:
        start_afresh(connection)


async def _resume_at(connection: Connection, pid: str, point: ResumePoint) -> None:
    """Leaves the connection CONNECTING if the seat is not here."""
    # Take the seat over from the old connection.
    player, number = public_id("pid", pid), connection.commands.next_number()
    command = Resume(*point.room, connection.id, number, player, point.position, time.time(), point.sealed)
    answer = await connection.commands.request(command, point)
    if isinstance(answer, Refused) and answer.code == OVERTAKEN:
        return _postpone(connection)
    if not isinstance(answer, Seated) or (cursor := connection.cursor) is None:
        return None

    # Check that the log holds all that the client has missed.
    page = await connection.stream.fetch_first_page(cursor)
    if connection.state is not CONNECTING:
        return None
    rolled_back = page.lost in ("commits", "trimmed")
    if not rolled_back and not cursor.is_continued_by(page):
        return await connection.leave(cursor)

    # Only then tell the client that it has recovered, and send it those events.
    connection.accept(pid)
    if rolled_back:
        connection.roll_back(cursor, page)
    else:
        connection.stream.replay(cursor, page)
    _tell_of_invitations(connection)
    metrics.RECOVERIES.labels("recovered").inc()
    log.debug("recovered", room=str(point.room), socket=player)
    return None


def _postpone(connection: Connection) -> None:
    """After CONNECT_ERROR a client never tries again. After a closed transport it does, with the same pid."""
    metrics.RECOVERIES.labels("postponed").inc()
    connection.disconnect()
