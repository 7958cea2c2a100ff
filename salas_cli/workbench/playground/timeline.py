"""A match as a list of steps, of which the first `position` have been run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from salas import Game, Refusal
from salas.engine.recording import Recording
from salas.game import definition_of
from salas.testing import ACK, Client
from salas.testing.script import InvalidStep, Run, Step
from salas_cli.workbench.limits import TimedLimits
from salas_cli.workbench.source import Problem, problem_of
from shared.time_limit import OutOfTime, cpu_time_limit

STEP_SECONDS = 2
"""Of CPU. The rules run in the process that serves the page, so an endless loop must be interrupted."""
REPLAY_STEP = Step("arena", "replay_step")


@dataclass(frozen=True)
class Rules:
    game: Game[Any]
    settings: Mapping[str, object]
    away_seconds: float
    recording: Recording | None = None
    """The match begins with its room, and its entries are the first steps."""


@dataclass(frozen=True)
class CodeOf:
    """Stands for a room's code in a step, since other rules may draw another."""

    client: str

    def __repr__(self) -> str:
        return f"{self.client}.code"


@dataclass(frozen=True)
class Outcome:
    answer: Any = None
    refusal: str | None = None
    problem: Problem | None = None
    is_skipped: bool = False
    """The step cannot be taken any more, under these rules."""


class Timeline:
    def __init__(self, rules: Rules, seed: int) -> None:
        self.rules = rules
        self.seed = seed
        self.steps = [REPLAY_STEP] * len(rules.recording.entries if rules.recording else ())
        self.go_to(0)

    @property
    def position(self) -> int:
        return len(self.outcomes)

    def go_to(self, position: int) -> None:
        """Play the match again from its start, under the current rules."""
        has_deposits = definition_of(self.rules.game).hooks.deposit
        self.run = Run(
            self.rules.game,
            self.seed,
            self.rules.settings,
            self.rules.away_seconds,
            TimedLimits(0),
            self.rules.recording,
            **({"deposit_seconds": 0} if has_deposits else {}),
        )
        # As in a test, so that a view which raises does so at the same step.
        self.run.server.keeps_views = True
        self.started = self.run.server.now
        self.outcomes: list[Outcome] = []
        self.seen_before: dict[str, int] = {}
        """How many events each client had before the latest step."""
        self._has_hung = False
        for step in self.steps[:position]:
            self.outcomes.append(Outcome(is_skipped=True) if self._has_hung else self._take(step))

    def add(self, step: Step) -> Outcome:
        """Take a step from here, in place of any that followed."""
        codes = {each.code: CodeOf(name) for name, each in reversed(self.run.clients.items()) if each.code}
        if step.method in ("send", "send_from_server", "close_room") and not self.rules.recording:
            step = _with_values(step, lambda value: codes.get(value, value) if type(value) is str else value)
        self.steps[self.position :] = [step]
        self.outcomes.append(self._take(step))
        return self.outcomes[-1]

    def undo(self) -> None:
        del self.steps[self.position - 1 :]
        self.go_to(len(self.steps))

    def wait(self, seconds: float, *, extend: bool) -> None:
        """With `extend`, a wait that follows another is one step with it."""
        self.add(Step("arena", "advance", (seconds,)))
        if extend and [step.method for step in self.steps[-2:]] == ["advance"] * 2:
            earlier, later = self.steps[-2:]
            if self.outcomes[-2] == Outcome():
                total = round(earlier.arguments[0] + later.arguments[0], 3)
                self.steps[-2:] = [replace(later, arguments=(total,))]
                del self.outcomes[-2]

    def _take(self, step: Step) -> Outcome:
        clients = self.run.clients
        self.seen_before = {name: len(client.events) for name, client in clients.items()}
        step = _with_values(
            step, lambda value: clients[value.client].code if type(value) is CodeOf else value
        )
        try:
            with cpu_time_limit(STEP_SECONDS):
                self.run.do(step)
        except InvalidStep:
            return Outcome(is_skipped=True)
        except (Exception, OutOfTime, SystemExit) as error:
            self._has_hung = isinstance(error, OutOfTime)
            if isinstance(error, Refusal) and step.method in ("send_from_server", "create_room"):
                return Outcome(refusal=error.message)
            return Outcome(problem=problem_of(error))
        return self._answer(clients[step.target]) if step.method == "send" else Outcome()

    def _answer(self, sender: Client) -> Outcome:
        fresh = sender.events[self.seen_before[sender.id] :]
        match next((rest[0] for name, *rest in fresh if name == ACK and rest), None):
            case {"success": False, "message": str(message)} as answer:
                return Outcome(answer, refusal=message)
            case answer:
                return Outcome(answer)


def send(sender: str, event: str, payload: object = None) -> Step:
    """It carries a callback, so that its answer or its refusal can be shown."""
    return Step(sender, "send", (event,) if payload is None else (event, payload), {"ack": True})


def _with_values(step: Step, change: Callable[[Any], object]) -> Step:
    def changed(value: object) -> object:
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        return [changed(item) for item in value] if isinstance(value, list) else change(value)

    return replace(step, arguments=tuple(map(changed, step.arguments)))
