"""A run from start to end: ramp, hold, perhaps step up, halt, and check the thresholds."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from threading import Event

from salas_cli.loadtest import results
from salas_cli.loadtest.plan import Plan
from salas_cli.loadtest.pool import WorkerPool
from salas_cli.loadtest.results import Capacity, Errors, Moves, Results, Step, Tester, TimelinePoint
from salas_cli.loadtest.stats import Stats
from salas_cli.loadtest.thresholds import Threshold
from salas_cli.loadtest.worker import LAG_PROBE_SECONDS, GetReport, Halt, RampUp, Request, Settle

BUSY_CPU = 0.85
SLOW_LAG_MS = 50


@dataclass
class Interval:
    stats: Stats = field(default_factory=Stats)
    seconds: float = 0
    cpu_seconds: float = 0
    """Of the busiest worker."""

    def add(self, other: "Interval") -> None:
        self.stats += other.stats
        self.seconds += other.seconds
        self.cpu_seconds += other.cpu_seconds

    def rate(self, amount: float) -> float:
        return round(amount / self.seconds, 2) if self.seconds else 0

    @property
    def moves_per_second(self) -> float:
        return self.rate(self.stats.moves["confirmed"])

    @property
    def tester(self) -> Tester:
        cpu = self.rate(self.cpu_seconds)
        lag = self.stats.latency("lag").with_missed_samples(LAG_PROBE_SECONDS).percentile(99)
        return Tester(cpu, lag, bottleneck=cpu >= BUSY_CPU or lag >= SLOW_LAG_MS)


class Run:
    def __init__(
        self,
        plan: Plan,
        thresholds: list[Threshold],
        pool: WorkerPool,
        interrupt: Event,
        show: Callable[[str, TimelinePoint], None],
    ) -> None:
        self._plan = plan
        self._thresholds = thresholds
        self._pool = pool
        self._interrupt = interrupt
        self._show = show
        self._started_at = datetime.now(UTC)
        self._start = self._last_report = time.monotonic()
        self._total = Interval()
        self._timeline: list[TimelinePoint] = []

    def steady(self) -> Results:
        """Hold one load. The ramp and the halt count in latencies and errors, but not in the rate."""
        held = self._load(self._plan.rooms)
        self._read(Halt())
        return self._results(held)

    def find_capacity(self, step: int) -> Results:
        """Add rooms in steps, until one breaks a threshold or the plan's rooms are reached."""
        steps: list[Step] = []
        best = Interval()
        for rooms in [*range(step, self._plan.rooms, step), self._plan.rooms]:
            errors_before = self._total.stats.errors.total()
            held = self._load(rooms)
            if self._interrupt.is_set():
                break
            steps.append(self._check_step(rooms, held, errors_before))
            if not steps[-1].held:
                break
            best = held
        self._read(Halt())
        return self._results(best, steps)

    def _load(self, rooms: int) -> Interval:
        self._read(RampUp(rooms, self._plan.ramp))
        self._watch(f"ramping to {rooms:,} rooms", self._plan.ramp)
        return self._watch(f"holding {rooms:,} rooms", self._plan.duration)

    def _watch(self, phase: str, seconds: float) -> Interval:
        interval = Interval()
        start, points = time.monotonic(), max(1, round(seconds)) if seconds else 0
        for point in range(1, points + 1):
            if self._interrupt.is_set():
                break
            # Not `wait`: it holds a lock that the signal handler's `set` needs.
            time.sleep(max(0, start + seconds * point / points - time.monotonic()))
            interval.add(self._read(GetReport()))
            self._show(phase, self._timeline[-1])
        return interval

    def _read(self, request: Request) -> Interval:
        reports = self._pool.ask(request)
        before, self._last_report = self._last_report, time.monotonic()
        interval = Interval(Stats(), self._last_report - before, max(each.cpu_seconds for each in reports))
        for report in reports:
            interval.stats += report.stats
        self._total.add(interval)
        if isinstance(request, GetReport):
            moves = interval.stats.latencies.get("move")
            second = TimelinePoint(
                at=round(self._last_report - self._start, 2),
                rooms=sum(report.rooms for report in reports),
                players=sum(report.players for report in reports),
                moves_per_second=interval.moves_per_second,
                move_p50=moves.percentile(50) if moves else None,
                move_p99=moves.percentile(99) if moves else None,
                errors=interval.stats.errors.total(),
                tester_cpu=interval.rate(interval.cpu_seconds),
            )
            self._timeline.append(second)
        return interval

    def _check_step(self, rooms: int, held: Interval, errors_before: int) -> Step:
        # A move that is still waiting belongs to this step, and may be the one that breaks it.
        held.add(self._read(Settle()))
        latency_ms = results.percentiles(held.stats, self._plan.think)
        errors = self._total.stats.errors.total() - errors_before
        checks = results.check_thresholds(self._thresholds, latency_ms, errors, held.moves_per_second)
        return Step(rooms, held.moves_per_second, latency_ms.get("move", {}).get("p99"), checks, held.tester)

    def _results(self, held: Interval, steps: list[Step] | None = None) -> Results:
        stats, interrupted = self._total.stats, self._interrupt.is_set()
        latency_ms = results.percentiles(stats, self._plan.think)
        checks = results.check_thresholds(
            self._thresholds, latency_ms, stats.errors.total(), held.moves_per_second
        )
        tester, capacity = held.tester, None
        if steps is not None:
            good = [step for step in steps if step.held]
            tester = steps[-1].tester if steps else tester
            checks = (good or steps)[-1].thresholds if steps else checks
            capacity = Capacity(good[-1].rooms if good else 0, good == steps or tester.bottleneck, steps)
        return Results(
            passed=not interrupted and all(check.met for check in checks),
            interrupted=interrupted,
            started_at=self._started_at.isoformat(timespec="seconds"),
            plan=self._plan,
            moves=Moves(stats.moves["sent"], stats.moves["confirmed"], held.moves_per_second),
            commands=results.commands(stats),
            games_finished={game: stats.finished[game] for game in self._plan.games},
            latency_ms=latency_ms,
            errors={kind: Errors(count, stats.examples[kind]) for kind, count in stats.errors.most_common()},
            thresholds=checks,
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
