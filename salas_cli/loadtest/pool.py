"""The worker processes, driven as one."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from salas_cli.loadtest import worker
from salas_cli.loadtest.plan import Plan
from shared.errors import StartupError

LEAVING_SECONDS = 15


class WorkerPool:
    def __init__(self, pipes: list[Connection]) -> None:
        self._pipes = pipes

    def ask(self, request: worker.Request) -> list[worker.WorkerReport]:
        try:
            for pipe in self._pipes:
                pipe.send(request)
            return [pipe.recv() for pipe in self._pipes]
        except (EOFError, ConnectionError):
            raise StartupError("a worker process of the load tester died") from None


@contextmanager
def start_workers(plan: Plan, token: str | None) -> Iterator[WorkerPool]:
    context = multiprocessing.get_context("spawn")
    pipes, processes = [], []
    try:
        for number in range(plan.workers):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            with theirs:
                process = context.Process(target=worker.main, args=(number, plan, token, theirs), daemon=True)
                process.start()
            processes.append(process)
        pool = WorkerPool(pipes)
        pool.ask(worker.GetReport())  # The clock must not start until all are up.
        yield pool
    finally:
        for pipe in pipes:
            pipe.close()
        for process in processes:
            process.join(LEAVING_SECONDS)
            process.kill()
