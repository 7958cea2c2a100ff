"""All that the rooms service can do to a room, as values, so that it can be recorded and done again.

A room's next state follows from its last one, the time and these. They are stored under their names, with
their fields' names, so a new field has a default.
"""

from hashlib import shake_128
from random import Random
from typing import Any

from msgspec import Struct

from salas.engine import attach, clock, deposits, play, reservations, tasks
from salas.engine.runner import RuleRunner
from salas.engine.state import Callback, CloseReason, Seat
from salas.refusal import TaskError
from salas.values import Player

SEED_BYTES = 16


class Input(Struct, tag=True, kw_only=True, omit_defaults=True, gc=False):
    seed: bytes = b""
    """Empty if its rules drew nothing."""
    stopped: tuple[str, ...] = ()
    """Its rules that were refused without being run, since they had hung or crashed."""

    def apply(self, runner: RuleRunner) -> Any:
        raise NotImplementedError


class Join(Input):
    player: Player
    event: str
    payload: bytes
    ack: Callback | None = None
    seat: int | None = None
    """The one that it was given."""

    def apply(self, runner: RuleRunner) -> Seat:
        seat = play.join(runner, self.player, self.event, self.payload, self.ack)
        self.seat = seat.number
        return seat


class Rejoin(Input):
    seat: int
    event: str
    ack: Callback | None = None

    def apply(self, runner: RuleRunner) -> bool:
        seat = runner.room.seat(self.seat)
        return seat is not None and play.rejoin(runner, seat, self.event, self.ack)


class Event(Input):
    seat: int
    event: str
    payload: bytes
    ack: Callback | None = None

    def apply(self, runner: RuleRunner) -> None:
        if seat := runner.room.seat(self.seat):
            play.handle_event(runner, seat, self.event, self.payload, self.ack)


class SetAway(Input):
    seat: int
    away: bool

    def apply(self, runner: RuleRunner) -> None:
        runner.set_away(self.seat, self.away)


class Attach(Input):
    seat: int
    seen: int
    player: Player | None = None

    def apply(self, runner: RuleRunner) -> None:
        attach.attach(runner, self.seat, self.seen, self.player)


class WelcomeBack(Input):
    seat: int
    event: str
    ack: Callback | None = None

    def apply(self, runner: RuleRunner) -> None:
        attach.welcome_back(runner, self.seat, self.event, self.ack)


class Leave(Input):
    seat: int
    dismissal: str = ""

    def apply(self, runner: RuleRunner) -> None:
        if self.dismissal:
            runner.dismiss(self.seat, self.dismissal)
        else:
            runner.leave(self.seat)


class Disqualify(Input):
    seat: int

    def apply(self, runner: RuleRunner) -> None:
        if runner.room.seat(self.seat):
            runner.disqualify(self.seat)


class Open(Input):
    reservation: reservations.Reservation

    def apply(self, runner: RuleRunner) -> None:
        reservations.open_room(runner, self.reservation)


class Decline(Input):
    user: str

    def apply(self, runner: RuleRunner) -> None:
        reservations.decline(runner, self.user)


class BackendEvent(Input):
    event: str
    payload: bytes

    def apply(self, runner: RuleRunner) -> None:
        reservations.handle_event(runner, self.event, self.payload)


class TaskOutcome(Input):
    task: str
    result: bytes
    error: tuple[str, str] | None = None

    def apply(self, runner: RuleRunner) -> None:
        tasks.take_outcome(runner, self.task, TaskError(*self.error) if self.error else self.result)


class Settlement(Input):
    escrow: str
    last: str
    accepted: list[str]
    is_void: bool

    def apply(self, runner: RuleRunner) -> None:
        if self.is_void:
            deposits.close_if_void(runner, self.escrow)
        else:
            deposits.take_settlement(runner, self.escrow, self.last, self.accepted)


class FireTimers(Input):
    confirmed_until: int

    def apply(self, runner: RuleRunner) -> list[int]:
        return play.fire_timers(runner, self.confirmed_until)


class PutOff(Input):
    milliseconds: int
    not_before: int

    def apply(self, runner: RuleRunner) -> None:
        clock.put_off(runner, self.milliseconds, self.not_before)


class MoveTimers(Input):
    timers: list[str]
    due: int | None
    """With None they are dropped."""

    def apply(self, runner: RuleRunner) -> None:
        for timer in self.timers:
            if self.due is None:
                runner.room.timers.pop(timer, None)
            else:
                runner.room.timers[timer] = self.due


class Close(Input):
    code: str
    reason: CloseReason

    def apply(self, runner: RuleRunner) -> None:
        runner.close(self.code, self.reason)


class CloseIfDone(Input):
    def apply(self, runner: RuleRunner) -> None:
        play.close_if_done(runner)


class Finish(Input):
    """The last of every transaction. It holds the seed for `play.finish`, which its caller runs."""

    def apply(self, runner: RuleRunner) -> None:
        pass


AnyInput = (
    Join
    | Rejoin
    | Event
    | SetAway
    | Attach
    | WelcomeBack
    | Leave
    | Disqualify
    | Open
    | Decline
    | BackendEvent
    | TaskOutcome
    | Settlement
    | FireTimers
    | PutOff
    | MoveTimers
    | Close
    | CloseIfDone
    | Finish
)


class InputRandom(Random):
    """Draws from the seed of the current `input`, which gets one from `source` when it first needs it.

    Each draw is a hash of the seed and a count, so no draw tells a player anything of another.
    """

    def __init__(self, source: Random) -> None:
        self.source = source
        self.input: Input = Finish()
        self._counted: Input | None = None
        self._draws = 0

    def getrandbits(self, k: int) -> int:
        if self.input is not self._counted:
            self._counted, self._draws = self.input, 0
            self.input.seed = self.input.seed or self.source.randbytes(SEED_BYTES)
        self._draws += 1
        digest = shake_128(b"%b%d" % (self.input.seed, self._draws)).digest((k + 7) // 8)
        return int.from_bytes(digest) >> (-k % 8)

    def random(self) -> float:
        return self.getrandbits(53) / 2**53

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """The usual one keeps a number for its next call, which may be another room's."""
        return self.normalvariate(mu, sigma)

    def seed(self, *_: Any, **__: Any) -> None:
        """As in `SystemRandom`, this does nothing."""
