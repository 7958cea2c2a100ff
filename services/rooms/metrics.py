"""The rooms service's metrics. Work is counted once it is committed, so sums over replicas are right."""

from functools import cache

from prometheus_client import Counter, Gauge

from shared.metrics import RULE_ERRORS, Histogram

COMMANDS = Counter(
    "salas_commands_total", "Players' events that took effect or were refused.", ["game", "event"]
)
QUEUE_WAIT = Histogram("salas_queue_wait_seconds", "From a batch's sending to a worker.")
BATCH_SIZE = Histogram(
    "salas_batch_size",
    "Commands that a worker took at once.",
    buckets=(1, 2, 5, 10, 25, 50, 100, 250, 500, 1000),
)
CONFLICTS = Counter("salas_commit_conflicts_total", "Commits that lost a race and were run again.")
ROOM_READS = Counter(
    "salas_room_reads_total", "Rooms that were run, by where their record came from.", ["source"]
)
CACHE_READS, REDIS_READS = ROOM_READS.labels("cache"), ROOM_READS.labels("redis")
STALE_READS = Counter(
    "salas_stale_reads_total", "Cached records that turned out to be stale, and were loaded."
)
RULE_SECONDS = Counter("salas_rule_seconds_total", "Time that rooms' transactions have taken.", ["game"])
GATEWAY_MESSAGES = Counter("salas_gateway_messages_total", "Messages sent to gateways.", ["path"])
STREAM_MESSAGES, BUS_MESSAGES = GATEWAY_MESSAGES.labels("stream"), GATEWAY_MESSAGES.labels("rabbitmq")
SILENT_STREAMS = Counter("salas_silent_streams_total", "Direct streams that were given up for their silence.")
SKIPPED = Counter("salas_skipped_commands_total", "Commands left unanswered.", ["reason"])
LATENESS = Histogram("salas_timer_lateness_seconds", "From a deadline to its rule.")
HELD = Gauge("salas_deadlines_held", "1 during an outage, which puts off all deadlines, and for 10 s after.")
STALLS = Counter("salas_room_stalls_total", "Times that a room was given back time that Salas had lost.")
OUTAGES = Counter("salas_outages_total", "Times that this worker saw all deadlines put off.")
SILENT_GATEWAYS = Counter("salas_silent_gateways_total", "Times that this worker saw a gateway fall silent.")
RULE_FAILURES = Counter(
    "salas_rule_failures_total",
    "Rules that ran past their budget, or ended their process.",
    ["game", "cause"],
)
QUARANTINED = Counter(
    "salas_quarantined_rooms_total", "Rooms closed because their rules kept failing.", ["game"]
)
STATE_MISMATCHES = Counter(
    "salas_state_mismatches_total",
    "Times that a room was left alone because its state does not fit.",
    ["game"],
)
SLOW_ROOMS = Counter(
    "salas_slow_rooms_total", "Times that a room was moved to its game's slow queue.", ["game"]
)
ORPHANED = Counter(
    "salas_orphaned_total", "Rooms and timers given up because no worker knows them.", ["what"]
)
OVERLOADS = Counter(
    "salas_overloads_total", "Times that a game's rules came to need more time than there is.", ["game"]
)

for _what in ("game", "timer"):
    ORPHANED.labels(_what)
for _reason in ("stale", "conflict", "unknown", "error", "overload"):
    SKIPPED.labels(_reason)


@cache
def commands_of(game: str, event: str) -> Counter:
    return COMMANDS.labels(game, event)


@cache
def rule_seconds_of(game: str) -> Counter:
    return RULE_SECONDS.labels(game)


def start_at_zero(game: str) -> None:
    """Prometheus cannot see the increase by which a series first appears."""
    for counter in (RULE_ERRORS, QUARANTINED, STATE_MISMATCHES, SLOW_ROOMS, OVERLOADS, RULE_SECONDS):
        counter.labels(game)
    for cause in ("timeout", "crash"):
        RULE_FAILURES.labels(game, cause)
