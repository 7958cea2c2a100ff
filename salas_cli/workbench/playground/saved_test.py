"""A match as a test for pytest, which takes the same steps and expects what the playground has shown."""

import keyword
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from pprint import pformat
from typing import Any

import msgspec

from salas.engine import views
from salas.engine.recording import Recording
from salas.testing import ACK, Client, replay
from salas.testing.script import Step
from salas_cli.workbench.playground.timeline import Outcome, Timeline
from shared import catalogue

USUAL_AWAY_SECONDS = 30
LAST_EVENTS = 3
WIDTH = 100
LISTED_STEPS = 20
HANG_SECONDS = 10
_RESULTS = "[(match.ranks, match.reason) for match in arena.matches]"


def folder_for_tests(source: str) -> Path:
    """Beside the game's file, unless that is outside the working folder, where it may be someone else's."""
    folder = Path(source).expanduser().resolve().parent
    return folder if source.endswith(".py") and folder.is_relative_to(Path.cwd()) else Path.cwd()


def write_test(timeline: Timeline, name: str, source: str, folder: Path) -> str:
    """For a file in `folder`. If a step raised, the test ends there, and fails until that is fixed."""
    recording, arguments = timeline.rules.recording, ", ".join(_arena_arguments(timeline))
    body = [f"arena = Arena{'.replay' if recording else ''}({arguments})"]
    # The test's sends carry a callback only where it expects an answer, so its events are those of this copy.
    copy = Timeline(timeline.rules, timeline.seed)
    for step, outcome in zip(timeline.steps, timeline.outcomes, strict=False):
        if outcome.is_skipped:
            continue
        step = replace(step, options={}) if step.method == "send" and outcome.answer is None else step
        copy.add(step)
        body += _lines(replace(step, target=_variable(timeline, step.target)), outcome)
        if outcome.problem:
            break
    else:
        body += ["", *_expectations(copy)]
    text = textwrap.indent("\n".join(body), "    ")
    data = f"\n\n{_literal(recording)}" if recording else ""
    return f"{_imports(source, folder, body)}{data}\n\n\ndef test_{name}():\n{text}\n"


def of_recording(recording: Recording, name: str, source: str, rule_seconds: float) -> str:
    """For a file in the game's project. It runs no rule, so a server can print it."""
    steps = [f"# {line}" for line in replay.describe(recording)[-LISTED_STEPS:]]
    body, imports = [*steps, "Arena.replay(game, RECORDING)"], ["from salas.testing import Arena"]
    if (fault := recording.fault) is None:
        results = [(each.ranks, each.reason) for entry in recording.entries for each in entry.results]
        body[-1:] = [f"arena = {body[-1]}", _assertion(_RESULTS, results)]
    elif fault.cause == "exception":
        body.insert(-1, f"# On the server, {fault.rule!r} raised {fault.message!r}")
    else:
        imports[:0] = ["import faulthandler", "import time", ""]
        body[-1:] = [
            f"# On the server, {fault.rule!r} ended in a {fault.cause}. If it hangs here, this ends pytest.",
            f"faulthandler.dump_traceback_later({HANG_SECONDS}, exit=True, file=2)",
            "started = time.monotonic()",
            *("try:", f"    {body[-1]}", "finally:", "    faulthandler.cancel_dump_traceback_later()"),
            f"assert time.monotonic() - started < {rule_seconds or HANG_SECONDS!r}",
        ]
    module = Path(source).stem if source.endswith(".py") else catalogue.module_name(source)
    head, text = (
        "\n".join([*imports, "", f"from {module} import game"]),
        textwrap.indent("\n".join(body), "    "),
    )
    return f"{head}\n\n{_literal(recording)}\n\n\ndef test_{name}():\n{text}\n"


def _literal(recording: Recording) -> str:
    plain = msgspec.json.decode(msgspec.json.encode(recording))
    text = pformat(plain, width=WIDTH, sort_dicts=False, compact=True)
    return (
        f"# This holds the players' names, their tokens' claims and the game's secrets.\nRECORDING = {text}"
    )


