"""All that the page shows of a match, as plain values."""

import dataclasses
from collections.abc import Iterator
from enum import Enum
from typing import Any

import msgspec

from salas.engine import binary, bots, matched, turns, views
from salas.engine.runner import TAKEOVER_TIMER
from salas.engine.state import FIRST_MOVE_TIMER, RoomState
from salas.testing import ACK, payloads, replay
from salas.testing.script import Step
from salas.testing.server import MemoryServer
from salas.testing.values import Connection, StoredRoom
from salas_cli.workbench.playground.forms import Place
from salas_cli.workbench.playground.seating import SPECTATOR, room_code
from salas_cli.workbench.playground.timeline import REPLAY_STEP, STEP_SECONDS, Outcome, Timeline
from salas_cli.workbench.source import Problem, problem_of
from shared.time_limit import OutOfTime, cpu_time_limit

RECENT_EVENTS = 60
MAX_HINT_LENGTH = 40

_OWN_TIMERS = {
    FIRST_MOVE_TIMER: "The first move is late",
    bots.TIMER: "Bots move",
    turns.TIMER: "Turn of",
    TAKEOVER_TIMER: "The bot takes over for",
    matched.NO_SHOW_TIMER: "The wait for players ends",
}


def snapshot_of(timeline: Timeline) -> dict[str, object]:
    run, server = timeline.run, timeline.run.server
    outcomes = timeline.outcomes + [Outcome()] * (len(timeline.steps) - timeline.position)
    code, recording = room_code(timeline), timeline.rules.recording
    recorded = replay.describe(recording) if recording else []
    texts = [
        recorded[n] if step is REPLAY_STEP else _step_text(step) for n, step in enumerate(timeline.steps)
    ]
    return {
        "seed": timeline.seed,
        "position": timeline.position,
        "steps": list(map(_step, texts, outcomes)),
        "seconds": (server.now - timeline.started) / 1000,
        "nextDeadline": None if (wait := server.until_next_deadline()) is None else wait / 1000,
        "seats": [
            _seat(server, client._connection, timeline.seen_before.get(name, 0))
            for name, client in sorted(run.clients.items(), key=lambda item: item[0] == SPECTATOR)
        ],
        "publicView": _view(server, code, None) if code and SPECTATOR not in run.clients else None,
        "rooms": [_room(server, code, stored) for code, stored in server.rooms.items()],
        "results": [{"ranks": match.ranks, "reason": match.reason} for match in run.arena.matches],
        "tasks": [
            {
                "name": task.name,
                "key": task.key,
                "text": _task_name(task.name, task.key),
                "payload": _plain(task.payload),
            }
            for task in run.arena.tasks
        ],
        "balances": {
            name: balances
            for name, client in run.clients.items()
            if (balances := server.balances_of(client._connection.player.user))
        },
        "closed": run.arena.closed,
        "notifications": run.arena.notifications[-RECENT_EVENTS:],
    }


def describe_problem(problem: Problem | None) -> dict[str, str] | None:
    return problem and problem._asdict()


def _step(text: str, outcome: Outcome) -> dict[str, object]:
    return {
        "text": text,
        "refusal": outcome.refusal,
        "problem": describe_problem(outcome.problem),
        "skipped": outcome.is_skipped,
    }


def _step_text(step: Step) -> str:
    who, first, rest = step.target.title(), step.arguments[:1], step.arguments[1:]
    match step.method:
        case "connect":
            return f"{first[0].title()} connects"
        case "advance":
            return f"{first[0]:.10g} s pass"
        case "send":
            return " ".join([f"{who}:", *first, *map(repr, rest)])
        case "send_from_server":
            return " ".join(["Backend:", rest[0], *map(repr, rest[1:])])
        case "finish_task":
            return f"{_task_name(first[0], rest[1])}: {rest[0]!r}"
        case "fail_task":
            return f"{_task_name(first[0], rest[1])} fails"
        case "close_room":
            return "The backend closes the room"
        case "create_room":
            return "The backend opens a room"
    return f"{who} " + {"drop": "drops", "come_back": "returns", "leave": "leaves"}[step.method]


