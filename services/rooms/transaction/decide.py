"""The second of the pipeline's steps: from stored rooms and their commands to writes. No I/O.

What goes in and what comes out is plain data, so this can run in another process.
"""

from dataclasses import replace
from typing import Any, Literal

from msgspec import Struct

from salas import Game
from salas.engine import versions
from salas.engine.definition import GameDefinition
from salas.engine.draft import PinsNeeded
from salas.engine.runner import RuleRunner
from salas.engine.state import RoomState
from salas.game import definition_of
from services.rooms.transaction import commands, quarantine
from services.rooms.transaction.commands import RoomCommands
from services.rooms.transaction.commit import CommitBuilder, PendingCommit
from services.rooms.transaction.room import Output, Policy, RoomTransaction
from services.rooms.watchdog import Failure, RuleFailed, Watchdog
from shared.catalogue import Catalogue
from shared.logs import describe
from shared.messages import ArrayStruct, Close, CloseRoom, RoomId
from shared.store import Keys
from shared.store.heartbeats import ClusterHealth
from shared.store.records import Record, UnknownFormat, decode_record

SLICE_SECONDS = 0.1
"""No further room is begun after this long, so that the results so far can be published."""

CROWDED = 32
"""With fewer seats, decoding a record costs no more than fetching a decoded one from cold memory."""
MAX_DECODED, MAX_DECODED_BYTES = 16, 1 << 20

_UNKNOWN_GAME = replace(definition_of(Game("unknown", Struct)), is_known=False)


class Job(ArrayStruct):
    room: RoomId
    stored: bytes | None
    now: int
    """By Redis's clock."""
    commands: RoomCommands
    pinned: list[bytes] | None
    failures: list[Failure]
    """Rules that have failed on these commands, and are not to be run again."""


class DecideRequest(ArrayStruct):
    jobs: list[Job]
    version: int
    health: ClusterHealth
    suspects: list[str] | None
    """The rules that get only a short try. None in the slow queue."""


class Deferred(ArrayStruct, tag=2):
    """A room that was not run."""

    reason: Literal["pins", "suspect", "unknown", "state", "error"]
    details: dict[str, Any] | None = None


Decision = PendingCommit | Deferred


class Decider:
    def __init__(self, catalogue: Catalogue, policy: Policy, keys: Keys) -> None:
        self.random = policy.random.source
        self._games = catalogue.games
        self._policy = policy
        self._keys = keys
        self._decoded: dict[RoomId, tuple[bytes, Record]] = {}
        """Crowded rooms as they were last written here. One is used only if it is still what is stored."""

    def decide(self, request: DecideRequest, watchdog: Watchdog) -> list[Decision]:
        """A decision for each job in order, as far as the time slice reaches."""
        decisions: list[Decision] = []
        deadline = 0.0
        for number, job in enumerate(request.jobs):
            now = watchdog.start_job(number, job.failures, request.suspects or ())
            if number == 0:
                deadline = now + SLICE_SECONDS
            elif now > deadline:
                break
            try:
                decisions.append(self._run_room(job, request, watchdog))
            except PinsNeeded:
                # A canvas is large and seldom read, so it is loaded only once a rule asks for it.
                decisions.append(Deferred("pins"))
            except MemoryError:
                raise  # Another room may have taken the memory, so this one is tried in a new process.
            except (UnknownFormat, versions.NewerState):
                decisions.append(Deferred("unknown"))
            except versions.StateMismatch as mismatch:
                decisions.append(Deferred("state", {"problems": mismatch.problems}))
            except Exception as error:
                decisions.append(Deferred("error", describe(error)))
        watchdog.stop()
        return decisions

    def _run_room(self, job: Job, request: DecideRequest, watchdog: Watchdog) -> Decision:
        if self._decoded and (kept := self._decoded.pop(job.room, None)) and kept[0] == job.stored:
            record = kept[1]
        else:
            record = decode_record(job.stored) if job.stored else Record()
        if request.suspects is not None and watchdog.seconds and quarantine.is_suspect(record, job.now):
            return Deferred("suspect")
        game = self._games.get(job.room.game, _UNKNOWN_GAME)
        if game.is_known and not versions.is_current(game, record.state):
            _upgrade(game, record.state, job.commands, watchdog)
        revision = record.log.head.number + 1
        config, memory = self._policy.config, request.health.memory
        if memory.heavy and memory.is_heavy(record.holders):
            config = replace(config, max_room_bytes=min(config.max_room_bytes, memory.heavy_room_bytes))
        if request.health.maintenance:
            config = replace(config, maintenance=True)
        runner = RuleRunner(
            game, job.room.code, record.state, job.now, config, job.pinned, revision, watchdog.before_rule
        )
        runner.failure_key = request.health.offset_key
        transaction = RoomTransaction(
            job.room, record, job.now, self._policy, request.health, watchdog, runner, Output(), job.pinned
        )
        if job.failures and sum(not failure.sender for failure in job.failures) >= quarantine.MAX_FAILURES:
            quarantine.close(transaction, job.failures[-1].rule)
        commands.apply(transaction, job.commands)
        builder = CommitBuilder(transaction, job.room, record, runner.initial, self._keys, request.version)
        commit = builder.build(job.stored)
        if len(record.bindings) >= CROWDED and 0 < len(commit.write.record) < MAX_DECODED_BYTES:
            self._decoded[job.room] = commit.write.record, record
            if len(self._decoded) > MAX_DECODED:
                del self._decoded[next(iter(self._decoded))]
        return commit


def _upgrade(game: GameDefinition, room: RoomState, commands: RoomCommands, watchdog: Watchdog) -> None:
    """A room that does not fit this worker's rules is left as it is, but can still be closed."""
    try:
        watchdog.before_rule("migrate")
        versions.upgrade(game, room)
    except (RuleFailed, versions.NewerState, versions.StateMismatch) as failure:
        if any(type(c) is CloseRoom or (type(c) is Close and c.is_for(room)) for _, c in commands):
            return
        if isinstance(failure, RuleFailed):
            raise versions.StateMismatch([f"a migration ended in a {failure.cause}"]) from None
        raise
