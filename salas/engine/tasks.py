"""A task's two ends: the call, which some other process makes, and its outcome's way into the room.

A room knows each task that it waits for by an id, and forgets that with the commit which takes the outcome.
So a task may run twice, and one outcome counts.
"""

from collections.abc import Callable
from typing import Any

import msgspec

from salas.engine import bots
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition, TaskRule
from salas.engine.runner import RuleRunner
from salas.engine.state import MAX_TASK_BYTES, Task, TaskEnded
from salas.refusal import Refusal, TaskError
from salas.room import Room


def rule_of(game: GameDefinition, name: str) -> TaskRule | None:
    return game.bot.task if name == bots.TIMER and game.bot else game.tasks.get(name)


def call(game: GameDefinition, config: EngineConfig, task: Task) -> object:
    """The result, or for an async function a coroutine that gives it."""
    if task.name == bots.TIMER:
        return bots.think(game, config, task.payload)
    rule = game.tasks[task.name]
    return rule.function(*(rule.decode(task.payload), task.id)[: rule.arguments])


def encode_result(game: GameDefinition, name: str, result: object) -> bytes:
    """Raises for one that its room could not take."""
    if len(encoded := msgspec.msgpack.encode(result)) > MAX_TASK_BYTES:
        raise ValueError(f"a task's result holds at most {MAX_TASK_BYTES} bytes")
    if handler := game.task_results.get(name):
        handler.decode(encoded)
    return encoded


def error_of(error: Exception) -> TaskError:
    """As the room is told of it."""
    is_deliberate = isinstance(error, TaskError | Refusal)
    return TaskError(str(error) if is_deliberate else f"{type(error).__name__}: {error}")


def retry_seconds(attempt: int) -> float:
    """After that attempt has failed. The first is 0."""
    return min(0.5 * 2.0**attempt, 10)


def take_outcome(runner: RuleRunner, task_id: str, outcome: bytes | TaskError) -> None:
    entry = next((entry for entry, each in runner.room.tasks.items() if each == task_id), "")
    name, _, key = entry.partition("/")
    if entry and isinstance(outcome, bytes) and rule_of(runner.game, name) is None:
        return  # It is sent again, and will find a worker with the newer rules.
    runner.work.append(TaskEnded(task_id))
    if not entry:
        return
    runner.room.tasks = {other: each for other, each in runner.room.tasks.items() if other != entry}
    if isinstance(outcome, TaskError) and name == bots.TIMER:
        runner.room.timers.setdefault(bots.TIMER, runner.now + bots.AFTER_FAILURE_MS)
    elif isinstance(outcome, TaskError):
        if handler := runner.game.task_errors.get(name):
            runner.run_hook(f"on_task_error {name}", handler.function, *(outcome, key)[: handler.arguments])
    elif name == bots.TIMER:
        bots.take_move(runner, key, task_id, outcome)
    elif handler := runner.game.task_results.get(name):
        arguments = handler.function, handler.decode, outcome, key, handler.arguments
        runner.run_hook(f"on_task {name}", _call_with_result, *arguments)


def _call_with_result(
    room: Room[Any],
    rule: Callable[..., None],
    decode: Callable[[bytes], Any],
    result: bytes,
    key: str,
    count: int,
) -> None:
    rule(room, *(decode(result), key)[:count])
