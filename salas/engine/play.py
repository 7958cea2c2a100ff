"""All that can happen in a room: someone joins, an event arrives, time passes. `finish` follows them."""

from collections.abc import Callable
from typing import Any

from salas.engine import bots, builtins, clock, deposits, matched, reservations, seating, turns, views
from salas.engine.definition import EventRule, GameDefinition
from salas.engine.routing import CREATE, INVITE, JOIN, PLAY_BOT, RESUME, WATCH
from salas.engine.runner import TAKEOVER_TIMER, RuleRunner, call_rule
from salas.engine.state import FIRST_MOVE_TIMER, Callback, Seat, summary
from salas.refusal import Refusal
from salas.room import Room, draft_of
from salas.values import Player

# Entry events that no client sends. They stand in for the one that began a search.
FOUND = "salas:found"
"""The matchmaker sent the player to this room in the lobby."""
MATCHED = "salas:matched"
"""Quick match gave the player a table."""

RETRY_MS = 1000

_OWN_ENTRIES = (FOUND, MATCHED, WATCH, PLAY_BOT, RESUME, CREATE, JOIN, INVITE)
_OWN_TIMERS = (
    bots.TIMER,
    views.CROWD_TIMER,
    turns.TIMER,
    TAKEOVER_TIMER,
    matched.NO_SHOW_TIMER,
    FIRST_MOVE_TIMER,
)


def knows_entry(game: GameDefinition, event: str) -> bool:
    return event in game.entries or event in _OWN_ENTRIES


def knows_event(game: GameDefinition, event: str) -> bool:
    return event in game.events or event in builtins.EVENTS


def knows_timer(game: GameDefinition, timer: str) -> bool:
    name = timer.partition("/")[0]
    return name in game.timers or name in _OWN_TIMERS


def join(runner: RuleRunner, player: Player, event: str, payload: bytes, ack: Callback | None) -> Seat:
    """Seat a newcomer, opening the room if there is none. Raises a Refusal."""
    if event == RESUME:
        raise runner.game.refusal("no_seat")
    seat = Seat(runner.room.next_seat, player, spectator=event == WATCH)
    if seat.spectator:
        runner.run(event, _seat_spectator, player, ack=ack, relay=True)
    else:
        runner.run(event, _seat_player, player, event, payload, ack=ack)
    return seat


def _seat_spectator(room: Room[Any], player: Player) -> None:
    draft = draft_of(room)
    if not draft.game.offers("spectators", draft.config.disabled):
        raise draft.game.refusal("unavailable")
    may_watch = draft.game.hooks.may_watch
    if draft.room.is_barred(player) or (may_watch and not may_watch(room)):
        raise draft.game.refusal("barred")
    if sum(seat.spectator for seat in draft.room.seats) >= draft.config.max_spectators:
        raise draft.game.refusal("spectators")
    draft.room.add_seat(player, spectator=True)
    views.on_request(room, player, b"")


def _seat_player(room: Room[Any], player: Player, event: str, payload: bytes) -> None:
    draft = draft_of(room)
    game, state = draft.game, draft.room
    if state.is_gathering or (state.exists and (event == MATCHED) != matched.is_gathering(state)):
        raise game.refusal("room_full")
    if event == INVITE:
        reservations.invite(room, player, payload)
        return
    if event == FOUND and not state.in_lobby:
        raise game.refusal("room_full")
    if event == MATCHED:
        matched.seat(room, player, payload)
    elif (entry := game.entries.get(event)) and entry.rule:
        call_rule(room, entry.rule, seating.add(room, player), payload)
    else:
        seating.welcome(room, player)

    if event == PLAY_BOT:
        bots.fill(room, player, payload)
    elif event != MATCHED:
        seating.start_if(room, full=True)
    if game.table and event not in game.entries:
        # Such a game sends nothing of its own that says where the player is.
        views.on_request(room, player, b"")


def rejoin(runner: RuleRunner, seat: Seat, event: str, ack: Callback | None) -> bool:
    """Answer someone who joins their own room. Returns False for a spectator who asks to play."""
    if event == WATCH or ((event == JOIN or runner.room.is_gathering) and not seat.spectator):
        handle_event(runner, seat, views.EVENT, b"null", ack)
    elif seat.spectator:
        return False
    else:
        runner.run_for(seat, event, runner.game.hooks.rejoin or _do_nothing, seat.player, ack=ack)
    return True


def _do_nothing(_room: Room[Any], _player: Player) -> None:
    pass


def handle_event(runner: RuleRunner, seat: Seat, event: str, payload: bytes, ack: Callback | None) -> None:
    """Apply an event from someone in the room."""
    builtin = builtins.EVENTS.get(event)
    if seat.spectator and not (builtin.read_only if builtin else runner.game.events[event].allows_spectators):
        runner.refuse([seat.number], runner.game.refusal("spectator"), ack)
    elif runner.room.is_gathering and event != views.EVENT:
        runner.refuse([seat.number], runner.game.refusal("no_match"), ack)
    elif builtin:
        runner.run_for(seat, event, builtin.rule, seat.player, payload, ack=ack, relay=builtin.read_only)
    else:
        rule, room = runner.game.events[event], runner.room
        move = _note_and_call if room.handed_over or (room.matched and room.matched.unmoved) else call_rule
        runner.run_for(seat, event, move, rule, seat.player, payload, ack=ack, relay=rule.relay)


