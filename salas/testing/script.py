"""A match as a list of calls to the test kit, which can be run again, shortened, and printed as a test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from salas.engine.recording import Recording
from salas.game import Game, definition_of
from salas.refusal import TaskError
from salas.testing.arena import Arena
from salas.testing.client import Client
from salas.testing.work import Limits, Waiting

DEPOSIT_SECONDS = 0.1
BALANCE = 10_000


@dataclass(frozen=True)
class Step:
    target: str
    """`arena`, or a client's name."""
    method: str
    arguments: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        arguments = [
            *map(repr, self.arguments),
            *(f"{name}={value!r}" for name, value in self.options.items()),
        ]
        call = f"{self.target}.{self.method}({', '.join(arguments)})"
        return f"{self.arguments[0]} = {call}" if self.method == "connect" else call


class InvalidStep(Exception):
    """It depended on a step that has been taken out."""


def options_for(game: Game[Any]) -> dict[str, Any]:
    """Those of a script's arena. A task's outcome is a step, so that the script always runs alike."""
    definition = definition_of(game)
    options: dict[str, Any] = {"task_seconds": None} if definition.has_tasks else {}
    return options | (
        {"deposit_seconds": DEPOSIT_SECONDS, "balance": BALANCE} if definition.hooks.deposit else {}
    )


class Run:
    def __init__(
        self,
        game: Game[Any],
        seed: int,
        settings: Mapping[str, object],
        away_seconds: float = 30,
        limits: Limits | None = None,
        recording: Recording | None = None,
        **options: Any,
    ) -> None:
        self.options = options_for(game) | options
        new = partial(Arena.replay, game, recording, steps=0) if recording else partial(Arena, game)
        self.arena = new(seed=seed, settings=settings, away_seconds=away_seconds, **self.options)
        self.server = self.arena._server
        self.server.work.limits = limits or Limits()
        self.server.freeze()
        self.server.keeps_views = False
        self.clients = self.arena.clients
        self.steps: list[Step] = []

    def do(self, step: Step) -> Any:
        target = self.arena if step.target == "arena" else self.clients.get(step.target)
        if target is None or (isinstance(target, Client) and not _is_possible(target, step.method)):
            raise InvalidStep
        if step.method in ("finish_task", "fail_task"):
            if not any((task.name, task.key) == step.arguments[::2] for task in self.arena.tasks):
                raise InvalidStep
        elif step.method == "close_room" and step.arguments[0] not in self.server.rooms:
            raise InvalidStep
        self.steps.append(step)
        return getattr(target, step.method)(*step.arguments, **step.options)

    def run_task(self, waiting: Waiting) -> Step:
        """Returns the step that gives the room its outcome. An exception that no rule takes is raised."""
        outcome, name = self.server.run_task(waiting), waiting.task.name
        if isinstance(outcome, bytes):
            return Step("arena", "finish_task", (name, msgspec.msgpack.decode(outcome), waiting.key))
        if name not in self.server.game.task_errors and not isinstance(outcome, TaskError):
            raise outcome
        return Step("arena", "fail_task", (name, "exception", waiting.key))

    def take_outcome(self) -> object:
        """The rooms' states, and the events since the last call."""
        return self.arena.states, [client.take() for client in self.clients.values()]


def _is_possible(client: Client, method: str) -> bool:
    is_dropped = client._connection.dropped
    return is_dropped if method == "come_back" else not is_dropped and (method != "drop" or bool(client.code))


def shrink(steps: Sequence[Step], fails: Callable[[Sequence[Step]], bool], tries: int) -> list[Step]:
    """Take out runs of steps, long ones first, for as long as what is left still fails."""
    kept, length = list(steps), max(1, len(steps) // 2)
    while tries > 0:
        before, start = len(kept), len(kept) - length
        while start >= 0 and (tries := tries - 1) >= 0:
            shorter = kept[:start] + kept[start + length :]
            kept = shorter if fails(shorter) else kept
            start = min(start - (1 if length < 5 else length), len(kept) - length)
        if length == 1 and len(kept) == before:
            break
        length = max(1, length // 2)
    return kept
