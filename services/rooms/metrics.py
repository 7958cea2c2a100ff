"""The rooms service's metrics. Work is counted once it is committed, so sums over replicas are right."""

from prometheus_client import Counter, Gauge, Histogram

from shared.metrics import SECONDS

COMMANDS = Counter(
    "salas_commands_total", "Players' events that took effect or were refused.", ["game", "event"]
)
QUEUE_WAIT = Histogram("salas_queue_wait_seconds", "From a batch's sending to a worker.", buckets=SECONDS)
BATCH_SIZE = Histogram(
    "salas_batch_size",
    "Commands that a worker took at once.",
    buckets=(1, 2, 5, 10, 25, 50, 100, 250, 500, 1000),
)
CONFLICTS = Counter("salas_commit_conflicts_total", "Commits that lost a race and were run again.")
SKIPPED = Counter("salas_skipped_commands_total", "Commands left unanswered.", ["reason"])
LATENESS = Histogram("salas_timer_lateness_seconds", "From a deadline to its rule.", buckets=SECONDS)
HELD = Gauge("salas_deadlines_held", "1 while deadlines wait for the grace after an outage to end.")
OUTAGES = Counter("salas_outages_total", "Times that this worker saw all deadlines put off.")
SILENT_GATEWAYS = Counter("salas_silent_gateways_total", "Times that this worker saw a gateway fall silent.")

for _reason in ("stale", "conflict", "unknown", "error"):
    SKIPPED.labels(_reason)
