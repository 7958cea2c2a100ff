"""All that can happen to a room: someone enters, someone acts, time passes. Each ends with `settle`."""

from typing import Any

from salas.engine import bots, extras, views
from salas.engine.referee import Ack, Referee
from salas.engine.table import Seat
from salas.game import Game
from salas.room import Room
from salas.values import Player

FOUND = "salas:found"
"""The entry of a player whom the matchmaker sent to a listed room."""
MATCHED = "salas:matched"
"""The entry of one of the two players whom quick match paired."""
WATCH = "salas:watch"
PLAY_BOT = "salas:play-bot"

NO_SHOW_TIMER = "salas:no-show"
NO_SHOW_MS = 8000


def knows_entry(game: Game[Any], event: str) -> bool:
    return event in game._entries or event in (FOUND, MATCHED, WATCH, PLAY_BOT)


def knows_event(game: Game[Any], event: str) -> bool:
    return event in game._events or event in extras.EVENTS


def knows_timer(game: Game[Any], timer: str) -> bool:
    return timer.partition("/")[0] in game._timers or timer in (bots.TIMER, NO_SHOW_TIMER)


def enter(referee: Referee, player: Player, event: str, payload: bytes, ack: Ack) -> Seat:
    """Seat a newcomer, opening the room if there is none. Raises a Refusal."""
    game = referee.game
    is_new = not referee.table.state

    def admit(room: Room[Any]) -> None:
        if event == WATCH:
            return extras.admit_spectator(room, player)
        if not is_new and (event == MATCHED) != (NO_SHOW_TIMER in room._table.timers):
            # A paired room keeps its second seat for the rival, and no other room takes a paired player.
            raise game.refusal("room_full")
        if (entry := game._entries.get(event)) and entry.rule:
            return referee.call(room, entry.rule, player, payload)
        if game._hooks.seat is None:
            raise game.refusal("unavailable")
        if event == FOUND and not is_open(referee):
            raise game.refusal("room_full")
        room._table.paired |= event == MATCHED
        game._hooks.seat(room, player)
        if event == PLAY_BOT:
            bots.add(room, player, payload)
        elif event == MATCHED and is_new:
            room._table.timers[NO_SHOW_TIMER] = referee.now + NO_SHOW_MS
        elif event == MATCHED:
            room._table.timers.pop(NO_SHOW_TIMER, None)
        return None

    return referee.enter(player, admit, ack, spectator=event == WATCH)


def reenter(referee: Referee, seat: Seat, event: str, ack: Ack) -> bool:
    """Answer someone who enters their own room. Returns False for a spectator who asks to play."""
    if event == WATCH:
        act(referee, seat, views.EVENT, b"null", ack)
    elif seat.spectator:
        return False
    elif hook := referee.game._hooks.rejoin:
        referee.attempt(seat, hook, seat.player, ack=ack)
    return True


def act(referee: Referee, seat: Seat, event: str, payload: bytes, ack: Ack) -> None:
    """Apply an event from someone in the room."""
    if seat.spectator and event != views.EVENT:
        referee.tell([seat.number], referee.game.refusal("spectator"), ack)
    elif rule := referee.game._events.get(event):
        referee.attempt(seat, referee.call, rule, seat.player, payload, ack=ack, relay=rule.relay)
    else:
        referee.attempt(seat, extras.EVENTS[event], seat.player, payload, ack=ack, relay=event == views.EVENT)


def fire_timers(referee: Referee, hold_until: int = 0) -> list[int]:
    """Fire the timers that are due, earliest first, and return how late each was, in milliseconds.

    Until `hold_until`, a timer that could cost someone a turn is put off to that time instead.
    """
    lateness = []
    for timer, due in sorted(referee.table.timers.items(), key=lambda item: item[1]):
        if due > referee.now or referee.table.timers.get(timer) != due:
            continue
        name, _, key = timer.partition("/")
        rule = referee.game._timers.get(name)
        if referee.now < hold_until and not (rule.pacing if rule else timer == bots.TIMER):
            referee.table.timers[timer] = hold_until
            continue
        del referee.table.timers[timer]
        lateness.append(referee.now - due)
        if rule:
            referee.notify(rule.function, *((key,) if rule.keyed else ()))
        elif timer == bots.TIMER:
            bots.play(referee)
        else:
            referee.close("no_show")
    return lateness


def settle(referee: Referee) -> None:
    """Draw the consequences of what has happened: close an empty room, or update its viewers and bots."""
    referee.close_if_deserted()
    if not referee.changed:
        return
    referee.changed = False
    table = referee.table
    if table.paired and NO_SHOW_TIMER not in table.timers and sum(not s.spectator for s in table.seats) < 2:
        referee.close("no_show")
    spectators = []
    for seat in referee.table.seats:
        if seat.player.bot:
            referee.table.timers.setdefault(bots.TIMER, referee.now + bots.THINK_MS)
        elif seat.spectator:
            spectators.append(seat)
        elif views.FLAG in seat.player.flags:
            views.push(referee, [seat])
    if spectators:
        views.push(referee, spectators)


def is_open(referee: Referee) -> bool:
    """Whether strangers may be sent here."""
    table = referee.table
    return bool(table.listing) and not any(seat.player.away and not seat.spectator for seat in table.seats)