def _note_and_call(room: Room[Any], rule: EventRule, player: Player, payload: bytes) -> None:
    """A move that the game accepts shows that its player is there."""
    state = draft_of(room).room
    state.note_move(player.id)
    state.hand_back(player.id)
    call_rule(room, rule, player, payload)


def fire_timers(runner: RuleRunner, confirmed_until: int) -> list[int]:
    """Fire the timers that are due, earliest first, and return how late each was, in milliseconds.

    A deadline past `confirmed_until` has to wait. A timer whose rule fails is set again, since the match may
    hang without it.
    """
    lateness = []
    for timer, due in sorted(runner.room.timers.items(), key=lambda item: item[1]):
        if due > runner.now or runner.closes or runner.room.timers.get(timer) != due:
            continue
        if due > confirmed_until and clock.is_deadline(runner.game, timer):
            continue
        name, _, key = timer.partition("/")
        rule = runner.game.timers.get(name)
        del runner.room.timers[timer]
        lateness.append(runner.now - due)
        earlier_faults = len(runner.faults)
        if rule:
            runner.timer_due = runner.timer_due or due
            runner.run_hook(name, rule.function, *((key,) if rule.keyed else ()))
        else:
            _fire_own_timer(runner, name, key)
        if not all(_is_deliberate(fault) for _, fault in runner.faults[earlier_faults:]):
            runner.room.timers[timer], runner.failed_timer = runner.now + RETRY_MS, name
    return lateness


def _fire_own_timer(runner: RuleRunner, name: str, player_id: str) -> None:
    if name == bots.TIMER:
        bots.play(runner)
    elif name == views.CROWD_TIMER:
        views.count_spectators(runner, is_due=True)
    elif name == TAKEOVER_TIMER:
        runner.hand_over(player_id)
    elif name == matched.NO_SHOW_TIMER:
        runner.close("no_show", "called_off")
    elif name == FIRST_MOVE_TIMER:
        matched.call_off_if_late(runner)
    elif name == turns.TIMER and not matched.call_off_if_unmoved(runner, (player_id,)):
        _time_out(runner, player_id)


def _time_out(runner: RuleRunner, player_id: str) -> None:
    """The game's hook decides what a late player loses. With none, the bot plays out their turn."""
    if (player := runner.room.player(player_id)) is None:
        return
    if not runner.room.started and (runner.game.table or runner.room.rematch):
        turns.end(runner.room, runner.now, [player_id])
        return
    if runner.game.hooks.timeout:
        runner.run_hook("on_timeout", _end_late_turn, player)
        return
    if runner.game.bot and runner.game.bot.task:
        # Its move will come to a room that has this timer, and must find the view that it was asked about.
        runner.room.timers[turns.timer_of(player_id)] = runner.now + bots.THINK_MS
    bots.play_for(runner, player)
    if turns.is_on_turn(runner.room, player_id):
        runner.room.timers.setdefault(turns.timer_of(player_id), runner.now + bots.THINK_MS)


def _end_late_turn(room: Room[Any], player: Player) -> None:
    hook = draft_of(room).game.hooks.timeout
    assert hook
    room.end_turn(player.id)
    hook(room, player)


def _is_deliberate(fault: Exception) -> bool:
    return isinstance(fault, Refusal) and fault.code != "room_bytes"


def close_if_done(runner: RuleRunner) -> None:
    """Close a room that is empty, or whose rules have asked for that. Their last changes are shown first."""
    if runner.closes:
        views.push(runner, [seat for seat in runner.room.seats if views.is_pushed_to(seat)], None)
        runner.close("room_closed", "rule")
    runner.close_if_empty()


def finish(runner: RuleRunner, match_id: Callable[[int], str] | None = None) -> bool:
    """Close the room, or wake its bots. Returns whether views may have changed, which the caller pushes.

    `match_id` gives the id under which the result at a position is recorded, if results are.
    """
    if runner.room.is_gathering:
        reservations.start_if_present(runner)
    if runner.room.funds:
        deposits.return_to_leavers(runner)
    if runner.results and runner.room.exists and not runner.room.started:
        last = len(runner.results) - 1
        runner.room.last_match = summary(runner.results[last], match_id(last) if match_id else None)
        runner.changed = True
    close_if_done(runner)
    if runner.room.seats is not runner.initial.seats:
        views.count_spectators(runner)
    if not runner.changed:
        return False
    room = runner.room
    if room.paired:
        matched.call_off_if_short(runner)
    for seat in runner.room.seats:
        if seat.player.bot or room.handed_over:
            room.timers.setdefault(bots.TIMER, runner.now + bots.THINK_MS)
            break
    return True
