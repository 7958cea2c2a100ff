"""The child processes that run one game's tasks, each one task at a time.

A child is used again, so that what a task keeps in its module, such as a model or a connection, lasts. One
whose task hangs, crashes or is stopped is killed, with all that it has started.
"""

import asyncio
import inspect
import os
import signal
import sys
from typing import Any, Protocol

import msgspec

from salas import Refusal, TaskError
from salas.engine import tasks
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.state import Task
from shared.child import Child, ChildDied, Serve
from shared.logs import describe
from shared.messages import ArrayStruct, encode

NICENESS = 10
"""Moves come first on a core that they share with tasks."""


class Failure(ArrayStruct):
    cause: str
    message: str
    """For the room. It may hold a secret."""
    details: dict[str, Any]
    """For the log."""
    is_final: bool = False


Outcome = bytes | Failure

_decode_task = msgspec.msgpack.Decoder(Task).decode
_decode_outcome = msgspec.msgpack.Decoder(Outcome).decode


class Executor(Protocol):
    async def run(self, task: Task, seconds: float) -> Outcome: ...

    def close(self) -> None: ...


class Pool:
    def __init__(self, game: GameDefinition, config: EngineConfig, memory_bytes: int) -> None:
        self._game, self._config = game, config
        self._memory_bytes = memory_bytes
        self._idle: list[Child] = []

    async def run(self, task: Task, seconds: float) -> Outcome:
        while self._idle and self._idle[-1].reader.at_eof():
            self._idle.pop().kill()
        child = self._idle.pop() if self._idle else await Child.fork(self._prepare, self._memory_bytes)
        try:
            answer = await child.ask(encode(task), seconds)
        except ChildDied as death:
            what = f"took more than {seconds:g} s" if death.cause == "timeout" else "ended its process"
            return Failure(death.cause, f"The task {what}", {"stack": death.stack})
        except asyncio.CancelledError:
            child.kill()
            raise
        self._idle.append(child)
        outcome: Outcome = _decode_outcome(answer)
        return outcome

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    def _prepare(self) -> Serve:
        """In the child."""
        os.setpgid(0, 0)
        os.nice(NICENESS)
        # A program that a task starts would inherit their being ignored, but does not inherit a handler.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        self._config.random.seed()
        loop = asyncio.Runner()

        def serve(request: bytes) -> bytes:
            task = _decode_task(request)
            rule = tasks.rule_of(self._game, task.name)
            assert rule
            signal.setitimer(signal.ITIMER_REAL, rule.seconds)
            try:
                result = tasks.call(self._game, self._config, task)
                result = loop.run(_awaited(result)) if inspect.isawaitable(result) else result
                return encode(tasks.encode_result(self._game, task.name, result))
            except Exception as error:
                return encode(failure_of(error))
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
                sys.stdout.flush()

        return serve


async def _awaited(result: Any) -> Any:
    return await result


def failure_of(error: Exception) -> Failure:
    told = tasks.error_of(error)
    return Failure(told.cause, told.message, describe(error), isinstance(error, TaskError | Refusal))
