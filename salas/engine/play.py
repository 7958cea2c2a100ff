"""All that can happen in a room: someone joins, an event arrives, time passes. `finish` follows them."""

from typing import Any

from salas.engine import bots, builtins, views
from salas.engine.definition import GameDefinition
from salas.engine.routing import PLAY_BOT, RESUME, WATCH
from salas.engine.runner import RuleRunner, call_rule
from salas.engine.state import Callback, Seat
from salas.refusal import Refusal
from salas.room import Room, draft_of
from salas.values import Player

# Entry events that no client sends. They stand in for the one that began a search.
FOUND = "salas:found"
"""The matchmaker sent the player to this room in the lobby."""
MATCHED = "salas:matched"
"""Quick match paired the player with another."""

NO_SHOW_TIMER = "salas:no-show"
NO_SHOW_MS = 8000
RETRY_MS = 1000


def knows_entry(game: GameDefinition, event: str) -> bool:
    return event in game.entries or event in (FOUND, MATCHED, WATCH, PLAY_BOT, RESUME)


def knows_event(game: GameDefinition, event: str) -> bool:
    return event in game.events or event in builtins.EVENTS


def knows_timer(game: GameDefinition, timer: str) -> bool:
    return timer.partition("/")[0] in game.timers or timer in (bots.TIMER, NO_SHOW_TIMER)


def join(runner: RuleRunner, player: Player, event: str, payload: bytes, ack: Callback | None) -> Seat:
    """Seat a newcomer, opening the room if there is none. Raises a Refusal."""
    if event == RESUME:
        raise runner.game.refusal("no_seat")
    seat = Seat(runner.room.next_seat, player, spectator=event == WATCH)
    if seat.spectator:
        runner.run(event, _seat_spectator, player, ack=ack, relay=True)
        runner.note_spectators_changed()
    else:
        runner.run(event, _seat_player, player, event, payload, ack=ack)
    return seat


def _seat_spectator(room: Room[Any], player: Player) -> None:
    draft = draft_of(room)
    if not draft.game.offers("spectators", draft.config.disabled):
        raise draft.game.refusal("unavailable")
    if sum(seat.spectator for seat in draft.room.seats) >= draft.config.max_spectators:
        raise draft.game.refusal("spectators")
    draft.room.add_seat(player, spectator=True)
    views.on_request(room, player, b"")


def _seat_player(room: Room[Any], player: Player, event: str, payload: bytes) -> None:
    draft = draft_of(room)
    game, state, is_new = draft.game, draft.room, not draft.room.exists
    if not is_new and (event == MATCHED) != (NO_SHOW_TIMER in state.timers):
        # A paired room keeps its second seat for the rival, and no other room takes a paired player.
        raise game.refusal("room_full")
    if event == FOUND and not state.in_lobby:
        raise game.refusal("room_full")
    state.add_seat(player)
    state.paired |= event == MATCHED
    state.public |= event == MATCHED
    if (entry := game.entries.get(event)) and entry.rule:
        call_rule(room, entry.rule, player, payload)
    elif game.hooks.seat:
        game.hooks.seat(room, player)
    else:
        raise game.refusal("unavailable")

    if event == PLAY_BOT:
        bots.add(room, player, payload)
    elif event == MATCHED and is_new:
        state.timers[NO_SHOW_TIMER] = draft.now + NO_SHOW_MS
    elif event == MATCHED:
        state.timers.pop(NO_SHOW_TIMER, None)


def rejoin(runner: RuleRunner, seat: Seat, event: str, ack: Callback | None) -> bool:
    """Answer someone who joins their own room. Returns False for a spectator who asks to play."""
    if event == WATCH:
        handle_event(runner, seat, views.EVENT, b"null", ack)
    elif seat.spectator:
        return False
    else:
        runner.run_for(seat, event, runner.game.hooks.rejoin or _do_nothing, seat.player, ack=ack)
    return True


def welcome_back(runner: RuleRunner, number: int, event: str, ack: Callback | None) -> None:
    """Answer a user who has taken their seat back, on a client that may know nothing of the room."""
    if event in runner.game.entries and (seat := runner.room.seat(number)):
        rejoin(runner, seat, event, None)
    if seat := runner.room.seat(number):
        handle_event(runner, seat, views.EVENT, b"null", ack)


def _do_nothing(_room: Room[Any], _player: Player) -> None:
    pass


def handle_event(runner: RuleRunner, seat: Seat, event: str, payload: bytes, ack: Callback | None) -> None:
    """Apply an event from someone in the room."""
    builtin = builtins.EVENTS.get(event)
    if seat.spectator and not (builtin and builtin.read_only):
        runner.refuse([seat.number], runner.game.refusal("spectator"), ack)
    elif builtin:
        runner.run_for(seat, event, builtin.rule, seat.player, payload, ack=ack, relay=builtin.read_only)
    else:
        rule = runner.game.events[event]
        runner.run_for(seat, event, call_rule, rule, seat.player, payload, ack=ack, relay=rule.relay)


def fire_timers(runner: RuleRunner, grace_until: int = 0) -> list[int]:
    """Fire the timers that are due, earliest first, and return how late each was, in milliseconds.

    Until `grace_until`, a timer that could cost someone a turn is put off to that time instead. One
    whose rule fails is set again, since the match may hang without it.
    """
    lateness = []
    for timer, due in sorted(runner.room.timers.items(), key=lambda item: item[1]):
        if due > runner.now or runner.room.timers.get(timer) != due:
            continue
        name, _, key = timer.partition("/")
        rule = runner.game.timers.get(name)
        if runner.now < grace_until and not (rule.pacing if rule else timer == bots.TIMER):
            runner.room.timers[timer] = grace_until
            continue
        del runner.room.timers[timer]
        lateness.append(runner.now - due)
        earlier_faults = len(runner.faults)
        if rule:
            runner.run_hook(name, rule.function, *((key,) if rule.keyed else ()))
        elif timer == bots.TIMER:
            bots.play(runner)
        elif timer == NO_SHOW_TIMER:
            runner.close("no_show")
        if not all(_is_deliberate(fault) for _, fault in runner.faults[earlier_faults:]):
            runner.room.timers[timer], runner.failed_timer = runner.now + RETRY_MS, name
    return lateness


def _is_deliberate(fault: Exception) -> bool:
    return isinstance(fault, Refusal) and fault.code != "room_bytes"


def finish(runner: RuleRunner) -> None:
    """Draw the consequences of what has happened: close an empty room, or update its viewers and bots."""
    runner.close_if_empty()
    if not runner.changed:
        return
    runner.changed = False
    room = runner.room
    if room.paired and NO_SHOW_TIMER not in room.timers and sum(not s.spectator for s in room.seats) < 2:
        runner.close("no_show")
    spectators = []
    for seat in runner.room.seats:
        if seat.player.bot:
            runner.room.timers.setdefault(bots.TIMER, runner.now + bots.THINK_MS)
        elif seat.spectator:
            spectators.append(seat)
        elif views.FLAG in seat.player.flags:
            views.push(runner, [seat])
    if spectators:
        views.push(runner, spectators)
