"""All that can happen to a room: someone enters, someone acts, time passes. Each ends with `settle`."""

from typing import Any

from salas.engine import bots, builtins, views
from salas.engine.runner import Ack, RuleRunner
from salas.engine.state import Seat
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
    return event in game._events or event in builtins.EVENTS


def knows_timer(game: Game[Any], timer: str) -> bool:
    return timer.partition("/")[0] in game._timers or timer in (bots.TIMER, NO_SHOW_TIMER)


def enter(runner: RuleRunner, player: Player, event: str, payload: bytes, ack: Ack) -> Seat:
    """Seat a newcomer, opening the room if there is none. Raises a Refusal."""
    game = runner.game
    is_new = not runner.table.state

    def admit(room: Room[Any]) -> None:
        if event == WATCH:
            return builtins.admit_spectator(room, player)
        if not is_new and (event == MATCHED) != (NO_SHOW_TIMER in room._table.timers):
            # A paired room keeps its second seat for the rival, and no other room takes a paired player.
            raise game.refusal("room_full")
        if (entry := game._entries.get(event)) and entry.rule:
            return runner.call(room, entry.rule, player, payload)
        if game._hooks.seat is None:
            raise game.refusal("unavailable")
        if event == FOUND and not is_open(runner):
            raise game.refusal("room_full")
        room._table.paired |= event == MATCHED
        game._hooks.seat(room, player)
        if event == PLAY_BOT:
            bots.add(room, player, payload)
        elif event == MATCHED and is_new:
            room._table.timers[NO_SHOW_TIMER] = runner.now + NO_SHOW_MS
        elif event == MATCHED:
            room._table.timers.pop(NO_SHOW_TIMER, None)
        return None

    return runner.enter(player, admit, ack, spectator=event == WATCH)


def reenter(runner: RuleRunner, seat: Seat, event: str, ack: Ack) -> bool:
    """Answer someone who enters their own room. Returns False for a spectator who asks to play."""
    if event == WATCH:
        act(runner, seat, views.EVENT, b"null", ack)
    elif seat.spectator:
        return False
    elif hook := runner.game._hooks.rejoin:
        runner.attempt(seat, hook, seat.player, ack=ack)
    return True


def act(runner: RuleRunner, seat: Seat, event: str, payload: bytes, ack: Ack) -> None:
    """Apply an event from someone in the room."""
    if seat.spectator and event != views.EVENT:
        runner.tell([seat.number], runner.game.refusal("spectator"), ack)
    elif rule := runner.game._events.get(event):
        runner.attempt(seat, runner.call, rule, seat.player, payload, ack=ack, relay=rule.relay)
    else:
        runner.attempt(
            seat, builtins.EVENTS[event], seat.player, payload, ack=ack, relay=event == views.EVENT
        )


def fire_timers(runner: RuleRunner, hold_until: int = 0) -> list[int]:
    """Fire the timers that are due, earliest first, and return how late each was, in milliseconds.

    Until `hold_until`, a timer that could cost someone a turn is put off to that time instead.
    """
    lateness = []
    for timer, due in sorted(runner.table.timers.items(), key=lambda item: item[1]):
        if due > runner.now or runner.table.timers.get(timer) != due:
            continue
        name, _, key = timer.partition("/")
        rule = runner.game._timers.get(name)
        if runner.now < hold_until and not (rule.pacing if rule else timer == bots.TIMER):
            runner.table.timers[timer] = hold_until
            continue
        del runner.table.timers[timer]
        lateness.append(runner.now - due)
        if rule:
            runner.notify(rule.function, *((key,) if rule.keyed else ()))
        elif timer == bots.TIMER:
            bots.play(runner)
        else:
            runner.close("no_show")
    return lateness


def settle(runner: RuleRunner) -> None:
    """Draw the consequences of what has happened: close an empty room, or update its viewers and bots."""
    runner.close_if_deserted()
    if not runner.changed:
        return
    runner.changed = False
    table = runner.table
    if table.paired and NO_SHOW_TIMER not in table.timers and sum(not s.spectator for s in table.seats) < 2:
        runner.close("no_show")
    spectators = []
    for seat in runner.table.seats:
        if seat.player.bot:
            runner.table.timers.setdefault(bots.TIMER, runner.now + bots.THINK_MS)
        elif seat.spectator:
            spectators.append(seat)
        elif views.FLAG in seat.player.flags:
            views.push(runner, [seat])
    if spectators:
        views.push(runner, spectators)


def is_open(runner: RuleRunner) -> bool:
    """Whether strangers may be sent here."""
    table = runner.table
    return bool(table.listing) and not any(seat.player.away and not seat.spectator for seat in table.seats)
