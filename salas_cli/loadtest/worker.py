"""One process of the tester: it keeps its share of the rooms playing, and reports when asked."""

import asyncio
import gc
import random
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic, process_time

import uvloop
from msgspec import Struct

from salas_cli.loadtest.client import new_session
from salas_cli.loadtest.fault import Fault, Spoiled
from salas_cli.loadtest.games import battlecards, pica, sketchrace
from salas_cli.loadtest.plan import Plan
from salas_cli.loadtest.stage import Stage
from salas_cli.loadtest.tally import Tally
from shared import files

PLAYERS = {pica.NAME: pica.play, sketchrace.NAME: sketchrace.play, battlecards.NAME: battlecards.play}
LAG_PROBE_SECONDS = 0.01


class Grow(Struct):
    rooms: int
    """In all workers together."""
    seconds: float


class Report(Struct):
    """Answer at once."""


class Settle(Struct):
    """Play on, and answer once all that is awaited now has come or been given up on."""


class Halt(Struct):
    """Begin nothing more, and settle."""


Order = Grow | Report | Settle | Halt


class Reading(Struct):
    """The answer to every order: what happened since the last one."""

    tally: Tally
    rooms: int
    players: int
    cpu_seconds: float


class Worker:
    def __init__(self, number: int, stage: Stage, tasks: asyncio.TaskGroup) -> None:
        self._number = number
        self._stage = stage
        self._tasks = tasks
        self._running = [tasks.create_task(self._watch_lag())]
        self._planned = 0
        self._rooms = 0
        self._cpu = process_time()

    async def obey(self, order: Order) -> Reading:
        if isinstance(order, Grow):
            self._grow(order)
        elif isinstance(order, Settle):
            await self._stage.settle()
        elif isinstance(order, Halt):
            await self._stage.halt()
        tally, self._stage.tally = self._stage.tally, Tally()
        before, self._cpu = self._cpu, process_time()
        return Reading(tally, self._rooms, self._stage.players, self._cpu - before)

    def stop(self) -> None:
        for task in self._running:
            task.cancel()

    def _grow(self, order: Grow) -> None:
        plan = self._stage.plan
        games, added = plan.rotation(), range(self._planned, order.rooms)
        for place, room in enumerate(added):
            if room % plan.workers == self._number:
                playing = self._keep_playing(games[room % len(games)], order.seconds * place / len(added))
                self._running.append(self._tasks.create_task(playing))
        self._planned = order.rooms

    async def _keep_playing(self, game: str, delay: float) -> None:
        await asyncio.sleep(delay)
        self._rooms += 1
        while not self._stage.halted:
            try:
                await PLAYERS[game](self._stage)
            except Spoiled:
                pass
            except Fault as fault:
                await self._fail(game, fault)
            except (TypeError, ValueError, LookupError) as error:
                await self._fail(game, Fault("wrong_answer", f"a payload of the wrong shape: {error!r}"))
            else:
                self._stage.tally.finished[game] += 1

    async def _fail(self, game: str, fault: Fault) -> None:
        self._stage.tally.count_fault(game, fault)
        # A server in trouble is not helped by rooms that come straight back, all together.
        await asyncio.sleep(random.uniform(0.5, 1.5))

    async def _watch_lag(self) -> None:
        while True:
            due = monotonic() + LAG_PROBE_SECONDS
            await asyncio.sleep(LAG_PROBE_SECONDS)
            self._stage.record("lag", monotonic() - due)


async def serve(number: int, plan: Plan, token: str | None, pipe: Connection) -> None:
    async with new_session() as session, asyncio.TaskGroup() as tasks:
        worker = Worker(number, Stage(plan, token, session), tasks)
        # A closed pipe ends the run, so no worker outlives its parent.
        with suppress(EOFError, ConnectionError):
            while True:
                pipe.send(await worker.obey(await asyncio.to_thread(pipe.recv)))
        worker.stop()


def main(number: int, plan: Plan, token: str | None, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's, which ends the run in order.
    files.raise_limit()
    # The collector's pauses would be charged to the server.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    uvloop.run(serve(number, plan, token, pipe))
