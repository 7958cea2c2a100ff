"""`salas dev`: every service in one process, for one game whose rules are replaced on each save."""

import asyncio
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from salas import Game
from salas.engine.recording import Recording
from salas_cli import assemble
from salas_cli.data_dir import claim
from salas_cli.embedded import EmbeddedRedis
from salas_cli.launcher.ports import reachable, require_free
from salas_cli.workbench import project
from salas_cli.workbench.playground.server import PlaygroundServer
from salas_cli.workbench.playground.session import Playground
from salas_cli.workbench.source import GameSource, problem_of
from shared import lifecycle, logs
from shared.bus.memory import MemoryBus
from shared.catalogue import Catalogue
from shared.errors import StartupError
from shared.lifecycle import Service
from shared.settings import Settings, variable
from shared.time_limit import OutOfTime

# A shell may still hold a deployment's addresses, and unfinished rules must never reach its rooms.
ALWAYS = {
    "redis_url": None,
    "wait_replicas": None,
    "amqp_url": (),
    "database_url": None,
    "console_token": None,
    "stream": False,
}
DEFAULTS = {"log_format": "text", "log_level": "warning", "drain_seconds": 0}
LOAD_FAILURES = (StartupError, OutOfTime, SystemExit)


class ReloadingRooms:
    """The rooms service. A save starts a new worker, as a deploy would, and the rooms wait in the store."""

    def __init__(self, new_worker: Callable[[], Service], reloader: "Reloader") -> None:
        self._new_worker = new_worker
        self._reloader = reloader
        self._worker = new_worker()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            reloaded = asyncio.Event()
            tasks.create_task(self._reloader.run(reloaded.set))
            while True:
                running = tasks.create_task(self._worker.run())
                await reloaded.wait()
                reloaded.clear()
                old, self._worker = self._worker, self._new_worker()
                await old.drain()
                running.cancel()

    async def drain(self) -> None:
        await self._worker.drain()

    async def not_ready_reason(self) -> str | None:
        return await self._worker.not_ready_reason()


class Reloader:
    def __init__(self, source: GameSource, settings: Settings, recording: Recording | None = None) -> None:
        self._source = source
        self._settings = settings
        try:
            game = source.load(self._game_settings)
        except LOAD_FAILURES as error:
            problem = problem_of(error)
            raise StartupError(
                f"cannot load {source.name}\n{problem}" if problem.trace else str(error)
            ) from None
        self.catalogue = Catalogue([game])
        chosen = self._game_settings(game)
        self.playground = Playground(source.name, game, chosen, settings.away_seconds, recording)

    async def run(self, on_reloaded: Callable[[], None]) -> None:
        """Put the rules of each good save in the catalogue."""
        async for _ in self._source.saves():
            try:
                game = self._source.load(self._check)
            except LOAD_FAILURES as error:
                self.playground.show_load_problem(problem := problem_of(error))
                print(f"{problem}\nThe last good rules go on.", flush=True)
            else:
                self.catalogue.replace_rules(game)
                self.playground.use(game, self._game_settings(game))
                print(f"Reloaded {self._source.name}.", flush=True)
                on_reloaded()

    def _check(self, game: Game[Any]) -> None:
        [served] = self.catalogue.games.values()
        if (game.name, game.namespace) != (served.name, served.namespace):
            raise StartupError("The game has another name or namespace. Start `salas dev` again to serve it")
        self._game_settings(game)

    def _game_settings(self, game: Game[Any]) -> dict[str, object]:
        return Catalogue([game]).settings_of(game.name, self._settings)


def _refuse_ignored_flags(given: Settings) -> None:
    """Unlike a variable that was left in the shell, a flag is meant for this command."""
    inherited = {name.upper() for name, value in os.environ.items() if value}
    for name in ALWAYS:
        if name in given.model_fields_set and getattr(given, name) and variable(name) not in inherited:
            raise StartupError(
                f"salas dev takes no --{name.replace('_', '-')}: use `salas up --game` for that"
            )


async def run_dev(
    given: Settings, source: str, playground_port: int | None, recording: Recording | None = None
) -> None:
    defaults = DEFAULTS | {"static_dir": project.page_of(source)}
    unset = {name: value for name, value in defaults.items() if name not in given.model_fields_set}
    settings = given.model_copy(update=unset | ALWAYS)
    _refuse_ignored_flags(given)
    logs.configure(settings, "dev")
    logs.show_messages()
    reloader = Reloader(GameSource(source), settings, recording)
    for port in settings.port:
        require_free(settings.host, port, "--port")
    playground = PlaygroundServer(reloader.playground, playground_port)

    def announce() -> None:
        label = "Your page:" if settings.static_dir else "Server:"
        print(f"{label:<12}http://{reachable(settings.host)}:{settings.port[0]}")
        print(f"Playground: {playground.url}")
        print(f"Saving {source} reloads its rules. Ctrl-C stops Salas.", flush=True)

    with claim(settings.data_dir), EmbeddedRedis(settings.prefix, settings.data_dir) as redis:
        build = partial(
            assemble.build,
            settings=settings,
            games=reloader.catalogue,
            bus=MemoryBus(),
            store=redis.store,
            in_memory=True,
        )
        services = [
            ReloadingRooms(partial(build, name), reloader) if name == "rooms" else build(name)
            for name in assemble.SERVICES
        ]
        await lifecycle.serve("up", settings, [*services, redis, playground], announce)
