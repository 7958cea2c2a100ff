"""`salas replay`: plays a failure or a match's journal again, under the rules at hand."""

import asyncio
import re
import sys
import time
from pathlib import Path
from typing import Annotated

import msgspec
import typer
import uvloop

from salas.engine.recording import Outcome, Recording
from salas.game import definition_of
from salas.testing import replay as recordings
from salas_cli.flags import with_locations
from salas_cli.history import open_database
from salas_cli.workbench import project
from salas_cli.workbench.playground import saved_test
from salas_cli.workbench.playground.timeline import Rules, Timeline
from salas_cli.workbench.source import problem_of
from shared import catalogue, logs
from shared.errors import StartupError
from shared.settings import Settings

FAILURE_ID = re.compile(r"\(?(?:error +)?([0-9a-f]{10})\)?")
MATCH_ID = re.compile(r"[0-9a-f]{24}")

What = Annotated[
    str, typer.Argument(metavar="ID|FILE", help="A player's error id, a match's id, or a saved recording.")
]


@with_locations
def replay(
    settings: Settings,
    what: What,
    test: Annotated[bool, typer.Option("--test", help="Print it as a test for pytest.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print the recording, to keep in a file.")] = False,
    playground: Annotated[bool, typer.Option("--playground", help="Open it in the playground.")] = False,
) -> None:
    """Play a rule's failure, or a match that kept a journal, again. It shows the players' secrets.

    Of the settings, it needs --redis-url for a failure, --database-url or --data-dir for a match, and --game
    outside the game's project.
    """
    if test + json + playground > 1:
        raise StartupError("choose one of --test, --json and --playground")
    name, recording = _find(settings, what.strip())
    if json:
        return print(msgspec.json.encode(recording).decode())
    source = _source_of(settings, recording.game)
    if test:
        return print(saved_test.of_recording(recording, name, source, settings.rule_seconds), end="")
    if playground:
        from salas_cli.workbench.dev import run_dev

        # The deployment's servers were for finding it.
        own = settings.model_dump(include={"port", "host", "game_settings"} & settings.model_fields_set)
        return uvloop.run(run_dev(Settings.model_construct(**own), source, None, recording))
    game = catalogue.load_one(source)
    chosen = catalogue.Catalogue([game]).settings_of(game.name, settings)
    if not _show(Timeline(Rules(game, chosen, settings.away_seconds, recording), 0), recording):
        raise typer.Exit(1)
    return None


def _show(timeline: Timeline, recording: Recording) -> bool:
    """Returns whether it went as recorded, and no rule failed."""
    started = time.monotonic()
    timeline.go_to(len(timeline.steps))
    played = timeline.run.arena._replay
    assert played
    for n, (line, outcome) in enumerate(zip(recordings.describe(recording), timeline.outcomes, strict=True)):
        print(line, *filter(None, [outcome.problem]), sep="\n")
        if n in played.survived:
            print(f"It still fails, and is undone:\n{problem_of(played.survived[n])}")
        elif recording.entries[n].has_fault and not outcome.problem:
            print("It does not fail under these rules, and so takes effect.")
    has_failed = bool(played.survived) or any(outcome.problem for outcome in timeline.outcomes)
    if fault := recording.fault:
        if not has_failed:
            print(f"These rules do not fail here, and took {time.monotonic() - started:.3f} s.")
            print(f"On the server it was: {fault.message or fault.cause}")
        return not has_failed
    was = [each for entry in recording.entries for each in entry.results]
    now = [Outcome(match.ranks, match.reason) for match in timeline.run.arena.matches]
    if not was:
        print("The journal was full before the match ended.")
    elif now == was:
        print(f"The result is the same: {_results(now, recording)}")
    else:
        print(f"The result differs. It was: {_results(was, recording)}")
        print(f"It is now: {_results(now, recording) or 'none'}")
        print(
            "If the rules have not changed, see whether they iterate over a set, or use `time` or `random`."
        )
    return now == was and not has_failed


def _results(outcomes: list[Outcome], recording: Recording) -> str:
    names = {player.id: player.name for player in recordings.players_of(recording).values()}

    def places(outcome: Outcome) -> str:
        ranked = sorted(outcome.ranks.items(), key=lambda item: item[1])
        return ", ".join(f"{rank}. {names.get(player) or player!r}" for player, rank in ranked)

    return "; ".join(f"{places(each)}, by {each.reason!r}" for each in outcomes)


def _find(settings: Settings, what: str) -> tuple[str, Recording]:
    """With a name for its test."""
    try:
        if Path(what).is_file():
            return project.identifier(Path(what).stem) or "replay", recordings.read(what)
        logs.configure(settings.model_copy(update={"log_level": "error"}), "replay")
        if found := FAILURE_ID.fullmatch(what.lower()):
            name, stored = f"failure_{found[1]}", _failure(settings, found[1])
        elif MATCH_ID.fullmatch(what.lower()):
            name, stored = f"match_{what.lower()}", asyncio.run(_journal(settings, what.lower()))
        else:
            raise StartupError(f"{what!r} is no file, no error id (10 characters) and no match's id (24)")
        return name, recordings.read(msgspec.msgpack.decode(stored, type=Recording))
    except (ValueError, OSError) as error:
        raise StartupError(f"cannot read {what}: {error}") from None


def _failure(settings: Settings, failure: str) -> bytes:
    from salas_cli.admin import run_admin

    if not settings.redis_url:
        raise StartupError("set SALAS_REDIS_URL, or save the failure from the console and name that file")
    return run_admin(settings, lambda admin: admin.failure(failure))


async def _journal(settings: Settings, match: str) -> bytes:
    from services.history import journals
    from services.history.sql import reads

    async with open_database(settings) as database, database.reading() as connection:
        if not await reads.known_matches(connection, [match]):
            raise StartupError(f"history has no match {match}")
        stored = await journals.read(connection, match)
    if stored is None:
        raise StartupError(f"the match {match} has no journal: see `game.keep_journal()`")
    return stored


def _source_of(settings: Settings, name: str) -> str:
    """Among the games that were named, the project in the working folder, and the built-in ones."""
    sources = [*map(project.game_source, settings.game)]
    sources += [project.GAME_FILE] if Path(project.GAME_FILE).is_file() else []
    sources += [name] if catalogue.module_name(name) != name else []
    for source in sources:
        if definition_of(catalogue.load_one(source)).name == name:
            return source
    sys.exit(f"salas: this is a room of {name}: run this in its project, or name its file with --game")
