"""The game's bot, playing for the playground's people. Each of its moves is a step, as theirs would be."""

import time
from collections.abc import Collection
from random import Random

from salas.engine import binary, views
from salas.testing.script import Step
from salas_cli.workbench.playground.timeline import STEP_SECONDS, Timeline, send
from shared.time_limit import cpu_time_limit

MAX_STEPS = 2000
MAX_SECONDS = 10
"""For one request, since the same process serves the page."""


def move_for(timeline: Timeline, sender: str) -> Step | None:
    server, client = timeline.run.server, timeline.run.clients.get(sender)
    if (bot := server.game.bot) is None or client is None or client.code is None:
        return None
    runner = server.runner(client.code)
    if (player := runner.room.player(sender)) is None or player.away:
        return None
    with cpu_time_limit(bot.task.seconds if bot.task else STEP_SECONDS):
        move = bot.play(views.of_game(runner.new_draft(), player), bot.usual_level, Random())
    return None if move is None else send(sender, move.event, binary.decode(binary.encode(move.payload)))


def play_seats(timeline: Timeline, seats: Collection[str]) -> None:
    """Until none of these has a move."""
    end = time.monotonic() + MAX_SECONDS
    for _ in range(MAX_STEPS):
        step = _next_move(timeline, seats)
        if step is None or _fails(timeline, step) or time.monotonic() > end:
            return


def play_out(timeline: Timeline) -> str | None:
    """While nobody has a move, tasks run and time passes. Returns why the match has no result, if so."""
    run, end = timeline.run, time.monotonic() + MAX_SECONDS
    results = len(run.arena.matches)
    for _ in range(MAX_STEPS):
        if (step := _next_move(timeline, run.clients) or _next_wait(timeline)) is None:
            return "The bot has no move, and no timer is running"
        if _fails(timeline, step):
            return "The bot has stopped at a step that failed"
        if len(run.arena.matches) > results:
            return None
        if time.monotonic() > end:
            break
    return "The match has not ended yet. Press again to go on"


def _next_move(timeline: Timeline, seats: Collection[str]) -> Step | None:
    """Whoever moved last is asked last, so that a bot which always has a move keeps nobody out."""
    order, last = sorted(seats), timeline.steps[timeline.position - 1].target if timeline.position else ""
    start = order.index(last) + 1 if last in order else 0
    return next(filter(None, (move_for(timeline, seat) for seat in order[start:] + order[:start])), None)


def _next_wait(timeline: Timeline) -> Step | None:
    run = timeline.run
    for task in run.arena.tasks:
        return run.run_task(run.server.work.find(task.name, task.key, None))
    wait = run.server.until_next_deadline()
    return None if wait is None else Step("arena", "advance", (wait / 1000,))


def _fails(timeline: Timeline, step: Step) -> bool:
    outcome = timeline.add(step)
    return bool(outcome.problem or outcome.refusal is not None or outcome.is_skipped)
