"""Chooses the flow for an event that leads into or out of a room.

`salas.engine.routing` decides where the event must go. Events for the room that the client is in do not come
here: the dispatcher forwards them as they are.
"""

import contextlib
from functools import partial
from typing import assert_never

import structlog

from salas import Refusal
from salas.engine import matched, routing
from salas.engine.encoding import PAYLOAD_ERRORS
from services.gateway.connection.connection import Connection, Operation
from services.gateway.connection.cursor import LogCursor
from services.gateway.connection.flows import account, invitations, join, quick_match
from shared.codes import code_time_limit
from shared.logs import describe
from shared.messages import ENTER, ClientEvent, Send, decode_send
from shared.metrics import RULE_ERRORS, count_refusal
from shared.time_limit import OutOfTime

log = structlog.get_logger()


def operation_for(connection: Connection, event: ClientEvent) -> Operation | None:
    """None for an event that no game knows, or that is for a room which the client is not in."""
    context, send = connection.context, numbered_entry(event)
    if send:
        event = ClientEvent(send.event, bytes(send.payload), event.ack)
    try:
        # A game's `read_code` runs here, on a player's text.
        with code_time_limit(context.settings):
            route = connection.namespace.route(event.name, event.payload, context.config)
    except OutOfTime as error:
        log.error(
            "reading a room code ran past its budget", rule=event.name, cause="timeout", **describe(error)
        )
        connection.stream.refuse_with("rule_error", event)
        return _drop
    return None if route is None else partial(_follow, route=route, event=event, send=send)


def numbered_entry(event: ClientEvent) -> Send | None:
    if event.name == ENTER:
        with contextlib.suppress(*PAYLOAD_ERRORS):
            return decode_send(event.payload)
    return None


async def _drop(connection: Connection) -> None:
    """Disconnect a client whose code timed out, so that it cannot repeat it hundreds of times a second."""
    connection.disconnect(discard_input=True)


async def after_dismissal(connection: Connection, cursor: LogCursor) -> None:
    """The room has ended this seat, and waits to hear that its player knows."""
    await connection.leave(cursor)
    if cursor.dismissal in matched.CALLED_OFF and not connection.cursor:
        quick_match.queue_again(connection, cursor.game)


async def _follow(
    connection: Connection, route: routing.Route, event: ClientEvent, send: Send | None
) -> None:
    try:
        match route:
            case routing.CreateRoom(game):
                await join.create_room(connection, game, event, send)
            case routing.JoinRoom(game, code, may_create, unfolded):
                await join.join_room(connection, game, code, event, may_create=may_create, unfolded=unfolded)
            case routing.FindRoom(game, none_event):
                await join.find_room(connection, game, event, none_event)
            case routing.LeaveRoom():
                await join.leave_room(connection, for_good=True)
                connection.stream.acknowledge(event)
            case routing.ListRooms():
                await account.list_rooms(connection, event)
            case routing.ListBalances():
                await account.list_balances(connection, event)
            case routing.Invite():
                await invitations.invite(connection, route, event, send)
            case routing.Decline():
                await invitations.decline(connection, route, event)
            case routing.QuickMatch():
                await quick_match.start(connection, route)
                connection.stream.acknowledge(event)
            case routing.CancelQuickMatch():
                quick_match.cancel(connection)
                connection.stream.acknowledge(event)
            case routing.Refuse():
                _report(connection, route)
                connection.stream.refuse(route.refusal, event, route.game)
            case _:
                assert_never(route)
    except Refusal as refusal:
        connection.stream.refuse(refusal, event, getattr(route, "game", None))


def _report(connection: Connection, route: routing.Refuse) -> None:
    count_refusal(route.refusal.code)
    if route.fault and route.game:
        log.error("a rule raised", game=route.game.name, socket=connection.player.id, **describe(route.fault))
        RULE_ERRORS.labels(route.game.name).inc()
