"""`salas check`: tries a game's rules before a deploy, on random matches or on the rooms that are live."""

import asyncio
import contextlib
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from random import Random
from typing import Annotated, Any, get_args

import typer

from salas.engine import play, tasks, versions, views
from salas.engine.config import EngineConfig
from salas.engine.definition import GameDefinition
from salas.engine.encoding import event_text
from salas.engine.runner import RuleRunner
from salas.testing.check import Checker, Kind
from salas_cli.assemble import real_store
from salas_cli.check_pool import play_on_all_cores
from salas_cli.flags import with_settings
from salas_cli.workbench import project
from salas_cli.workbench.commands import GameArgument
from salas_cli.workbench.limits import TimedLimits
from services.admin.rooms import printable
from shared import catalogue, logs
from shared.errors import StartupError, without_password
from shared.messages import RoomId
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.client import FAILURES
from shared.store.records import UnknownFormat, decode_record
from shared.store.rooms import Rooms

BATCH = 200
PROGRESS_SECONDS = 5
KINDS: tuple[Kind, ...] = get_args(Kind)


@with_settings
def check(
    settings: Settings,
    source: GameArgument = project.GAME_FILE,
    url: Annotated[
        str, typer.Argument(metavar="[REDIS_URL]", help="For --against, if not in SALAS_REDIS_URL.")
    ] = "",
    against: Annotated[
        bool, typer.Option("--against", help="Try it on the live rooms, and change nothing.")
    ] = False,
    matches: Annotated[int, typer.Option(min=1, help="How many random matches to play.")] = 2000,
    seed: Annotated[int, typer.Option(help="That of the first match.")] = 0,
    skip: Annotated[str, typer.Option(help=f"Checks to leave out, of {', '.join(KINDS)}.")] = "",
) -> None:
    """Look for faults in a game's rules. The exit status is 1 if there are any."""
    logs.configure(settings.model_copy(update={"log_level": "error"}), "check")
    game = catalogue.load_one(project.game_source(source))
    games = catalogue.Catalogue([game])
    own = tuple(each for each in settings.game_settings if each.lower().startswith(f"{game.name}."))
    config = games.config(settings.model_copy(update={"game_settings": own}), Random(seed))
    if url and not against:
        raise StartupError("check one game at a time; a Redis URL goes with --against")
    if against:
        store = real_store(settings.model_copy(update={"redis_url": url or settings.redis_url}))
        faults = asyncio.run(_try_live_rooms(store, games.games[game.name], config))
    else:
        skipped = _kinds(skip)
        limits = TimedLimits(
            0 if "slow" in skipped else settings.rule_seconds, runs_tasks="tasks" not in skipped
        )
        faults = _play(
            Checker(game, config.settings.get(game.name, {}), skipped, limits),
            game.name,
            range(seed, seed + matches),
        )
    raise typer.Exit(1 if faults else 0)


def _kinds(typed: str) -> list[Kind]:
    names = {name.strip().lower() for name in typed.split(",")} - {""}
    if names - set(KINDS):
        raise StartupError(f"--skip takes some of {', '.join(KINDS)}")
    return [kind for kind in KINDS if kind in names]


def _play(checker: Checker, game: str, seeds: range) -> int:
    """It stops at something too slow, which every later match would have to wait for."""
    counts, found, start = Counter[str](), set[str](), time.monotonic()
    told_at = start
    with contextlib.closing(play_on_all_cores(checker, seeds)) as results:
        for findings, counted in results:
            counts += counted
            for finding in findings:
                if finding.identity not in found:
                    found.add(finding.identity)
                    print(f"# {finding.kind}: {finding.message}\n{finding.test}", flush=True)
            if "slow" in found:
                break
            if time.monotonic() - told_at > PROGRESS_SECONDS:
                told_at = time.monotonic()
                print(
                    f"# {counts['matches']:,} of {len(seeds):,} matches in {told_at - start:.0f} s",
                    file=sys.stderr,
                )
    faults, seconds = len(found), time.monotonic() - start
    print(
        f"# {game}: {counts['matches']:,} matches of {counts['steps']:,} steps in {seconds:.0f} s, "
        f"with {counts['finished']:,} results. Faults: {faults}."
    )
    if faults:
        print("# Each test needs `from salas.testing import Arena`, and your `game`.")
    elif not counts["finished"]:
        print("# No match came to a result, so little was checked. A bot would play it further.")
    return faults


async def _try_live_rooms(store: Store, game: GameDefinition, config: EngineConfig) -> int:
    rooms = faults = 0
    try:
        async for room, stored, now in _live_rooms(store, game.name):
            problems = _problems(game, config, room, stored, now)
            rooms, faults = rooms + 1, faults + bool(problems)
            for problem in problems:
                print(f"{printable(room)}: {problem}")
    except (StoreError, *FAILURES) as error:
        raise StartupError(without_password(f"cannot read the rooms: {error.__cause__ or error}")) from None
    finally:
        await store.client.aclose()
    print(f"{game.name}: {rooms - faults:,} of {rooms:,} live rooms can go on under these rules.")
    return faults


async def _live_rooms(store: Store, game: str) -> AsyncIterator[tuple[RoomId, bytes, int]]:
    for tag in range(store.keys.tags):
        codes: Any = await store.client.zrange(store.keys.phases(tag, game), 0, -1)
        for start in range(0, len(codes), BATCH):
            loaded = await Rooms(store).load(
                RoomId(game, code.decode()) for code in codes[start : start + BATCH]
            )
            for room, (stored, now) in loaded.items():
                if stored:
                    yield room, stored, now


def _problems(game: GameDefinition, config: EngineConfig, room: RoomId, stored: bytes, now: int) -> list[str]:
    """No message quotes the state, which holds the players' secrets."""
    try:
        state = decode_record(stored).state
        versions.upgrade(game, state)
    except (UnknownFormat, versions.NewerState):
        return ["a newer version wrote it"]
    except versions.StateMismatch as mismatch:
        return mismatch.problems
    names = {timer.partition("/")[0] for timer in state.timers if not play.knows_timer(game, timer)}
    problems = [f"its timer `{name}` has no rule" for name in sorted(names)]
    names = {entry.partition("/")[0] for entry in state.tasks}
    problems += [
        f"its task `{name}` is not among the game's"
        for name in sorted(names)
        if not tasks.rule_of(game, name)
    ]
    if state.phase and state.phase not in game.phases:
        problems.append(f"its phase `{state.phase}` is not among the game's")
    runner = RuleRunner(game, room.code, state, now, config, [])
    try:
        for seat in [None, *(seat for seat in state.seats if not seat.spectator)]:
            event_text(views.EVENT, views.of_room(runner.new_draft(), seat))
    except Exception as fault:
        problems.append(f"the view raised {type(fault).__name__}, at {logs.stack_of(fault)[-1]}")
    return problems
