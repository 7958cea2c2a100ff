"""The flows that take a connection into a room, or out of one. Each raises a Refusal for its client.

If the gateway dies during a join, the room may have committed it while the client has heard nothing. So
`request_seat` first puts the room's name in the client's offset, and the next gateway resumes the seat there.
"""

import asyncio
import time
from random import Random
from typing import Literal

import structlog

from salas import Refusal
from salas.engine import play, routing
from salas.engine.definition import GameDefinition
from salas.engine.identity import public_id
from services.gateway import metrics
from services.gateway.connection.connection import Connection
from services.gateway.connection.offsets import ResumePoint
from shared.codes import draw_code
from shared.messages import TAKEN, Answer, ClientEvent, Find, Join, Offer, Refused, RoomId, Seated, Send
from shared.metrics import count_refusal
from shared.timing import LATE_MS

MAX_DRAWS = 20
MAX_OFFERS = 100

log = structlog.get_logger()


async def create_room(
    connection: Connection, game: GameDefinition, event: ClientEvent, send: Send | None
) -> None:
    """Open a room under a code drawn here, so that a command that is sent twice opens only one.

    A client that has numbered its request may repeat it on any connection, which then draws the same codes.
    """
    charge_for_new_room(connection, game)
    numbered = (public_id(connection.client.user, send.client), send.number) if send else None
    # Without the secret, a client could choose the code, and so learn whether a room has it.
    random = Random(f"{connection.context.bus.secret}{numbered}") if numbered else connection.context.random
    for _ in range(MAX_DRAWS):
        code = draw_code(game, random, connection.context.settings)
        answer = await request_seat(connection, game, code, event, "new", send=numbered)
        if not (isinstance(answer, Refused) and answer.code == TAKEN):
            return raise_if_refused(answer)
    raise _counted_refusal(game, "overloaded")


async def join_room(
    connection: Connection,
    game: GameDefinition,
    code: str,
    event: ClientEvent,
    *,
    may_create: bool,
    unfolded: str,
) -> None:
    limits, sender = connection.context.limits, connection.sender
    guesses = limits.new_names if may_create else limits.wrong_codes
    is_own = connection.cursor is not None and connection.cursor.room in (
        (game.name, code),
        (game.name, unfolded),
    )
    # A classmate's guessing must not cost a user their seat.
    is_resume = event.name == routing.RESUME and bool(connection.client.user)
    is_guessing = not is_own and not guesses.allows(sender)
    if is_guessing and not is_resume:
        raise _counted_refusal(game, "wrong_codes")
    if not is_own and event.name == routing.WATCH:
        refuse_if_overloaded(connection, game)
    if_missing = _why_no_new_room(connection, game) if may_create else "no_room"
    if not is_guessing:
        guesses.charge(sender)
    answer = await request_seat(connection, game, unfolded, event, "existing") if unfolded else None
    if answer is None or (isinstance(answer, Refused) and answer.code in ("no_room", "no_seat")):
        room: Literal["existing", "any"] = "existing" if if_missing else "any"
        answer = await request_seat(connection, game, code, event, room, if_missing)
    if isinstance(answer, Seated) and answer.created:
        limits.creations.charge(sender)
    elif isinstance(answer, Refused) and (may_create or answer.code in ("no_room", "no_seat")):
        if is_guessing:
            raise _counted_refusal(game, "wrong_codes")
    elif not is_guessing:
        guesses.refund(sender)
    raise_if_refused(answer)


