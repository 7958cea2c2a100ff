"""The answer to "is it healthy, and if not, why?", for the first page and for `salas admin status`."""

import math
from collections.abc import Iterator

from services.gateway.console import findings
from services.gateway.console.figures import Figures
from services.gateway.console.findings import Finding
from services.gateway.console.roster import Member, Roster, State
from shared.api import Body
from shared.metrics import SECONDS
from shared.status import CPU, SetAside

_ORDER = ("up", *findings.PROCESSES, "tasks")


class Process(Body):
    service: str
    host: str
    pid: int
    version: str
    state: State
    heartbeat_seconds: float
    uptime_seconds: float
    cpu: float
    """Its share of one core in the last minute."""
    failing: list[str]
    """The servers that it cannot use."""


class Server(Body):
    name: str
    problems: list[str]
    is_known: bool
    """False if only processes that are no longer heard have used it."""


class Percentiles(Body):
    p50: str | None
    p99: str | None


class Overview(Body):
    """A figure is None if no process that has it is heard."""

    findings: list[Finding]
    is_complete: bool
    processes: list[Process]
    servers: list[Server]
    set_aside: list[SetAside]
    maintenance: bool | None
    connections: float
    moves_per_second: float
    move_latency: Percentiles
    queue_wait: Percentiles
    refusals: dict[str, float]
    rooms: dict[str, dict[str, float]]
    history_backlog: float | None
    webhook_backlog: float | None
    task_backlog: float | None
    redis_bytes: float | None
    redis_limit_bytes: float | None


def overview(roster: Roster, maintenance: bool | None = None) -> Overview:
    """`maintenance` is for a caller who has just switched it, which the timers take some seconds to see."""
    members, set_aside = roster.members(), roster.set_aside()
    figures = Figures([member.status for member in members if member.state in ("up", "stopping")])
    found = findings.find(members, figures, set_aside, is_complete=roster.is_complete)
    if maintenance is None and (gauge := figures.maximum("salas_maintenance")) is not None:
        maintenance = bool(gauge)
    if maintenance:
        found.append(
            Finding("note", "Maintenance is on", "No room opens, and no rematch. Running games go on.")
        )
    rooms: dict[str, dict[str, float]] = {}
    for labels, count in figures.maxima("salas_rooms").items():
        game, _, phase = labels.partition(",")
        rooms.setdefault(game, {})[phase] = count
    return Overview(
        found,
        roster.is_complete,
        sorted(map(_process, members), key=lambda p: (_ORDER.index(p.service), p.host, p.pid)),
        list(_servers(members, figures)),
        set_aside,
        maintenance,
        figures.total("salas_connections"),
        figures.rate("salas_commands_total"),
        _percentiles(figures, "salas_command_latency_seconds"),
        _percentiles(figures, "salas_queue_wait_seconds"),
        figures.increases("salas_refusals_total"),
        rooms,
        figures.maximum("salas_history_backlog"),
        figures.maximum("salas_webhook_backlog"),
        sum(waiting.values()) if (waiting := figures.maxima("salas_task_backlog")) else None,
        figures.maximum("salas_redis_memory_bytes"),
        figures.maximum("salas_redis_memory_limit_bytes"),
    )


def _process(member: Member) -> Process:
    status, state, silence = member
    failing = [server for server, cause in status.servers.items() if cause]
    cpu = Figures([status]).rate(CPU)
    return Process(
        status.service, status.host, status.pid, status.version, state, silence, status.uptime, cpu, failing
    )


def _servers(members: list[Member], figures: Figures) -> Iterator[Server]:
    for name in sorted({name for member in members for name in member.status.servers}):
        problems = {cause.text for status in figures.statuses if (cause := status.servers.get(name))}
        yield Server(name, sorted(problems), any(name in status.servers for status in figures.statuses))


def _percentiles(figures: Figures, histogram: str) -> Percentiles:
    def describe(share: float) -> str | None:
        if (bound := figures.percentile(histogram, share)) is None:
            return None
        if math.isinf(bound):
            return f"> {SECONDS[-1]} s"
        return f"≤ {bound * 1000:g} ms" if bound < 1 else f"≤ {bound:g} s"

    return Percentiles(describe(0.5), describe(0.99))
