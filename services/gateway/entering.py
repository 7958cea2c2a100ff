"""The errands that take a connection into a room, or out of one."""

from typing import Any, Literal

import structlog

from salas import Game, Refusal
from salas.engine import play
from salas.engine.definition import PAYLOAD_ERRORS, Reader
from salas.engine.runner import bad_payload
from services.gateway import metrics
from services.gateway.connection import Connection
from services.gateway.offsets import Place
from shared.logs import describe
from shared.messages import TAKEN, Answer, ClientEvent, Find, Join, Offer, Refused, RoomId, Seated
from shared.metrics import RULE_ERRORS, count_refusal

MAX_DRAWS = 20
MAX_OFFERS = 100

log = structlog.get_logger()


async def by_entry_event(connection: Connection, action: ClientEvent) -> None:
    """One of a game's own ways in."""
    game = connection.registry.catalogue.entries[action.event]
    entry = game._entries[action.event]
    try:
        if entry.rule is None:
            await _find(connection, game, action, entry.none_event)
        elif entry.locate is None:
            await create(connection, game, action)
        else:
            await join(
                connection,
                game,
                read_code(connection, game, entry.locate, action.payload),
                action,
                entry.creates,
            )
    except Refusal as refusal:
        connection.stream.refuse(refusal, action, game)


def read_code(connection: Connection, game: Game[Any], locate: Reader, payload: bytes) -> str:
    try:
        code = locate(payload)
    except PAYLOAD_ERRORS as error:
        raise bad_payload(game, error) from None
    except Refusal:
        raise
    except Exception as fault:
        log.error("a rule raised", game=game.name, socket=connection.player.id, **describe(fault))
        RULE_ERRORS.labels(game.name).inc()
        raise game.refusal("rule_error") from None
    if not code:
        raise game.refusal("no_room")
    return code


async def create(connection: Connection, game: Game[Any], action: ClientEvent) -> None:
    """Open a room under a code drawn here, so that a command that is sent twice opens only one."""
    registry = connection.registry
    if obstacle := obstacle_to_new_room(connection):
        raise counted(game, obstacle)
    registry.limits.creations.charge(connection.visitor.address)
    for _ in range(MAX_DRAWS):
        answer = await enter(connection, game, str(game._new_code(registry.random)), action, "new")
        if not (isinstance(answer, Refused) and answer.code == TAKEN):
            return raise_refusal(answer)
    raise counted(game, "overloaded")


async def join(
    connection: Connection, game: Game[Any], code: str, action: ClientEvent, may_create: bool
) -> None:
    limits, address = connection.registry.limits, connection.visitor.address
    own = connection.cursor is not None and connection.cursor.room == (game.name, code)
    if not own and not limits.wrong_codes.allows(address):
        raise counted(game, "wrong_codes")
    if len(code) > connection.registry.settings.max_name_length:
        raise counted(game, "text_length" if may_create else "no_room")
    missing = obstacle_to_new_room(connection) if may_create else "no_room"
    answer = await enter(connection, game, code, action, "existing" if missing else "any", missing)
    if isinstance(answer, Seated) and answer.created:
        limits.creations.charge(address)
    elif isinstance(answer, Refused) and answer.code == "no_room":
        limits.wrong_codes.charge(address)
    raise_refusal(answer)


async def _find(connection: Connection, game: Game[Any], action: ClientEvent, none_event: str | None) -> None:
    registry, cursor = connection.registry, connection.cursor
    started = registry.now()
    tried = [cursor.room.code] if cursor and cursor.game is game else []
    while len(tried) < MAX_OFFERS and not connection.closed:
        offer = await registry.ask(Find(0, game.name, connection.visitor.test, tried.copy()))
        if not isinstance(offer, Offer) or offer.code is None or connection.closed:
            break
        found = ClientEvent(play.FOUND, b"null", action.ack)
        if isinstance(await enter(connection, game, offer.code, found, "existing"), Seated):
            metrics.MATCHMAKING.labels(game.name, "lobby", "seated").inc()
            metrics.MATCHMAKING_WAIT.labels(game.name, "lobby").observe(registry.now() - started)
            return
        tried.append(offer.code)
    metrics.MATCHMAKING.labels(game.name, "lobby", "none").inc()
    if none_event is None:
        raise game.refusal("none_open")
    connection.stream.tell(none_event, game.refusal("none_open").message)


async def enter(
    connection: Connection,
    game: Game[Any],
    code: str,
    action: ClientEvent,
    room: Literal["new", "existing", "any"],
    missing: str = "no_room",
) -> Answer:
    """Ask for a seat. The present one is given up only when the new room has accepted."""
    visitor, before, place = connection.visitor, connection.cursor, Place(RoomId(game.name, code))
    if before is None or before.room != place.room:
        connection.stream.announce_entry(place.room)
    number = connection.next_number()
    command = Join(
        game.name,
        code,
        connection.id,
        number,
        connection.player,
        action,
        room,
        visitor.recovery,
        visitor.test,
        missing,
    )
    answer = await connection.ask(command, place)
    if isinstance(answer, Seated) and not (before and before.is_for(place.room, answer.seat)):
        log.debug("entered", room=str(place.room), socket=connection.player.id)
        connection.cancel_ticket()
        await connection.leave(before)
    return answer


async def leave(connection: Connection, _action: ClientEvent) -> None:
    """`salas:leave`."""
    await connection.leave(connection.cursor)
    connection.stream.tell("salas:left", {"reason": "left"})


def obstacle_to_new_room(connection: Connection) -> str:
    """The code of the refusal that a new room would meet, if any."""
    if connection.registry.to_rooms.overloaded:
        return "overloaded"
    return "" if connection.registry.limits.creations.allows(connection.visitor.address) else "creation_rate"


def counted(game: Game[Any], code: str) -> Refusal:
    count_refusal(code)
    return game.refusal(code)


def raise_refusal(answer: Answer) -> None:
    if isinstance(answer, Refused):
        raise Refusal(answer.message, answer.code)
