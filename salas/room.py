"""The room that a rule is handed."""

from collections.abc import Iterable, Mapping
from itertools import chain, islice, zip_longest
from operator import index
from random import Random
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from salas.engine import funds, turns
from salas.engine.draft import Draft, PinsNeeded
from salas.engine.encoding import NOTHING, ack_text, event_text
from salas.engine.state import (
    FIRST_MOVE_TIMER,
    MAX_DEPARTED,
    MAX_TASK_BYTES,
    MAX_TASKS,
    Funds,
    Notification,
    Result,
    ServerEvent,
    Standing,
    Task,
)
from salas.refusal import Refusal
from salas.values import Player, Setting, whole_number

S = TypeVar("S")
T = TypeVar("T")

MAX_REPLAY_BYTES = 1 << 20
MAX_NOTIFICATION_BYTES = 16 << 10
MAX_NOTIFICATIONS = 100
LONGEST_TIMER_SECONDS = 366 * 86_400


class Room(Generic[S]):
    """A draft of one room. A rule changes `state` and calls the methods; if it raises, all is undone."""

    __slots__ = ("_draft", "state")

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.state: S = draft.game.decode_state(draft.room.game_state or draft.game.blank_state)

    @property
    def code(self) -> str:
        return self._draft.code

    @property
    def now(self) -> float:
        """Seconds since 1970, by the one clock that all processes share."""
        return self._read_clock() / 1000

    @property
    def maintenance(self) -> bool:
        """Whether the operator is waiting for rooms to end, so that no further match should begin in one."""
        return self._draft.config.maintenance

    def _read_clock(self) -> int:
        self._draft.reads_clock = True
        return self._draft.now

    @property
    def revision(self) -> int:
        """The number under which this rule's events are sent. It grows, and `on_resume` is told one."""
        self._read_clock()
        return self._draft.revision

    @property
    def random(self) -> Random:
        """Randomness that players cannot predict, and that tests can seed."""
        return self._draft.config.random

    @property
    def players(self) -> dict[str, Player]:
        """The players by id, in order of arrival, with the one who is entering. Spectators are not here."""
        seats = () if self._draft.room.is_gathering else self._draft.room.seats
        return {seat.player.id: seat.player for seat in seats if not seat.spectator}

    @property
    def seating(self) -> list[str]:
        """The ids in order of play, in which teams alternate. Once Salas has started a match, it is fixed."""
        state, players = self._draft.room, self.players
        if players.keys() <= set(state.seating):
            return list(state.seating)
        teams: dict[int, list[str]] = {}
        for player in players.values():
            teams.setdefault(player.team or 0, []).append(player.id)
        by_turns = chain(*zip_longest(*(teams[n] for n in sorted(teams))))
        return [each for each in dict.fromkeys([*state.seating, *by_turns]) if each]

    @property
    def mode(self) -> str:
        """The mode that quick match, a backend or an invitation gave the room, if it has a name."""
        return self._draft.room.mode

    @property
    def phase(self) -> str:
        """One of the game's phases. Operators see rooms counted by it."""
        return self._draft.room.phase or self._draft.game.phases[0]

    @phase.setter
    def phase(self, phase: str) -> None:
        if phase not in self._draft.game.phases:
            raise ValueError(f"{phase!r} is not among the game's phases")
        self._draft.room.phase = phase

    def setting(self, setting: Setting[T]) -> T:
        return self._draft.config.value_of(self._draft.game.name, setting)

    # Talking

    def send(self, to: str | Iterable[str], event: str, payload: object = NOTHING) -> None:
        """Send an event to the players with these ids, and to nobody else."""
        ids = (to,) if isinstance(to, str) else set(to)
        audience = []
        for seat in self._draft.room.seats:
            if seat.player.id in ids:
                audience.append(seat.number)
        if audience:
            self._draft.events.append(ServerEvent(audience, event_text(event, payload)))

    def broadcast(
        self, event: str, payload: object = NOTHING, *, skip: str | Iterable[str] = (), pin: bool = False
    ) -> None:
        """Send a public event to all, spectators too, but `skip`. With `pin`, keep it for `send_pinned`."""
        text = event_text(event, payload)
        skipped = {skip} if isinstance(skip, str) else set(skip)
        audience = [seat.number for seat in self._draft.room.seats if seat.player.id not in skipped]
        self._draft.events.append(ServerEvent(audience, text))
        if pin:
            self._draft.new_pins.append(text)
            self._draft.room.pinned_bytes += len(text)

    def ack(self, payload: object) -> None:
        """Answer the sender's callback, if there is one, at this place among the events."""
        draft = self._draft
        if draft.ack:
            everyone = [seat.number for seat in draft.room.seats]
            draft.events.append(ServerEvent(everyone, ack_text(payload), draft.ack))
            draft.ack = None

    def notify(self, to: str | Iterable[str], event: str, payload: object = None) -> None:
        """Tell the studio's backend something, by webhook. `to` may be empty, or name those who left."""
        text = msgspec.json.encode(payload)
        if len(event) + len(text) > MAX_NOTIFICATION_BYTES:
            raise ValueError(f"a notification holds at most {MAX_NOTIFICATION_BYTES} bytes")
        if len(self._draft.notifications) == MAX_NOTIFICATIONS:
            raise ValueError(f"a rule sends at most {MAX_NOTIFICATIONS} notifications")
        players = self._named(dict.fromkeys([to] if isinstance(to, str) else to))
        self._draft.notifications.append(Notification(players, str(event), text, self._draft.room.metadata))

    def _named(self, ids: Iterable[str]) -> list[Player]:
        state = self._draft.room
        known = {player.id: player for player in (*state.former, *state.departed)} | self.players
        return [known.get(each) or Player(each) for each in ids]

    def send_pinned(self, to: str) -> None:
        """Send one player all that is pinned, in order. However much there is, other rules pay nothing."""
        draft = self._draft
        audience = [seat.number for seat in draft.room.seats if seat.player.id == to]
        if draft.room.pinned_bytes and not draft.may_copy_pins:
            draft.events += draft.game.refusal_events(audience, draft.game.refusal("room_bytes"))
            draft.pins_refused = True
        elif draft.earlier_pins is None:
            raise PinsNeeded
        else:
            draft.events += [ServerEvent(audience, text) for text in (*draft.earlier_pins, *draft.new_pins)]

    def unpin(self) -> None:
        """Forget all pinned events."""
        draft = self._draft
        draft.earlier_pins, draft.new_pins, draft.unpinned = [], [], True
        draft.room.pinned_bytes = 0

    # Time

    def start_timer(self, name: str, seconds: float, key: str = "") -> None:
        """Run the timer's rule once, after `seconds`. This replaces a running timer of that name and key."""
        if name not in self._draft.game.timers:
            raise ValueError(f"the game has no timer named {name!r}")
        self._draft.room.timers[_timer_id(name, key)] = self._draft.now + _milliseconds(seconds)

    def stop_timer(self, name: str, key: str = "") -> None:
        self._draft.room.timers.pop(_timer_id(name, key), None)

    def time_left(self, name: str, key: str = "") -> float | None:
        """Seconds until the timer is due, never below 0, or None if it is not running."""
        due = self._draft.room.timers.get(_timer_id(name, key))
        return None if due is None else max(0, due - self._read_clock()) / 1000

    # Tasks

    def start_task(self, name: str, payload: object = None, key: str = "") -> None:
        """Have the task run, once this rule is committed. This stops a running one of that name and key."""
        draft, entry = self._draft, _timer_id(name, key)
        if (rule := draft.game.tasks.get(name)) is None:
            raise ValueError(f"the game has no task named {name!r}")
        if len(encoded := msgspec.msgpack.encode(payload)) > MAX_TASK_BYTES:
            raise ValueError(f"a task's payload holds at most {MAX_TASK_BYTES} bytes")
        rule.decode(encoded)
        if len(draft.room.tasks) >= MAX_TASKS and entry not in draft.room.tasks:
            raise draft.game.refusal("overloaded")
        draft.start_task(entry, Task(draft.config.new_id(), name, encoded))

    def stop_task(self, name: str, key: str = "") -> None:
        """Neither its result nor its error will come. If it is running, it is interrupted soon."""
        self._draft.stop_task(_timer_id(name, key))

    # Funds

    def deposit(self, player_id: str, asset: str, amount: int) -> None:
        """Ask for funds from a player's balance. `on_deposit` follows, or they get `insufficient_funds`."""
        draft, asset, amount = self._draft, funds.asset_named(asset), self._amount(amount, least=1)
        if draft.game.hooks.deposit is None:
            raise ValueError("a deposit needs an `on_deposit` hook")
        if not (user := self.players[player_id].user):
            raise draft.game.refusal("insufficient_funds")
        held = draft.room.funds or Funds(draft.config.new_id())
        if sum(each.holder == player_id and each.amount > 0 for each in held.movements) >= funds.MAX_DEPOSITS:
            raise draft.game.refusal("overloaded")
        self._set_funds(funds.request(held, player_id, user, asset, amount, draft.config.new_id()))

    def funds(self, holder: str, asset: str) -> int:
        """What a holder has in this room. A holder is a player's id, or any other name, such as a pot's."""
        return funds.amount_of(self._draft.room.funds, holder, funds.asset_named(asset))

    def transfer(self, source: str, target: str, asset: str, amount: int) -> None:
        """Move funds within the room, now. More than the source has is refused as `insufficient_funds`."""
        state, asset, amount = self._draft.room, funds.asset_named(asset), self._amount(amount, least=0)
        if amount > funds.amount_of(state.funds, source, asset):
            raise self._draft.game.refusal("insufficient_funds")
        if state.funds and amount:
            known = {player.id: player for player in (*state.former, *state.departed)} | self.players
            held, shares = funds.take(state.funds, source, asset, amount)
            state.funds = funds.add(
                held, target, known[target].user if target in known else None, asset, shares
            )

    def withdraw(self, player_id: str, asset: str) -> None:
        """Send all that a player has of this back to their balance, or a pot to those who paid into it."""
        if held := self._draft.room.funds:
            self._set_funds(
                funds.withdraw(held, player_id, funds.asset_named(asset), self._draft.config.new_id())
            )

    def _set_funds(self, held: Funds) -> None:
        if len(held.movements) > funds.MAX_MOVEMENTS:
            raise self._draft.game.refusal("overloaded")
        self._draft.room.funds = held

    def _amount(self, amount: object, least: int) -> int:
        """A rule may pass on whatever a player has sent."""
        if (number := whole_number(amount)) is None or not least <= number <= funds.MAX_AMOUNT:
            raise self._draft.game.bad_payload(
                f"an amount is a whole number from {least} to {funds.MAX_AMOUNT}"
            )
        return number

    # Turns

    @property
    def turn(self) -> tuple[str, ...]:
        """The ids of the players who are on turn."""
        return self._draft.room.turns.active if self._draft.room.turns else ()

    def give_turn(
        self, to: str | Iterable[str], seconds: float | None = None, *, increment: bool = True
    ) -> None:
        """End every turn, and give one to these players. Each has `seconds`, or their chess clock.

        Without `increment`, the chess clocks of those whose turn ends gain nothing.
        """
        ids = filter(self.players.__contains__, (to,) if isinstance(to, str) else to)
        self._give_turn(ids, seconds, increment)

    def _give_turn(self, ids: Iterable[str], seconds: float | None, increment: bool) -> None:
        draft = self._draft
        if seconds is not None:
            self._require_timeout_rule()
        turns.give(draft.room, draft.now, ids, None if seconds is None else _milliseconds(seconds), increment)

    def next_turn(self, seconds: float | None = None, *, increment: bool = True) -> None:
        """Give the turn to whoever follows the last player to have had it, or at first to the first."""
        order, players, state = self.seating, self.players, self._draft.room
        last = state.turns.last if state.turns else ""
        start = order.index(last) + 1 if last in order else 0
        following = islice(filter(players.__contains__, order[start:] + order[:start]), 1)
        self._give_turn(following, seconds, increment)
        if not self._draft.game.table:
            # So that the order is still known if the player on turn leaves.
            state.seating = tuple(each for each in order if each in players)

    def end_turn(self, player_id: str | None = None, *, increment: bool = True) -> None:
        """End this player's turn, or with no id, everyone's."""
        turns.end(
            self._draft.room, self._draft.now, self.turn if player_id is None else [player_id], increment
        )

    def set_clocks(self, seconds: float, increment: float = 0) -> None:
        """Give each player a chess clock, which runs on their turns and gains `increment` after each."""
        self._require_timeout_rule()
        draft = self._draft
        turns.set_clocks(
            draft.room, draft.now, self.players, _milliseconds(seconds), _milliseconds(increment)
        )

    def set_clock(self, player_id: str, seconds: float) -> None:
        """Set one player's chess clock, whether or not it is running."""
        self._require_timeout_rule()
        draft = self._draft
        turns.set_clock(draft.room, draft.now, self.players[player_id].id, max(0, _milliseconds(seconds)))

    def clock(self, player_id: str) -> float | None:
        """The seconds that a player has left, on this turn or on their chess clock. None with no limit."""
        left = turns.time_left(self._draft.room, self._read_clock(), player_id)
        return None if left is None else left / 1000

    def _require_timeout_rule(self) -> None:
        if not (self._draft.game.hooks.timeout or self._draft.game.bot):
            raise ValueError("a turn with a limit needs `on_timeout`, or a bot to move for a late player")

    # Seats and the lobby

    def hand_over(self, player_id: str) -> None:
        """Let the bot play for a person, until they move, or come back from being away."""
        state = self._draft.room
        if self._draft.game.bot is None:
            raise ValueError("the game has no bot")
        if player_id in self.players and player_id not in state.handed_over:
            state.handed_over += (player_id,)

    def close(self) -> None:
        """End the room after this rule, once its events are sent. An unfinished match gets no result."""
        self._draft.closes = True

    def remove(self, player_id: str, reason: str = "removed", *, may_watch: bool = True) -> None:
        """Take a seat away, after the events so far. `salas:left` gives the `reason`, and no hook runs."""
        for seat in self._draft.room.seats:
            if seat.player.id == player_id:
                self._draft.events.append(ServerEvent([seat.number], b"", dismissal=str(reason) or "removed"))
                if not may_watch:
                    self._draft.room.bar(seat.player)
                self._draft.room.remove_seat(seat)
                self._draft.room.hand_back(player_id)
                self.end_turn(player_id)

    def list_in_lobby(self, details: Mapping[str, Any] | None = None) -> None:
        """Offer the room to strangers, whenever none of its players is away. `details` are public."""
        self._draft.room.listing, self._draft.room.public = msgspec.json.encode(details or {}), True

    def unlist(self) -> None:
        self._draft.room.listing = b""

    # Matches

    def start_match(self) -> None:
        """Note that a match begins now. Before it, a player whose quick-match rival leaves queues again."""
        state = self._draft.room
        state.former = (*state.former, *state.departed)[-MAX_DEPARTED:]
        state.started, state.rematch, state.paired, state.departed = self._draft.now, {}, False, ()
        state.handed_over = tuple(
            s.player.id for s in state.seats if s.player.away and s.player.id in state.handed_over
        )
        if state.last_match:
            self._draft.forget_earlier_tasks()
        state.last_match = None

    def finish_match(
        self, ranks: Mapping[str, int], reason: str, *, replay: object = None, rated: bool = True
    ) -> None:
        """Record the match. `ranks` gives each player's place by id: 1 is first, and equal places tie.

        `replay` becomes public, unless it is over 1 MiB. The ranks may include players who have left.
        A match has one result, which is unrated if it ranks someone who never came to their reserved seat.
        """
        state = self._draft.room
        standings = [Standing(player, index(ranks[player.id])) for player in self._named(ranks)]
        if not state.started:
            # The rest of the rule stands: it may be an `on_leave` that also pays its player out.
            mistake = Refusal("no match is under way, so this result is dropped: see start_match", "no_match")
            self._draft.faults.append(("finish_match", mistake))
            return
        rated = bool(rated) and set(state.unarrived).isdisjoint(ranks)
        text = msgspec.json.encode(replay)
        kept = text if len(text) <= MAX_REPLAY_BYTES else b"null"
        self._draft.results.append(
            Result(
                standings,
                str(reason),
                kept,
                state.started,
                rated,
                not state.public,
                state.mode,
                state.metadata,
            )
        )
        if state.tasks:
            self._draft.forget_earlier_tasks()
        self.end_turn()
        state.matched = state.matched and replace(state.matched, unmoved=())
        state.timers.pop(FIRST_MOVE_TIMER, None)
        if self._draft.game.table:
            self.phase = self._draft.game.phases[-1]
        state.started, state.paired = 0, False
        state.rematch = {s.player.id: bool(s.player.bot) for s in standings}

    # Players' text

    def text(self, text: str) -> str:
        """A player's line without outer spaces. One past the operator's limit is refused."""
        return self._within(text, self._draft.config.max_text_length)

    def name(self, text: str) -> str:
        """Like `text`, under the shorter limit for names and single words."""
        return self._within(text, self._draft.config.max_name_length)

    def _within(self, text: str, limit: int) -> str:
        text = text.strip()
        if len(text) > limit:
            raise self._draft.game.refusal("text_length", f" ({len(text)} > {limit})")
        return text


def draft_of(room: Room[Any]) -> Draft:
    """For the engine, whose own rules need more than a game's may have."""
    return room._draft


def _milliseconds(seconds: float) -> int:
    if not abs(seconds) <= LONGEST_TIMER_SECONDS:
        raise ValueError(f"a timer runs for at most {LONGEST_TIMER_SECONDS} seconds")
    return round(seconds * 1000)


def _timer_id(name: str, key: str) -> str:
    return f"{name}/{key}" if key else name
