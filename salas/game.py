"""A game: its state's type, and the functions that it registers."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from random import Random
from types import MappingProxyType
from typing import Annotated, Any, Generic, TypeVar

import msgspec

from salas.engine.config import Feature
from salas.engine.definition import (
    Bot,
    CodeReader,
    Entry,
    EventRule,
    GameDefinition,
    Hooks,
    OutcomeRule,
    ServerRule,
    TaskRule,
    TimerRule,
)
from salas.engine.encoding import RESERVED_EVENTS
from salas.engine.matching import Mode, Table
from salas.engine.routing import LONGEST_CODE
from salas.engine.versions import shape_of
from salas.refusal import ENGLISH, Refusal
from salas.room import Room
from salas.values import Move, Player, Setting, fold

S = TypeVar("S")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., None])
C = TypeVar("C", bound=Callable[..., object])

PlayerHook = Callable[[Room[S], Player], None]

LONGEST_AWAY_SECONDS = 3650 * 86_400
USUAL_RETRIES = 2
BOT_SLACK_SECONDS = 1
"""A bot that is told to think for so long also has to start, and to answer."""


def six_characters(random: Random) -> str:
    """There is no 0, O, 1 or I, which people mistake for each other."""
    return "".join(random.choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=6))


def any_case(code: str | int | None) -> str:
    return "" if code is None else fold(str(code)).upper()


class Game(Generic[S]):
    """One game. Its module builds it, registers rules with the decorators, and names it `game`.

    A rule takes `(room, player)`, or `(room, player, payload)`: the payload's annotation is its schema.

    `state` is a `msgspec.Struct` or a dataclass whose fields all have defaults. `namespace` is the Socket.IO
    namespace that its clients connect to; only games on the same one must differ in their entry events.
    `phases` are the values of `Room.phase`, which starts as the first. `error_event` carries refusals as bare
    text, in place of `salas:error`. `texts` replaces the wording of Salas's own refusals, by code. `new_code`
    draws a room code, and `read_code` turns what a player typed into one. `away_seconds` is how long an
    absent player keeps the seat, in place of the operator's setting; `math.inf` leaves it to the turn clock.
    `version` numbers the form of the state, for `migrate`.
    """

    def __init__(
        self,
        name: str,
        state: type[S],
        *,
        namespace: str = "/",
        phases: Sequence[str] = ("waiting", "playing", "over"),
        error_event: str | None = None,
        texts: Mapping[str, str] = ENGLISH,
        new_code: Callable[[Random], str] = six_characters,
        read_code: Callable[[Any], str] = any_case,
        away_seconds: float | None = None,
        version: int = 1,
    ) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name):
            raise ValueError(f"a game's name is up to 32 of a-z, 0-9 and _, not {name!r}")
        if not re.fullmatch(r"[\w./-]{0,64}", namespace, re.ASCII):
            raise ValueError(
                f"a namespace is a path such as /chess, of up to 64 characters, not {namespace!r}"
            )
        if away_seconds is not None and not away_seconds >= 1:
            raise ValueError(f"`away_seconds` is at least 1, not {away_seconds!r}")
        if type(version) is not int or version < 1:
            raise ValueError(f"a version is a whole number from 1, not {version!r}")
        self.name = name
        self.version = version
        self.namespace = "/" + namespace.strip("/")
        self.phases = tuple(phases)
        self._error_event = error_event
        self._texts = {**ENGLISH, **texts}
        self._new_code = new_code
        self._read_code = CodeReader(read_code)
        self._away_ms = round(min(away_seconds, LONGEST_AWAY_SECONDS) * 1000) if away_seconds else None
        self._blank_state = msgspec.msgpack.encode(state())
        self._decode_state = msgspec.msgpack.Decoder(state).decode
        self._state_type = msgspec.inspect.type_info(state)
        self._shape = shape_of(self._state_type)
        self._migrations: dict[int, Callable[[Any], object]] = {}
        self._keeps_journal = False
        self._table: Table | None = None
        self._modes: dict[str, Callable[[Table], Mode]] = {}
        self._entries: dict[str, Entry] = {}
        self._events: dict[str, EventRule] = {}
        self._server_events: dict[str, ServerRule] = {}
        self._on_create: ServerRule | None = None
        self._timers: dict[str, TimerRule] = {}
        self._tasks: dict[str, TaskRule] = {}
        self._task_results: dict[str, OutcomeRule] = {}
        self._task_errors: dict[str, OutcomeRule] = {}
        self._sent: dict[str, object] = {}
        self._invariants: list[Callable[..., None]] = []
        self._settings: dict[str, Setting[Any]] = {}
        self._hooks: dict[str, Callable[..., Any]] = {}
        self._resume_seconds: Setting[float] | None = None
        self._bot: Bot | None = None
        self._features: set[Feature] = set()

    # Ways into a room

    def creates(self, event: str) -> Callable[[F], F]:
        """`event` opens a room under a new code. The rule meets a blank state and its first player."""
        return self._entry(event, lambda rule: Entry(rule, creates=True))

    def joins(
        self, event: str, *, code: Callable[[Any], object] | None = None, create: bool = False
    ) -> Callable[[F], F]:
        """`event` enters the room that its payload names, and with `create` opens it if it is new.

        `code` picks the code out of a larger payload, for `read_code`. Its annotation is the schema.
        """
        read_code = CodeReader(code, then=self._read_code) if code else self._read_code
        return self._entry(event, lambda rule: Entry(rule, creates=create, read_code=read_code))

    def finds(self, event: str, *, none_event: str | None = None) -> None:
        """`event` enters the oldest listed room, through `on_seat`. `none_event` says that there is none."""
        self._claim(event)
        self._entries[event] = Entry(None, none_event=none_event)

    def starts(self, players: int | tuple[int, int], *, teams: int = 0) -> Callable[[F], F]:
        """Leave seats and teams to Salas, which calls `(room)` when a match of so many players begins.

        The game then has `salas:create`, `salas:join` and `salas:start`. Salas sets the second phase at the
        start, and the last at `finish_match`.
        """
        if len(self.phases) < 3:
            raise ValueError(f"{self.name}: `starts` needs a phase before the match, one in it and one after")
        table = Table.of(players, teams)

        def register(function: F) -> F:
            self._table, self._hooks["start"] = table, function
            return function

        return register

    # Inside a room

    def on(
        self,
        event: str,
        *,
        relay: bool = False,
        turn: bool = False,
        spectators: bool = False,
        answer: object = object,
    ) -> Callable[[F], F]:
        """Handle `event` from a player, or with `turn`, only from one who is on turn.

        A `relay` event passes data on and changes nobody's view. With `spectators`, they may send it too.
        `answer` declares the type of what the rule passes to `room.ack`, as `sends` does for an event.
        """

        def register(function: F) -> F:
            self._claim(event)
            self._events[event] = EventRule(
                function, relay=relay, turn=turn, spectators=spectators, answer=answer
            )
            return function

        return register

    def sends(self, event: str, payload: object = None) -> None:
        """Declare an event that rules send and its payload's type, for `salas types` and the test kit."""
        self._sent[event] = payload

    def timer(self, name: str, *, pacing: bool = False) -> Callable[[F], F]:
        """Handle a timer with `(room)`, or with `(room, key)` if several of this name can run.

        Time in which Salas could not serve a player is added to a timer, unless it is mere `pacing`.
        """

        return self._named("timer", name, self._timers, partial(TimerRule, pacing=pacing))

    def on_seat(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player joins with no event of the game's own: found, matched, reserved or a bot."""
        self._hooks["seat"] = hook
        return hook

    def on_rejoin(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player asks to enter the room that they are in. Without this hook, nothing happens."""
        self._hooks["rejoin"] = hook
        return hook

    def on_away(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player's connection dropped, and their seat is being kept."""
        self._hooks["away"] = hook
        return hook

    def on_back(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player who was away has returned, and is sent what they missed."""
        self._hooks["back"] = hook
        return hook

    def on_resume(
        self, hook: Callable[[Room[S], Player, int], None]
    ) -> Callable[[Room[S], Player, int], None]:
        """A player has changed connection, whether or not the drop was noticed, and may have lost a send.

        The hook takes `(room, player, seen)`. They had received all events up to the `room.revision` `seen`.
        """
        self._hooks["resume"] = hook
        return hook

    def on_leave(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player has gone for good, and is no longer in `room.players`."""
        self._hooks["leave"] = hook
        return hook

    def on_timeout(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player's time ran out, which has ended their turn. Without this hook, the bot moves for them."""
        self._hooks["timeout"] = hook
        return hook

    def on_close(self, hook: Callable[[Room[S], str], None]) -> Callable[[Room[S], str], None]:
        """The room ends, for this reason. The hook takes `(room, reason)`, and cannot keep it open."""
        self._hooks["close"] = hook
        return hook

    def invariant(self, check: Callable[[Room[S]], None]) -> Callable[[Room[S]], None]:
        """Assert something of `(room)`. The test kit runs this after every change, and the server never."""
        self._invariants.append(check)
        return check

    def migrate(self, version: int) -> Callable[[Callable[[Any], T]], Callable[[Any], T]]:
        """Turn the state of this version, as a dict, into that of the next."""

        def register(function: Callable[[Any], T]) -> Callable[[Any], T]:
            if not 1 <= version < self.version or version in self._migrations:
                raise ValueError(
                    f"{self.name} is at version {self.version}, or has migrate({version}) already"
                )
            self._migrations[version] = function
            return function

        return register

    def view(self, hook: Callable[[Room[S], Player | None], T]) -> Callable[[Room[S], Player | None], T]:
        """All that one player may know of the room. For a spectator or an operator, `player` is None."""
        self._hooks["view"] = hook
        return hook

    # Tasks and funds

    def task(self, name: str, seconds: float = 10, *, retries: int = USUAL_RETRIES) -> Callable[[C], C]:
        """Slow work, which `Room.start_task` starts: a function of `(payload)`, which may be async.

        It may do I/O, and may run more than once. With `(payload, id)` it gets an id that is the same each
        time. After `seconds`, or an exception, it is tried `retries` more times.
        """
        return self._named("task", name, self._tasks, partial(TaskRule, seconds=seconds, retries=retries))

    def on_task(self, name: str) -> Callable[[F], F]:
        """Take a task's result, with `(room, result)` or `(room, result, key)`."""
        return self._named("on_task", name, self._task_results, OutcomeRule)

    def on_task_error(self, name: str) -> Callable[[F], F]:
        """Hear that a task has failed for good, with `(room, error)` or `(room, error, key)`."""
        return self._named("on_task_error", name, self._task_errors, OutcomeRule)

    def on_deposit(self, hook: F) -> F:
        """A deposit has come. The hook takes `(room, player, asset, amount)`, and a refusal sends it back."""
        self._hooks["deposit"] = hook
        return hook

    # The studio's backend

    def on_create(self, hook: F) -> F:
        """The backend opens a room. The hook takes `(room, options)`, and `on_seat` follows for each seat."""
        self._on_create = ServerRule(hook)
        return hook

    def on_server(self, event: str) -> Callable[[F], F]:
        """Handle `event` from the backend, with `(room)` or `(room, payload)`. No client can send it."""

        def register(function: F) -> F:
            if not event or event != event.strip():
                raise ValueError(f"{self.name}: the server event {event!r} is empty, or has outer spaces")
            if event in self._server_events:
                raise ValueError(f"{self.name}: the server event {event!r} has two rules")
            self._server_events[event] = ServerRule(function)
            return function

        return register

    # Features that a game opts into

    def on_resign(self, hook: PlayerHook[S]) -> PlayerHook[S]:
        """A player sent `salas:resign`."""
        self._hooks["resign"] = hook
        self._features.add("resign")
        return hook

    def on_rematch(self, hook: Callable[[Room[S]], None]) -> Callable[[Room[S]], None]:
        """Everyone in the finished match has sent `salas:rematch`."""
        self._hooks["rematch"] = hook
        self._features.add("rematch")
        return hook

    def bot(
        self, *levels: str, takes_over_after: float | None = None, seconds: float | None = None
    ) -> Callable[[Callable[[T, str, Random], Move | None]], Callable[[T, str, Random], Move | None]]:
        """Play for bots with `(view, level, random)`, which is asked soon after each change in the room.

        With `takes_over_after`, it also plays for a person who has been away for so many seconds, until they
        are back, and for one who leaves during a match, for whom `on_leave` is then not called.
        With `seconds`, it thinks as a task, for up to that long.
        """

        def register(
            play: Callable[[T, str, Random], Move | None],
        ) -> Callable[[T, str, Random], Move | None]:
            if not levels:
                raise ValueError(f"{self.name}: a bot needs at least one level")
            if len({fold(level) for level in levels} - {""}) < len(levels):
                raise ValueError(f"{self.name}: a bot's level is blank, or is typed like another: {levels}")
            task = None if seconds is None else TaskRule(play, seconds + BOT_SLACK_SECONDS, USUAL_RETRIES)
            takeover_ms = None if takes_over_after is None else round(takes_over_after * 1000)
            self._bot = Bot(play, levels, takeover_ms, task)
            self._features.add("bots")
            return play

        return register

    def allow_quick_match(
        self,
        players: int | tuple[int, int] | None = None,
        *,
        teams: int = 0,
        team_size: int = 0,
        mode: str = "",
        wait_seconds: float = 10,
        bots: bool = False,
        first_move_seconds: float = 0,
    ) -> None:
        """Let the matchmaker fill tables: as in `starts`, or else of two, unless a size is given here.

        After `wait_seconds`, a table starts with the least number of players, or with `bots` in its empty
        seats. One who makes no move in `first_move_seconds` calls it off. Call this once for each `mode`.
        """
        if not re.fullmatch(r"[a-z0-9_-]{0,32}", mode):
            raise ValueError(f"{self.name}: a mode's name is up to 32 of a-z, 0-9, _ and -, not {mode!r}")
        if (team_size and not teams) or (teams and not (team_size or players)):
            raise ValueError(f"{self.name}: `teams` and `team_size` go together")
        size = teams * team_size or players
        table = None if size is None else Table.of(size, teams)
        waits = round(wait_seconds * 1000), round(first_move_seconds * 1000)
        self._modes[mode] = lambda usual: Mode(mode, table or usual, waits[0], bots, waits[1])
        self._features.add("quick_match")

    def allow_spectators(
        self, *, host: Callable[[Room[S]], str] | None = None, when: Callable[[Room[S]], bool] | None = None
    ) -> None:
        """Let others watch, in any room or `when` it says so. They get broadcasts, and the view for None.

        `host` gives the id of the player who sees their names, and may remove them.
        """
        self._features.add("spectators")
        if host:
            self._hooks["host"] = host
        if when:
            self._hooks["may_watch"] = when

    def keep_seats(self, seconds: float) -> None:
        """Wait this long after a drop for a player who `resumes`. It is the setting `resume_seconds`."""
        schema = Annotated[float, msgspec.Meta(ge=0, le=LONGEST_AWAY_SECONDS)]
        self._resume_seconds = self.setting("resume_seconds", msgspec.convert(seconds, schema), schema)

    def keep_journal(self) -> None:
        """Keep each match's inputs, draws and times in history, for `salas replay`."""
        self._keeps_journal = True

    # For rules to use

    def setting(self, name: str, default: T, schema: object = None) -> Setting[T]:
        """Declare a value that the operator sets as `GAME.NAME=VALUE`. Its schema is the default's type."""
        setting = self._settings[name] = Setting(name, default, schema or type(default))
        return setting

    def refusal(self, code: str) -> Refusal:
        """One of Salas's own refusals, such as `room_full`, in this game's words."""
        return Refusal(self._texts[code], code)

    def _entry(self, event: str, build: Callable[[EventRule], Entry]) -> Callable[[F], F]:
        def register(function: F) -> F:
            self._claim(event)
            self._entries[event] = build(EventRule(function))
            return function

        return register

    def _named(self, kind: str, name: str, rules: dict[str, T], build: Callable[..., T]) -> Callable[[C], C]:
        def register(function: C) -> C:
            if not re.fullmatch(r"[\w-]+", name) or name in rules:
                raise ValueError(f"{self.name}: the {kind} name {name!r} is in use, or is not one word")
            rules[name] = build(function)
            return function

        return register

    def _claim(self, event: str) -> None:
        if event in RESERVED_EVENTS or event.startswith("salas:"):
            raise ValueError(f"{self.name}: the event name {event!r} is reserved")
        if event in self._entries or event in self._events:
            raise ValueError(f"{self.name}: the event {event!r} has two rules")


def _draw_code(game: Game[Any], random: Random) -> str:
    """A room is stored under the code that a player reaches by typing it."""
    return game._read_code(msgspec.json.encode(str(game._new_code(random))))


def _check_codes(game: Game[Any]) -> None:
    random = Random(0)
    for _ in range(20):
        try:
            code = _draw_code(game, random)
            again = game._read_code(msgspec.json.encode(code))
        except (Refusal, ValueError, msgspec.MsgspecError) as error:
            raise ValueError(f"{game.name}: `read_code` refuses a code of `new_code`: {error}") from error
        if not 0 < len(code) <= LONGEST_CODE or again != code:
            why = f"a code has 1 to {LONGEST_CODE} characters, and `read_code` must leave it as it is"
            raise ValueError(f"{game.name}: nobody could enter the room {code!r}: {why}")


def without_view(game: Game[S]) -> Game[S]:
    other = copy(game)
    other._hooks = {name: hook for name, hook in game._hooks.items() if name != "view"}
    return other


def definition_of(game: Game[Any]) -> GameDefinition:
    """Freeze and check all that has been registered. Nothing else reads a game's private fields."""
    _check_codes(game)
    # Players may invite each other wherever strangers can already be seated together.
    invitations: set[Feature] = {"invitations"} if game._table or game._modes else set()
    return GameDefinition(
        name=game.name,
        namespace=game.namespace,
        phases=game.phases,
        error_event=game._error_event,
        texts=MappingProxyType(game._texts),
        new_code=partial(_draw_code, game),
        read_code=game._read_code,
        blank_state=game._blank_state,
        decode_state=game._decode_state,
        state_type=game._state_type,
        shape=game._shape,
        version=game.version,
        migrations=MappingProxyType(game._migrations.copy()),
        table=game._table,
        modes=MappingProxyType(
            {name: mode(game._table or Table(2, 2)) for name, mode in game._modes.items()}
        ),
        entries=MappingProxyType(game._entries.copy()),
        events=MappingProxyType(game._events.copy()),
        server_events=MappingProxyType(game._server_events.copy()),
        on_create=game._on_create,
        timers=MappingProxyType(game._timers.copy()),
        tasks=MappingProxyType(game._tasks.copy()),
        task_results=MappingProxyType(game._task_results.copy()),
        task_errors=MappingProxyType(game._task_errors.copy()),
        sent=MappingProxyType(game._sent.copy()),
        invariants=tuple(game._invariants),
        settings=MappingProxyType(game._settings.copy()),
        hooks=Hooks(**game._hooks),
        bot=game._bot,
        features=frozenset(game._features | invitations),
        away_ms=game._away_ms,
        resume_seconds=game._resume_seconds,
        keeps_journal=game._keeps_journal,
    )
