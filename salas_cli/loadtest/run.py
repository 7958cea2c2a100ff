"""A run from start to end: ramp, hold, perhaps step up, halt, and judge."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Event

from salas_cli.loadtest import results
from salas_cli.loadtest.crew import Crew
from salas_cli.loadtest.plan import Plan
from salas_cli.loadtest.results import Capacity, Errors, Moves, Results, Second, Step, Tester
from salas_cli.loadtest.tally import Tally
from salas_cli.loadtest.thresholds import Threshold
from salas_cli.loadtest.worker import LAG_PROBE_SECONDS, Grow, Halt, Order, Report, Settle

BUSY_CPU = 0.85
SLOW_LAG_MS = 50


@dataclass
class Stretch:
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0
    cpu_seconds: float = 0
    """Of the busiest worker."""

    def add(self, other: "Stretch") -> None:
        self.tally += other.tally
        self.seconds += other.seconds
        self.cpu_seconds += other.cpu_seconds

    def rate(self, amount: float) -> float:
        return round(amount / self.seconds, 2) if self.seconds else 0

    @property
    def moves_per_second(self) -> float:
        return self.rate(self.tally.moves["confirmed"])

    @property
    def tester(self) -> Tester:
        cpu = self.rate(self.cpu_seconds)
        lag = self.tally.latency("lag").with_missed_samples(LAG_PROBE_SECONDS).percentile(99)
        return Tester(cpu, lag, bottleneck=cpu >= BUSY_CPU or lag >= SLOW_LAG_MS)


class Run:
    def __init__(
        self,
        plan: Plan,
        thresholds: list[Threshold],
        crew: Crew,
        interrupt: Event,
        show: Callable[[str, Second], None],
    ) -> None:
        self._plan = plan
        self._thresholds = thresholds
        self._crew = crew
        self._interrupt = interrupt
        self._show = show
        self._started_at = datetime.now(UTC)
        self._start = self._last_reading = time.monotonic()
        self._whole = Stretch()
        self._timeline: list[Second] = []

    def steady(self) -> Results:
        """Hold one load. The ramp and the halt count in latencies and errors, but not in the rate."""
        held = self._load(self._plan.rooms)
        self._read(Halt())
        return self._results(held)

    def find_capacity(self, step: int) -> Results:
        """Add rooms in steps, until one breaks a threshold or the plan's rooms are reached."""
        steps: list[Step] = []
        best = Stretch()
        for rooms in [*range(step, self._plan.rooms, step), self._plan.rooms]:
            errors_before = self._whole.tally.errors.total()
            held = self._load(rooms)
            if self._interrupt.is_set():
                break
            steps.append(self._judge_step(rooms, held, errors_before))
            if not steps[-1].held:
                break
            best = held
        self._read(Halt())
        return self._results(best, steps)

    def _load(self, rooms: int) -> Stretch:
        self._read(Grow(rooms, self._plan.ramp))
        self._watch(f"ramping to {rooms:,} rooms", self._plan.ramp)
        return self._watch(f"holding {rooms:,} rooms", self._plan.duration)

    def _watch(self, phase: str, seconds: float) -> Stretch:
        stretch = Stretch()
        start, points = time.monotonic(), max(1, round(seconds)) if seconds else 0
        for point in range(1, points + 1):
            if self._interrupt.is_set():
                break
            # Not `wait`: it holds a lock that the signal handler's `set` needs.
            time.sleep(max(0, start + seconds * point / points - time.monotonic()))
            stretch.add(self._read(Report()))
            self._show(phase, self._timeline[-1])
        return stretch

    def _read(self, order: Order) -> Stretch:
        readings = self._crew.order(order)
        before, self._last_reading = self._last_reading, time.monotonic()
        stretch = Stretch(Tally(), self._last_reading - before, max(each.cpu_seconds for each in readings))
        for reading in readings:
            stretch.tally += reading.tally
        self._whole.add(stretch)
        if isinstance(order, Report):
            moves = stretch.tally.latencies.get("move")
            second = Second(
                at=round(self._last_reading - self._start, 2),
                rooms=sum(reading.rooms for reading in readings),
                players=sum(reading.players for reading in readings),
                moves_per_second=stretch.moves_per_second,
                move_p50=moves.percentile(50) if moves else None,
                move_p99=moves.percentile(99) if moves else None,
                errors=stretch.tally.errors.total(),
                tester_cpu=stretch.rate(stretch.cpu_seconds),
            )
            self._timeline.append(second)
        return stretch

    def _judge_step(self, rooms: int, held: Stretch, errors_before: int) -> Step:
        # A move that is still waiting belongs to this step, and may be the one that breaks it.
        held.add(self._read(Settle()))
        latency_ms = results.percentiles(held.tally, self._plan.think)
        errors = self._whole.tally.errors.total() - errors_before
        verdicts = results.judge(self._thresholds, latency_ms, errors, held.moves_per_second)
        return Step(
            rooms, held.moves_per_second, latency_ms.get("move", {}).get("p99"), verdicts, held.tester
        )

    def _results(self, held: Stretch, steps: list[Step] | None = None) -> Results:
        tally, interrupted = self._whole.tally, self._interrupt.is_set()
        latency_ms = results.percentiles(tally, self._plan.think)
        verdicts = results.judge(self._thresholds, latency_ms, tally.errors.total(), held.moves_per_second)
        tester, capacity = held.tester, None
        if steps is not None:
            good = [step for step in steps if step.held]
            tester = steps[-1].tester if steps else tester
            verdicts = (good or steps)[-1].thresholds if steps else verdicts
            capacity = Capacity(good[-1].rooms if good else 0, good == steps or tester.bottleneck, steps)
        return Results(
            passed=not interrupted and all(verdict.met for verdict in verdicts),
            interrupted=interrupted,
            started_at=self._started_at.isoformat(timespec="seconds"),
            plan=self._plan,
            moves=Moves(tally.moves["sent"], tally.moves["confirmed"], held.moves_per_second),
            commands=results.commands(tally),
            games_finished={game: tally.finished[game] for game in self._plan.games},
            latency_ms=latency_ms,
            errors={kind: Errors(count, tally.examples[kind]) for kind, count in tally.errors.most_common()},
            thresholds=verdicts,
            capacity=capacity,
            tester=tester,
            warnings=[bottleneck_warning(tester)] if tester.bottleneck else [],
            timeline=self._timeline,
        )


def bottleneck_warning(tester: Tester) -> str:
    remedy = "Add --workers." if tester.cpu >= BUSY_CPU else "Give the tester cores of its own."
    return (
        f"The tester itself was a bottleneck: its busiest worker used {tester.cpu:.0%} of a core, and its "
        f"event loop ran {tester.lag_p99_ms:.0f} ms late at p99. The server may be faster than this. {remedy}"
    )
