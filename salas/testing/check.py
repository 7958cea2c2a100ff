"""`salas check`: plays seeded random matches of a game, and shrinks each fault to a short test."""

import contextlib
import traceback
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Literal

from salas.engine import routing, views
from salas.game import Game
from salas.refusal import Refusal
from salas.testing import autoplay, payloads, properties
from salas.testing.script import InvalidStep, Run, Step, options_for, shrink
from salas.testing.work import Limits

Kind = Literal["exception", "ending", "clock", "determinism", "growth", "slow", "tasks"]
"""The last is never found. To skip it is to let every task fail, and run none."""

NAMES = ("ana", "ben", "cai", "dee", "eva", "fay", "gus", "hal", "ivy", "jon")
STEPS = 200
JOIN_TRIES = 4
FIRST_MATCHES = 4
LONG_CHECKS_EVERY = 100
"""The checks that play on for long are made in the first few matches, and then this seldom."""
REPLAY_EVERY = 5
SHRINK_TRIES: Mapping[Kind, int] = {"ending": 25, "growth": 25}

CLOSINGS = ("idle", "backend", "operator", "quarantined")
"""The others come about in play."""


class TooSlow(BaseException):
    """Not an Exception, so that it passes through the engine."""


_KINDS: Mapping[type, Kind] = {
    properties.CannotEnd: "ending",
    properties.NoClock: "clock",
    properties.StateGrows: "growth",
}
_ENGINE = str(Path(__file__).parents[1] / "engine"), str(Path(__file__).parent)


class Differs(AssertionError):
    pass


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    test: str
    """Python, which fails until the fault is gone. It needs `Arena` and `game`."""
    identity: str
    """The same for all the matches that have this fault."""


