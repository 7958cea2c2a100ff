"""The worker processes, driven as one."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from salas_cli.loadtest import worker
from salas_cli.loadtest.plan import Plan
from shared.errors import StartupError

LEAVING_SECONDS = 15


class Crew:
    def __init__(self, pipes: list[Connection]) -> None:
        self._pipes = pipes

    def order(self, order: worker.Order) -> list[worker.Reading]:
        try:
            for pipe in self._pipes:
                pipe.send(order)
            return [pipe.recv() for pipe in self._pipes]
        except (EOFError, ConnectionError):
            raise StartupError("a worker process of the load tester died") from None


@contextmanager
def hire(plan: Plan, token: str | None) -> Iterator[Crew]:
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
        crew = Crew(pipes)
        crew.order(worker.Report())  # The clock must not start until all are up.
        yield crew
    finally:
        for pipe in pipes:
            pipe.close()
        for process in processes:
            process.join(LEAVING_SECONDS)
            process.kill()