async def find_room(
    connection: Connection, game: GameDefinition, event: ClientEvent, none_event: str | None
) -> None:
    """Try the rooms that the matchmaker offers, until one has a seat. Its commit decides who gets that."""
    context, cursor = connection.context, connection.cursor
    refuse_if_overloaded(connection, game)
    started = context.now()
    tried = [cursor.room.code] if cursor and cursor.game is game else []
    while len(tried) < MAX_OFFERS and not connection.closed:
        offer = await context.bus.ask(Find(0, game.name, connection.client.test, tried.copy()))
        if not isinstance(offer, Offer) or offer.code is None or connection.closed:
            break
        found = ClientEvent(play.FOUND, b"null", event.ack)
        if isinstance(await request_seat(connection, game, offer.code, found, "existing"), Seated):
            metrics.MATCHMAKING.labels(game.name, "lobby", "seated").inc()
            metrics.MATCHMAKING_WAIT.labels(game.name, "lobby").observe(context.now() - started)
            return
        refuse_if_overloaded(connection, game)
        tried.append(offer.code)
    metrics.MATCHMAKING.labels(game.name, "lobby", "none").inc()
    if none_event is None:
        raise game.refusal("none_open")
    connection.stream.send(none_event, game.texts["none_open"])
    connection.stream.acknowledge(event)


async def leave_room(connection: Connection, *, for_good: bool) -> None:
    await connection.leave(connection.cursor, for_good=for_good)
    connection.stream.send("salas:left", {"reason": "left"})


async def request_seat(
    connection: Connection,
    game: GameDefinition,
    code: str,
    event: ClientEvent,
    room: Literal["new", "existing", "any"],
    if_missing: str = "no_room",
    send: tuple[str, int] | None = None,
) -> Answer:
    """Send the Join. The present seat is given up only when the new room has accepted."""
    client, before, point = connection.client, connection.cursor, ResumePoint(RoomId(game.name, code))
    if before is None or before.room != point.room:
        connection.stream.announce_join(point.room)
    command = Join(
        game=game.name,
        code=code,
        connection=connection.id,
        number=connection.commands.next_number(),
        player=connection.player,
        event=event,
        room=room,
        recovery=client.recovery,
        test=client.test,
        if_missing=if_missing,
        issued=time.time(),
        send=send,
        address=(connection.context.settings.rate_limits and client.address) or "",
    )
    answer = await _send_join(connection, game, command, point)
    if isinstance(answer, Seated) and not (before and before.is_for(point.room, answer.seat)):
        log.debug("entered", room=str(point.room), socket=connection.player.id)
        connection.cancel_quick_match()
        await connection.leave(before)
    return answer


async def _send_join(
    connection: Connection, game: GameDefinition, command: Join, point: ResumePoint
) -> Answer:
    """Under overload, a newcomer is refused rather than kept waiting behind the matches in progress."""
    answer, sender = connection.commands.request(command, point), connection.context.bus.to_rooms
    while not (await asyncio.wait([answer], timeout=LATE_MS / 1000))[0]:
        # If a copy does open the room, nobody holds its seat, and so it closes.
        if sender.is_held_back(connection.id, even_if_sent=command.room == "new"):
            refusal = _counted_refusal(game, "overloaded")
            connection.commands.on_answer(
                Refused(connection.id, command.number, refusal.code, refusal.message)
            )
    return answer.result()


def charge_for_new_room(connection: Connection, game: GameDefinition) -> None:
    if code := _why_no_new_room(connection, game):
        raise _counted_refusal(game, code)
    connection.context.limits.creations.charge(connection.sender)


def refuse_if_overloaded(connection: Connection, game: GameDefinition) -> None:
    if connection.context.bus.to_rooms.is_overloaded(game.name):
        raise _counted_refusal(game, "overloaded")


def raise_if_refused(answer: Answer) -> None:
    if isinstance(answer, Refused):
        raise Refusal(answer.message, answer.code)


def _why_no_new_room(connection: Connection, game: GameDefinition) -> str:
    """The code of the refusal that a new room would meet, if any."""
    context = connection.context
    if context.bus.to_rooms.is_overloaded(game.name):
        return "overloaded"
    return "" if context.limits.creations.allows(connection.sender) else "creation_rate"


def _counted_refusal(game: GameDefinition, code: str) -> Refusal:
    count_refusal(code)
    return game.refusal(code)
