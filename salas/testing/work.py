"""Stands in for the outboxes, and for the services that run tasks and keep the ledger."""

import asyncio
import inspect
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import msgspec

from salas.engine import escrow, funds, tasks
from salas.engine import state as stored
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.escrow import Escrow, Statement
from salas.engine.runner import RuleRunner
from salas.engine.state import Closed, Funds, TaskEnded
from salas.testing.values import Task


class Limits:
    """The kit has no real clock, so whoever wants a game's code timed passes in their own."""

    def rules(self) -> AbstractContextManager[None]:
        return nullcontext()

    def task(self, _name: str, _seconds: float) -> AbstractContextManager[None]:
        return nullcontext()

    def has_time_for_tasks(self) -> bool:
        """Whether random play may run one, or has to let it fail."""
        return True


@dataclass
class Waiting:
    code: str
    key: str
    task: stored.Task
    due: int | None
    """None if it waits for the test."""
    attempt: int = 0

    def shown(self) -> Task:
        payload = None if self.task.name.startswith("salas:") else msgspec.msgpack.decode(self.task.payload)
        return Task(self.code, self.task.name, self.key, payload)


@dataclass(frozen=True)
class Unsettled:
    code: str
    escrow: str
    statement: Statement
    due: int


class MemoryWork:
    def __init__(self, task_ms: int | None, deposit_ms: int, balance: int) -> None:
        self.tasks: dict[str, Waiting] = {}
        self.statements: dict[str, Unsettled] = {}
        self.balances: dict[tuple[str, str], int] = {}
        self.limits = Limits()
        self.task_ms = task_ms
        self._deposit_ms, self._balance = deposit_ms, balance
        self._escrows: dict[str, Escrow] = {}
        self._random = Random(0)
        """Apart from the rules', so that they draw the same whether a task runs or its result is given."""

    def collect(self, runner: RuleRunner) -> None:
        keys = {task: entry.partition("/")[2] for entry, task in runner.room.tasks.items()}
        for each in runner.work:
            if isinstance(each, TaskEnded):
                self.tasks.pop(each.id, None)
            elif not isinstance(each, Closed):
                due = None if self.task_ms is None else runner.now + self.task_ms
                self.tasks[each.id] = Waiting(runner.code, keys.get(each.id, ""), each, due)
            elif each.room.funds:
                self._report(runner, each.room.funds, closed=True)
        if runner.room.funds and runner.room.funds.movements:
            self._report(runner, runner.room.funds, closed=False)

    def restore(self, code: str, room: stored.RoomState) -> None:
        """A saved room has no payloads, so its tasks wait for the test. Its movements are forgotten."""
        for entry, task in room.tasks.items():
            name, _, key = entry.partition("/")
            self.tasks[task] = Waiting(code, key, stored.Task(task, name, msgspec.msgpack.encode(None)), None)
        if held := room.funds:
            room.funds = msgspec.structs.replace(held, movements=())
            self._escrows[held.id] = Escrow(held.id, held.settled, held.last, [], funds.claims(held))

    # Tasks

    def find(self, name: str, key: str, code: str | None) -> Waiting:
        """The oldest."""
        for each in self.tasks.values():
            if (each.task.name, each.key) == (name, key) and code in (None, each.code):
                return each
        raise LookupError(f"no task {name!r} with the key {key!r} is waiting")

    def run(self, game: GameDefinition, config: EngineConfig, task: stored.Task) -> bytes | Exception:
        rule = tasks.rule_of(game, task.name)
        assert rule
        with self.limits.task(task.name, rule.seconds):
            try:
                result = tasks.call(game, replace(config, random=self._random), task)
                result = _wait_for(result, rule.seconds) if inspect.isawaitable(result) else result
                return tasks.encode_result(game, task.name, result)
            except Exception as error:
                return error

    # Funds

    def balance(self, user: str, asset: str) -> int:
        return self.balances.setdefault((user, asset), self._balance)

    def settle(self, unsettled: Unsettled) -> Escrow:
        del self.statements[unsettled.escrow]
        statement = unsettled.statement
        claimed = [(user, asset) for asset, shares in statement.claims.items() for user in shares]
        for user, asset in [*claimed, *((each.user, each.asset) for each in statement.movements)]:
            self.balance(user, asset)
        held = self._escrows.setdefault(unsettled.escrow, Escrow(unsettled.escrow))
        entries = escrow.settle(held, statement, self.balances)
        assert all(entry.reason != "room_lost" for entry in entries), "a room's funds do not add up"
        return held

    def _report(self, runner: RuleRunner, held: Funds, *, closed: bool) -> None:
        due = earlier.due if (earlier := self.statements.get(held.id)) else runner.now + self._deposit_ms
        self.statements[held.id] = Unsettled(runner.code, held.id, Statement.of(held, closed=closed), due)


def _wait_for(result: Awaitable[Any], seconds: float) -> Any:
    """On a thread, since the caller may have an event loop of its own."""
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(asyncio.run, asyncio.wait_for(result, seconds)).result()
    finally:
        thread.shutdown(wait=False)