def _task_name(name: str, key: str) -> str:
    return f"The bot for {key}" if name == bots.TIMER else f"Task {name} {key}".strip()


def _seat(server: MemoryServer, connection: Connection, seen_before: int) -> dict[str, object]:
    player, code = connection.player, connection.code
    room = server.rooms[code].state if code in server.rooms and code else None
    seat = room and room.seat(connection.seat)
    view = _view(server, code, connection.seat) if code and room else {}
    events = [
        {"name": name, "payload": rest, "isNew": number >= seen_before}
        for number, (name, *rest) in enumerate(connection.events)
        if name != views.EVENT and (name, *rest) != (ACK, None)
    ]
    return {
        "id": player.id,
        "name": player.name or player.id.title(),
        "code": code,
        "stage": room and _stage(room, server.game.phases),
        "team": seat and seat.player.team,
        "isSpectator": bool(seat and seat.spectator),
        "isAway": connection.dropped,
        "isQueued": bool(connection.search and not code),
        "isOnTurn": bool(room and turns.is_on_turn(room, player.id)),
        "missed": sum(name not in (views.EVENT, ACK) for name, *_ in connection.missed),
        "events": events[-RECENT_EVENTS:],
        "hints": _hints([view.get("state"), [each[1:] for each in connection.events[-3:]]] if room else []),
        **view,
    }


def _stage(room: RoomState, phases: tuple[str, ...]) -> Place:
    if room.rematch:
        return "after"
    return "before" if room.phase in ("", phases[0]) and not room.started else "during"


def _view(server: MemoryServer, code: str, seat: int | None) -> dict[str, Any]:
    runner = server.runner(code)
    try:
        with cpu_time_limit(STEP_SECONDS):
            view = views.of_room(runner.new_draft(), None if seat is None else runner.room.seat(seat))
            return {"state": binary.decode(binary.encode(view["state"]))}
    except (Exception, OutOfTime) as error:
        return {"problem": describe_problem(problem_of(error))}


def _hints(value: object) -> list[str]:
    """Texts that a player has been shown, such as cards and ids, for the forms to suggest."""
    found = payloads.hints_in(value, keys=False)
    return sorted({hint for hint in found if isinstance(hint, str) and 0 < len(hint) <= MAX_HINT_LENGTH})


def _room(server: MemoryServer, code: str, stored: StoredRoom) -> dict[str, object]:
    room = stored.state
    return {
        "code": code,
        "phase": room.phase or server.game.phases[0],
        "players": [seat.player.id for seat in room.seats if not seat.spectator],
        "state": _plain(server.game.decode_state(room.game_state)),
        "funds": {
            holder: {asset: sum(shares.values()) for asset, shares in assets.items()}
            for holder, assets in (room.funds.held if room.funds else {}).items()
        },
        "timers": [
            {"name": name, "seconds": max(0, due - server.now) / 1000}
            for due, name in sorted(_timers(stored))
        ],
    }


def _timers(stored: StoredRoom) -> Iterator[tuple[int, str]]:
    for timer, due in stored.state.timers.items():
        name, _, key = timer.partition("/")
        yield due, f"{_OWN_TIMERS.get(name, name)} {key}".strip()
    for connection in stored.connections.values():
        if connection.away_until:
            yield connection.away_until, f"{connection.player.id} loses the seat"


def _plain(value: Any) -> object:
    """A state under the names that its rules use. Unlike a payload, it need not fit JSON."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [
            _plain(item) for item in (value if isinstance(value, list | tuple) else sorted(value, key=repr))
        ]
    if isinstance(value, Enum):
        return _plain(value.value)
    return value if value is None or isinstance(value, str | int | float) else repr(value)