class Checker:
    def __init__(
        self,
        game: Game[Any],
        settings: Mapping[str, object],
        skipped: Collection[Kind] = (),
        limits: Limits | None = None,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._game, self._settings = game, settings
        self._skipped = set(skipped)
        self._limits = limits
        self._seen: set[object] = set()

    def play(self, seed: int, first_seed: int = 0) -> Finding | None:
        """One match. Returns its fault, if it has one that no earlier match had."""
        run, number = Run(self._game, seed, self._settings, limits=self._limits), seed - first_seed
        try:
            _Match(run, Random(seed), self._skipped).play(is_long=_is_due(number, LONG_CHECKS_EVERY))
            if "determinism" not in self._skipped and _is_due(number, REPLAY_EVERY):
                self._replay(seed, run.steps, twice=True)
        except TooSlow as slow:
            message = f"{slow}, at {_place(slow.__cause__ or slow)}"
            return Finding("slow", message, self._as_test("slow", seed, run.steps), "slow")
        except Exception as fault:
            return self._report(seed, run.steps, fault)
        finally:
            self.counts.update(matches=1, steps=len(run.steps), finished=len(run.arena.matches))
        return None

    def _replay(self, seed: int, steps: Sequence[Step], *, twice: bool) -> None:
        runs = [Run(self._game, seed, self._settings, limits=self._limits) for _ in range(1 + twice)]
        for step in steps:
            for run in runs:
                run.do(step)
            if twice and runs[0].take_outcome() != runs[1].take_outcome():
                raise Differs(
                    "the same events gave another result: use only room.random, room.now and room.state"
                )

    def _report(self, seed: int, steps: Sequence[Step], fault: Exception) -> Finding | None:
        def fails(shorter: Sequence[Step]) -> bool:
            try:
                self._replay(seed, shorter, twice=kind == "determinism")
            except (Exception, TooSlow) as again:
                return _identity(again) == _identity(fault)
            return False

        if _identity(fault) in self._seen or isinstance(fault, InvalidStep):
            return None
        self._seen.add(_identity(fault))
        kind = "determinism" if isinstance(fault, Differs) else _KINDS.get(type(fault), "exception")
        if kind in self._skipped:
            return None
        message = (
            f"{type(fault).__name__}: {fault}, at {_place(fault)}" if kind == "exception" else str(fault)
        )
        if kind != "exception":
            self._skipped.add(kind)
        test = self._as_test(kind, seed, shrink(steps, fails, SHRINK_TRIES.get(kind, 400)))
        return Finding(kind, message, test, repr(_identity(fault)))

    def _as_test(self, kind: Kind, seed: int, steps: Sequence[Step]) -> str:
        options = ({"settings": dict(self._settings)} if self._settings else {}) | options_for(self._game)
        arguments = "".join(f", {name}={value!r}" for name, value in options.items())
        lines = [f"arena = Arena(game, seed={seed}{arguments})", *map(str, steps)]
        if kind == "determinism":
            events = ", ".join(f"{step.arguments[0]}.events" for step in steps if step.method == "connect")
            lines = ["def play():", *(f"    {line}" for line in [*lines, f"return arena.states, [{events}]"])]
            lines += ["", "assert play() == play()"]
        return "\n".join([f"def test_{kind}_{seed}():", *(f"    {line}".rstrip() for line in lines)]) + "\n"


def _is_due(number: int, every: int) -> bool:
    return number < FIRST_MATCHES or number % every == 0


def _place(fault: BaseException) -> str:
    """The innermost line of the game's own."""
    frames = [each for each in traceback.extract_tb(fault.__traceback__) if each.name != "_interrupt"]
    frame = next((each for each in reversed(frames) if not each.filename.startswith(_ENGINE)), frames[-1])
    return f"{Path(frame.filename).name}:{frame.lineno}"


def _identity(fault: BaseException) -> object:
    return type(fault), None if isinstance(fault, (Differs, *_KINDS)) else _place(fault)


class _Match:
    """Draws one match's steps, and runs each as it is drawn."""

    def __init__(self, run: Run, random: Random, skipped: Collection[Kind]) -> None:
        self._run, self._random, self._skipped = run, random, skipped
        self._server, self._game = run.server, run.server.game
        self._trouble = random.choice([0, 0.02, 0.1])

    def play(self, *, is_long: bool) -> None:
        run = self._run
        self._seat()
        for step in range(self._random.randint(STEPS // 10, STEPS) if is_long else STEPS):
            is_over = run.arena.matches and not properties.under_way(self._server)
            if not self._server.rooms or (is_over and self._random.random() < 0.2):
                break
            self._step(is_calm=is_long)
            if "clock" not in self._skipped:
                run.do(Step("arena", "assert_clock_runs"))
                run.steps.pop()
            if is_long and step > 2 and properties.under_way(self._server) and self._random.random() < 0.3:
                break
        kind, check = self._random.choice(
            [("ending", "assert_can_end"), ("growth", "assert_state_is_bounded")]
        )
        if is_long and kind not in self._skipped:
            run.do(Step("arena", check))
        self._close()

    def _close(self) -> None:
        """In one of the ways that a room can end, if the game can tell."""
        run, hooks = self._run, self._game.hooks
        for code in list(self._server.rooms) if hooks.close or hooks.deposit else ():
            if self._random.random() < 0.7:
                run.do(Step("arena", "close_room", (code, self._random.choice(CLOSINGS))))
        for name, client in run.clients.items() if hooks.close or hooks.deposit else ():
            with contextlib.suppress(InvalidStep):
                if client.code:
                    run.do(Step(name, "send", (routing.LEAVE,)))
        if hooks.deposit:
            run.do(Step("arena", "advance", (1,)))

    def _seat(self) -> None:
        game, random = self._game, self._random
        mode = random.choice(list(game.modes.values())) if game.modes else None
        table = game.table or (mode and mode.table)
        count = random.randint(table.least, table.most) if table else random.choice([2, 2, 3, 4])
        ways = [self._create_and_join] * 2 * bool(game.table or any(e.creates for e in game.entries.values()))
        ways += (
            [self._queue] * bool(mode)
            + [self._reserve] * game.seats_anyone
            + [self._play_bot] * bool(game.bot)
            + [self._invite] * ("invitations" in game.features and count == 2)
        )
        names = [NAMES[n] if n < len(NAMES) else f"player{n}" for n in range(count)]
        for name in names:
            self._run.do(Step("arena", "connect", (name,), {"subject": name, "flags": [views.FLAG]}))
        if ways:
            random.choice(ways)(names)

    def _create_and_join(self, names: list[str]) -> None:
        game, run, random = self._game, self._run, self._random
        for name in names:
            client = run.clients[name]
            for _ in range(JOIN_TRIES):
                code = next(iter(self._server.rooms), "")
                entries = {
                    e: entry
                    for e, entry in game.entries.items()
                    if (entry.read_code if code else entry.creates)
                }
                if client.code:
                    break
                if game.table and (not entries or random.random() < 0.5):
                    self._send(
                        name, routing.JOIN if code else routing.CREATE, {"code": code} if code else None
                    )
                elif entries:
                    event = random.choice(list(entries))
                    self._send(name, event, payloads.for_entry(entries[event], code or "ROOM", name, random))
        if game.table and not properties.under_way(self._server):
            self._send(names[0], "salas:start")

    def _queue(self, names: list[str]) -> None:
        mode = self._random.choice(list(self._game.modes.values()))
        for name in names:
            self._send(name, routing.QUICK_MATCH, {"mode": mode.name} if mode.name else None)
        if not self._server.rooms:
            self._run.do(Step("arena", "advance", (mode.wait_ms / 1000 + 1,)))

    def _reserve(self, names: list[str]) -> None:
        try:
            start = self._random.choice([{}, {"start": "present"}])
            code = self._run.do(Step("arena", "create_room", tuple(names), start))
        except Refusal:
            self._run.steps.clear()
            raise InvalidStep from None
        for name in names:
            self._send(name, routing.RESUME, {"code": code})

    def _invite(self, names: list[str]) -> None:
        self._send(names[0], routing.INVITE, {"user": f"sub:{names[1]}"})
        self._send(names[1], routing.RESUME, {"code": self._run.clients[names[0]].code})

    def _play_bot(self, names: list[str]) -> None:
        self._send(names[0], routing.PLAY_BOT)

    def _step(self, *, is_calm: bool) -> None:
        run, random, server = self._run, self._random, self._server
        wait = server.until_next_deadline()
        if not is_calm and random.random() < self._trouble:
            self._make_trouble()
        elif server.work.tasks and random.random() < 0.7:
            self._end_task()
        elif (server.work.statements and wait is not None and random.random() < 0.5) or (
            wait is not None and (random.random() < 0.08 or not autoplay.present(server))
        ):
            run.do(Step("arena", "advance", (wait / 1000,)))
        elif move := autoplay.choose_move(server, random):
            self._send(move.sender.player.id, move.event, move.payload)

    def _end_task(self) -> None:
        run, work = self._run, self._server.work
        chosen = self._random.choice(list(work.tasks.values()))
        waiting = work.find(chosen.task.name, chosen.key, None)
        if self._random.random() > self._trouble and work.limits.has_time_for_tasks():
            run.do(run.run_task(waiting))
        else:
            cause = self._random.choice(["timeout", "crash", "exception"])
            run.do(Step("arena", "fail_task", (waiting.task.name, cause, waiting.key)))

    def _make_trouble(self) -> None:
        run, random = self._run, self._random
        name = random.choice(list(run.clients))
        code = next(iter(self._server.rooms))
        choices = [
            *(
                Step(name, method)
                for method in ("drop", "drop", "come_back", "come_back", "come_back", "leave")
            ),
            *(Step(name, "send", (event,)) for event in ("salas:resign", "salas:rematch", "salas:add-bot")),
            *(Step(name, "send", (event, {"code": code})) for event in (routing.WATCH, routing.RESUME)),
            Step(name, "send", (routing.LEAVE,)),
            Step("arena", "advance", (random.choice([1, 30, 600]),)),
            Step("arena", "outage", (60,)),
        ]
        if self._game.hooks.close:
            choices.append(Step("arena", "close_room", (code, random.choice(CLOSINGS))))
        with contextlib.suppress(InvalidStep):
            run.do(random.choice(choices))

    def _send(self, name: str, event: str, payload: object = None) -> None:
        self._run.do(Step(name, "send", (event,) if payload is None else (event, payload)))
