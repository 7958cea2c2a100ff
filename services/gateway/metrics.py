"""The gateway's metrics."""

import prometheus_client
from prometheus_client import Counter, Gauge

from salas.engine.definition import GameDefinition
from shared.metrics import RULE_ERRORS, SECONDS, Histogram

CONNECTIONS = Gauge("salas_connections", "Clients connected to this gateway.")
PLAYERS = Gauge("salas_players", "Clients of this gateway that are in a room.", ["game"])
LATENCY = Histogram(
    "salas_command_latency_seconds",
    "From forwarding a player's events to delivering the result.",
    label="game",
)
RESENDS = Counter("salas_resends_total", "Commands and questions sent again for want of an answer.")
BATCHES = Counter("salas_batches_total", "Messages of commands or questions that were sent to RabbitMQ.")
STREAMS = Gauge("salas_streams", "Rooms workers with which this gateway has a direct stream in use.")
STREAM_FAILURES = Counter(
    "salas_stream_failures_total", "Direct streams that could not be opened, or that broke.", ["how"]
)
GAP_REPAIRS = Counter("salas_gap_repairs_total", "Times that a connection's missed events were fetched.")
ROOM_LOSSES = Counter(
    "salas_room_losses_total", "Clients told that Redis has lost their room, or its last commits.", ["lost"]
)
RESETS = Counter("salas_resets_total", "Clients that lagged behind a full log, and started from a view.")
RECOVERIES = Counter("salas_recoveries_total", "Attempts to resume a connection.", ["outcome"])
MATCHMAKING = Counter(
    "salas_matchmaking_total", "Searches for a room or a rival.", ["game", "kind", "outcome"]
)
MATCHMAKING_WAIT = prometheus_client.Histogram(
    "salas_matchmaking_wait_seconds",
    "From the start of a search to a seat.",
    ["game", "kind"],
    buckets=(*SECONDS, 30, 60, 120),
)

for _outcome in ("recovered", "failed", "postponed"):
    RECOVERIES.labels(_outcome)
for _how in ("connect", "closed", "timeout"):
    STREAM_FAILURES.labels(_how)
for _lost in ("room", "commits"):
    ROOM_LOSSES.labels(_lost)


def start_at_zero(game: GameDefinition) -> None:
    """Prometheus cannot see the increase by which a series first appears."""
    PLAYERS.labels(game.name)
    LATENCY.start_at_zero(game.name)
    RULE_ERRORS.labels(game.name)
    if game.seats_anyone:
        MATCHMAKING_WAIT.labels(game.name, "lobby")
        for outcome in ("seated", "none"):
            MATCHMAKING.labels(game.name, "lobby", outcome)
    if "quick_match" in game.features:
        MATCHMAKING_WAIT.labels(game.name, "quick")
        for outcome in ("seated", "none", "cancelled", "replaced", "no_show"):
            MATCHMAKING.labels(game.name, "quick", outcome)