def _variable(timeline: Timeline, target: str) -> str:
    """A recording's players have ids that are no names."""
    return f"arena.clients[{target!r}]" if timeline.rules.recording and target != "arena" else target


def _arena_arguments(timeline: Timeline) -> Iterator[str]:
    yield from ("game", "RECORDING, steps=0" if timeline.rules.recording else f"seed={timeline.seed}")
    if timeline.rules.settings:
        yield f"settings={msgspec.to_builtins(dict(timeline.rules.settings))!r}"
    if timeline.rules.away_seconds != USUAL_AWAY_SECONDS:
        yield f"away_seconds={timeline.rules.away_seconds!r}"
    yield from (f"{name}={value!r}" for name, value in timeline.run.options.items() if value != 0)


def _lines(step: Step, outcome: Outcome) -> list[str]:
    if outcome.problem:
        return [f"# This fails until it is fixed: {outcome.problem.message.splitlines()[0]}", str(step)]
    if outcome.answer is not None:
        return [str(step), _assertion(f"{step.target}.payloads(ACK)[-1]", outcome.answer)]
    if outcome.refusal is not None:
        return ["with pytest.raises(Refusal):", f"    {step}"]
    return [str(step)]


def _expectations(timeline: Timeline) -> Iterator[str]:
    arena, has_view = timeline.run.arena, timeline.run.server.game.hooks.view is not None
    for name, client in timeline.run.clients.items():
        name = _variable(timeline, name)
        if client.code:
            view = client.view
            yield _assertion(f"{name}.view['phase']", view["phase"])
            yield from [_assertion(f"{name}.view['state']", view["state"])] if has_view else []
        yield from _last_events(client, name)
    results = [(match.ranks, match.reason) for match in arena.matches]
    yield _assertion(_RESULTS, results)


def _last_events(client: Client, variable: str) -> Iterator[str]:
    names = [name for name, *_ in reversed(client.events) if name not in (views.EVENT, ACK)]
    for name in reversed(list(dict.fromkeys(names))[:LAST_EVENTS]):
        yield _assertion(f"{variable}.payloads({name!r})[-1]", client.payloads(name)[-1])


def _assertion(expression: str, value: Any) -> str:
    if len(line := f"assert {expression} == {value!r}") <= WIDTH:
        return line
    lines = textwrap.indent(pformat(value, width=WIDTH, sort_dicts=False, compact=True), "    ")
    return f"assert {expression} == (\n{lines}\n)"


def _imports(source: str, folder: Path, body: list[str]) -> str:
    has_answers = any(line.startswith("assert") and ".payloads(ACK)" in line for line in body)
    lines = ["import pytest", "from salas import Refusal"] if "with pytest.raises(Refusal):" in body else []
    lines.append(f"from salas.testing import {'ACK, ' * has_answers}Arena")
    if module := _module_name(source, folder):
        return "\n".join([*lines, "", f"from {module} import game"])
    path = Path(source).expanduser().resolve()
    where = f"Path(__file__).with_name({path.name!r})" if path.parent == folder else f"Path({str(path)!r})"
    loading = [
        f"GAME = {where}",
        "sys.path.append(str(GAME.parent))",
        "game = runpy.run_path(str(GAME))['game']",
    ]
    return "\n".join(["import runpy", "import sys", "from pathlib import Path", "", *lines, "", *loading])


def _module_name(source: str, folder: Path) -> str | None:
    """None for a file that a test in this folder cannot import."""
    if not source.endswith(".py"):
        return catalogue.module_name(source)
    path = Path(source).expanduser().resolve()
    # Without a file of its own, pytest may take settings from above under which this folder is not searched.
    if path.parent != folder or (folder / "__init__.py").exists() or not (folder / "pytest.ini").exists():
        return None
    is_taken = path.stem in sys.stdlib_module_names or path.stem in ("salas", "services", "shared")
    is_valid = path.stem.isidentifier() and not keyword.iskeyword(path.stem)
    return path.stem if is_valid and not is_taken else None
