"""From the processes' statuses to what is wrong, and what to do about it. No I/O.

A cause hides its symptoms: while play is stopped, nothing is said of slow moves or growing backlogs. Nor are
workers blamed for the moves that an outage, or the death of one of them, has just kept waiting.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from services.gateway.console.figures import Figures
from services.gateway.console.roster import Member
from shared.api import Body
from shared.status import SetAside

Level = Literal["down", "warning", "note"]
LEVELS: tuple[Level, ...] = ("down", "warning", "note")

# Each of these five is a bound of the histograms' buckets.
SLOW_REDIS_SECONDS = 0.05
BUSY_LOOP_SECONDS = 0.025
SLOW_MOVE_SECONDS = 0.25
LONG_WAIT_SECONDS = 0.1
LATE_TIMER_SECONDS = 1
FEWEST_SLOW = 5
"""In a quiet deployment, one slow move would be over 1%."""
MAX_SKEW_SECONDS = 10
"""A status that was delayed looks like a clock that is behind."""
LATE_STATUS_SECONDS = 2
AFTERMATH_SECONDS = 75
"""Figures cover a minute, and the commands that a dead worker held take some seconds to be answered."""
STALLED_SECONDS = 5
LARGE_BACKLOG = 1000
MANY_REFUSALS = 60

PROCESSES = {"gateway": "gateway", "rooms": "rooms worker", "matchmaker": "matchmaker", "timer": "timer"}
_WITHOUT_SERVICE = {
    "gateway": "Nobody can connect.",
    "rooms": "No move is made. Rooms wait in Redis.",
    "matchmaker": "There is no matchmaking, history or HTTP API, and no webhook is sent or deposit made.",
    "timer": "No turn ends by its clock.",
}
_WITHOUT_SERVER = {
    "Redis": "Play is paused and turn clocks are held. Processes reconnect by themselves.",
    "RabbitMQ": "This gateway's players cannot play, and it hears no other process, so the figures below are "
    "its own. Another gateway's console shows whether that one is affected too.",
    "Database": "Play goes on. Finished matches, deposits and withdrawals wait in Redis until it is back.",
    "JWKS": "Tokens are checked against the keys that a gateway already has, if any.",
}
_CHECKS = {"alarm": "`rabbitmq-diagnostics alarms` says whether it lacks memory or disk."}


class Finding(Body):
    level: Level
    title: str
    advice: str


def find(
    members: Sequence[Member], figures: Figures, rooms: Sequence[SetAside], *, is_complete: bool
) -> list[Finding]:
    """The worst first. `is_complete` says whether every live process has been heard."""
    found = [
        *_servers(figures),
        *_edge(figures),
        *_silent(members),
        *(_absent(figures) if is_complete else ()),
    ]
    if all(finding.level != "down" for finding in found):
        found += [
            *_backlogs(figures),
            *_tasks(figures),
            *_clocks(members),
            *(list(_interruptions(figures)) or (() if _lost_a_worker(members) else _speed(figures))),
            *_refusals(figures),
            *_workers(figures),
        ]
    found += [*_rooms(rooms), *_rules(figures), *_redis(figures), *_versions(figures)]
    found += () if _lost_a_worker(members) else _overloads(figures)
    return sorted(found, key=lambda finding: LEVELS.index(finding.level))


def count(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def _lost_a_worker(members: Sequence[Member]) -> bool:
    """Lately enough for the wait that it caused to be in the figures."""
    return any(
        status.service == "rooms"
        and LATE_STATUS_SECONDS < silence < AFTERMATH_SECONDS
        and not status.stopping
        for status, _, silence in members
    )


def _servers(figures: Figures) -> Iterator[Finding]:
    users = Counter(server for status in figures.statuses for server in status.servers)
    failing = [(server, cause) for s in figures.statuses for server, cause in s.servers.items() if cause]
    affected = Counter(server for server, _ in failing)
    for server, cause in dict.fromkeys(failing):
        level: Level = "warning"
        title = cause.text
        if cause.label == "full":
            advice = "Matches go on, and new rooms are refused. Raise its maxmemory."
        elif affected[server] < users[server]:
            cut_off = [s for s in figures.statuses if s.servers.get(server) == cause]
            names = ", ".join(f"{s.service} {s.pid} on {s.host}" for s in cut_off)
            title += f", for {len(cut_off)} of {users[server]} processes"
            advice = f"The server answers the others, so check the network and settings of: {names}."
        else:
            level = "down" if server in ("Redis", "RabbitMQ") else "warning"
            check = _CHECKS.get(cause.label, "Check the server, and the network on the way to it.")
            advice = f"{_WITHOUT_SERVER.get(server, '')} {check}".strip()
        yield Finding(level, title[0].upper() + title[1:], advice)


def _edge(figures: Figures) -> Iterator[Finding]:
    """Each edge checks each gateway every second."""
    silences = (status.gauges.get("salas_edge_silence_seconds", {}).get("") for status in figures.statuses)
    if (silence := min(filter(None, silences), default=0)) > STALLED_SECONDS:
        advice = f"None has checked a gateway for {silence:.0f} s, so nobody can connect. Look at its log."
        yield Finding("down", "The edge is down", advice)


def _silent(members: Sequence[Member]) -> Iterator[Finding]:
    for status, state, silence in members:
        if state == "silent":
            yield Finding(
                "warning",
                f"A {PROCESSES.get(status.service, 'process')} has stopped answering",
                f"Process {status.pid} on {status.host} was last heard {silence:.0f} s ago. It is dead, "
                "frozen, or cut off from RabbitMQ. Look at its log, and start it again.",
            )
    replaced = [member for member in members if member.state == "replaced"]
    recent = {member.status.service for member in replaced if member.silence < AFTERMATH_SECONDS}
    for service, deaths in Counter(member.status.service for member in replaced).items():
        yield Finding(
            "note" if deaths == 1 and service not in recent else "warning",
            f"{count(deaths, PROCESSES.get(service, 'process'))} died in the last 10 minutes",
            "A new one has started since. Look at the end of the old one's log, and at its limit on memory.",
        )


def _absent(figures: Figures) -> Iterator[Finding]:
    running = {status.service for status in figures.statuses}
    for service, process in PROCESSES.items():
        if running.isdisjoint((service, "up")):
            advice = "Start one. If one is running, it lacks SALAS_CONSOLE_TOKEN or cannot reach RabbitMQ."
            yield Finding("down", f"No {process} is running", f"{_WITHOUT_SERVICE[service]} {advice}")


def _backlogs(figures: Figures) -> Iterator[Finding]:
    def backed_up(backlog: str) -> float:
        length = figures.maximum(backlog) or 0
        return length if length > LARGE_BACKLOG or figures.stalled_seconds(backlog) > STALLED_SECONDS else 0

    if matches := backed_up("salas_history_backlog"):
        causes = (cause.text for status in figures.statuses if (cause := status.servers.get("Database")))
        why = next(causes, "see the matchmakers' logs and CPU")
        title = f"History is backed up: {count(matches, 'match', 'matches')}"
        yield Finding("warning", title, f"They are safe in Redis, but not recorded: {why}.")
    attempts = figures.increases("salas_webhook_attempts_total")
    mostly_fail = sum(attempts.values()) > 2 * attempts.get("delivered", 0)
    if waiting := backed_up("salas_webhook_backlog") or (
        mostly_fail and figures.maximum("salas_webhook_backlog")
    ):
        failure = next((status.webhook_failure for status in figures.statuses if status.webhook_failure), "")
        why = f"The last failed attempt: {failure}. " if failure else ""
        advice = f"{why}Check the receiver at SALAS_WEBHOOK_URL. Nothing is lost for 7 days."
        yield Finding("warning", f"Webhooks are backed up: {waiting:,.0f} waiting", advice)


def _tasks(figures: Figures) -> Iterator[Finding]:
    attempts = figures.increases("salas_task_attempts_total")
    for game, waiting in figures.maxima("salas_task_backlog").items():
        done = attempts.get(f"{game},done", 0)
        failed = sum(times for labels, times in attempts.items() if labels.startswith(f"{game},")) - done
        if waiting > max(FEWEST_SLOW, done + failed):
            advice = "Run more `salas tasks` processes, or raise SALAS_TASK_SLOTS."
            yield Finding("warning", f"Tasks of {game} are backed up: {waiting:,.0f} waiting", advice)
        if failed > max(FEWEST_SLOW, done):
            advice = "Most attempts in the last minute have. The logs have the stack, under “a task failed”."
            yield Finding("warning", f"Tasks of {game} are failing", advice)


def _interruptions(figures: Figures) -> Iterator[Finding]:
    began = {tuple(labels.split(",")) for labels in figures.increases("salas_dependency_failures_total")}
    for server in ("Redis", "RabbitMQ"):
        if causes := sorted(
            cause for name, cause in began if name == server.lower() and cause != "nearly_full"
        ):
            advice = f"The cause was: {', '.join(causes)}. The latencies below include the wait for it."
            yield Finding("note", f"{server} failed in the last minute", advice)


def _clocks(members: Sequence[Member]) -> Iterator[Finding]:
    """No clock is known to be right, so each is compared with the median."""
    clocks = [(s, s.clock + silence) for s, state, silence in members if state == "up" and s.clock]
    usual = statistics.median_high(clock for _, clock in clocks) if clocks else 0
    skews = {status.host: clock - usual for status, clock in clocks if abs(clock - usual) > MAX_SKEW_SECONDS}
    for host, skew in skews.items():
        title = f"The clock on {host} is {abs(skew):,.0f} s {'ahead of' if skew > 0 else 'behind'} the others"
        advice = "Check NTP on every machine. Workers drop commands that seem over a minute old."
        yield Finding("warning", title, advice)


def _workers(figures: Figures) -> Iterator[Finding]:
    if figures.increases("salas_skipped_commands_total").get("unknown"):
        advice = "That is normal during an upgrade. Otherwise give every service the same SALAS_GAME."
        yield Finding("warning", "A rooms worker lacks a game or a release that others have", advice)
    if figures.increases("salas_stream_failures_total").get("connect"):
        advice = "Play goes on through RabbitMQ, at a higher cost. Check SALAS_STREAM_PORT and any firewall."
        yield Finding("note", "A gateway cannot open a direct stream to a rooms worker", advice)


def _speed(figures: Figures) -> Iterator[Finding]:
    def exceeds(histogram: str, share: float, seconds: float) -> bool:
        buckets = figures.buckets(histogram)
        total = buckets.get(math.inf, 0)
        slow = total - buckets.get(seconds, 0)
        return slow >= FEWEST_SLOW and slow > share * total

    # A busy process is slow to read Redis's replies too.
    is_busy = exceeds("salas_event_loop_lag_seconds", 0.05, BUSY_LOOP_SECONDS)
    if exceeds("salas_redis_round_trip_seconds", 0.1, SLOW_REDIS_SECONDS) and not is_busy:
        advice = (
            "Over a tenth of round trips took 50 ms, and every move waits for one. More workers would not "
            "help. Look at its SLOWLOG, its disk and its replicas, and at the network on the way to it."
        )
        yield Finding("warning", "Redis is slow", advice)
        return
    if exceeds("salas_command_latency_seconds", 0.01, SLOW_MOVE_SECONDS):
        advice = "In the last minute, over 1% took more than 250 ms. Add replicas of a service with high CPU."
        yield Finding("warning", "Moves are slow", advice)
    if exceeds("salas_queue_wait_seconds", 0.1, LONG_WAIT_SECONDS):
        advice = "Over a tenth waited 100 ms. Add rooms workers. If moves are quick, machines' clocks differ."
        yield Finding("warning", "Commands wait for a rooms worker", advice)
    if exceeds("salas_timer_lateness_seconds", 0.01, LATE_TIMER_SECONDS):
        advice = "In the last minute, over 1% fired a second late. Look at the timers' and the workers' CPU."
        yield Finding("warning", "Timers are late", advice)
    if figures.maximum("salas_deadlines_held"):
        advice = "Play was just interrupted, or nobody is back since. That time is added to every deadline."
        yield Finding("note", "Turn clocks are held", advice)


def _refusals(figures: Figures) -> Iterator[Finding]:
    for limit, times in figures.increases("salas_refusals_total").items():
        title = f"{count(times, 'refusal')} for {limit} in the last minute"
        if limit in ("connections", "open_files", "overloaded"):
            yield Finding("warning", title, "Players are turned away. See SalasOutOfCapacity in the runbook.")
        elif times > MANY_REFUSALS and limit not in ("maintenance", "room_idle"):
            yield Finding("warning", title, "See SalasRefusals in the runbook.")


def _rooms(rooms: Sequence[SetAside]) -> Iterator[Finding]:
    texts = {
        "slow": ("set aside in the slow queue", "A rule failed, or took too long. Other rooms are spared."),
        "state_mismatch": ("set aside with a state that does not fit the rules", "Deploy a migration."),
        "quarantined": (
            "set aside and closed",
            "Rules failed three times. The workers' logs have the stack.",
        ),
    }
    for reason, (what, advice) in texts.items():
        if found := [entry for entry in rooms if entry.reason == reason]:
            named = ", ".join(f"{e.room} ({e.detail})" if e.detail else e.room for e in found[:3])
            title = f"{count(len(found), 'room')} {what}"
            yield Finding("warning", title, f"{named}{' and more' if found[3:] else ''}. {advice}")


def _rules(figures: Figures) -> Iterator[Finding]:
    for game, errors in figures.increases("salas_rule_errors_total").items():
        title = f"{count(errors, 'rule error')} in {game} in the last minute"
        advice = (
            "Each command was undone and refused. Failures lists them, and the logs have each id's stack."
        )
        yield Finding("warning", title, advice)


def _overloads(figures: Figures) -> Iterator[Finding]:
    for game in figures.increases("salas_overloads_total"):
        yield Finding("warning", f"{game} is overloaded", "Its rules need more time. Add rooms workers.")


def _redis(figures: Figures) -> Iterator[Finding]:
    is_full = any((cause := s.servers.get("Redis")) and cause.label == "full" for s in figures.statuses)
    if figures.maxima("salas_dependency_problem").get("redis,nearly_full") and not is_full:
        yield Finding("warning", "Redis is nearly full", "New rooms are refused. Raise its maxmemory.")
    if figures.increases("salas_room_losses_total") or figures.increases("salas_void_escrows_total"):
        advice = "Rooms are gone or rolled back. It restarted without its data, or a stale replica took over."
        yield Finding("warning", "Redis has lost writes", advice)
    for setting, is_durable in figures.maxima("salas_redis_durable").items():
        if not is_durable:
            yield Finding("note", "Redis could lose live rooms", f"Its {setting} is not as Salas needs it.")


def _versions(figures: Figures) -> Iterator[Finding]:
    if len(versions := sorted({status.version for status in figures.statuses})) > 1:
        yield Finding("note", f"Versions differ: {', '.join(versions)}", "That is normal during an upgrade.")
