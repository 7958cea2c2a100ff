"""The promises, each as a function that yields the ways in which a finished run broke it."""

from collections import Counter, defaultdict

from salas.game import definition_of
from shared.timing import HEARTBEAT_MS
from tests.simulation import probe
from tests.simulation.loop import EPOCH


def what_was_seen_is_committed(world):
    committed = {(payload["life"], payload["serial"]): (name, payload) for name, payload in world.events()}
    for player in world.players:
        for name, payload in (event for events in player.seen.values() for event in events):
            if committed.get((payload["life"], payload["serial"])) != (name, payload):
                yield f"{player.name} saw {name} {payload}, which Redis does not hold"


def commands_take_effect_once_and_in_order(world):
    applied, no_shows = defaultdict(list), _no_shows(world)
    for name, payload in world.events():
        if name == "said":
            applied[payload["run"].rpartition(".")[0]].append((payload["run"], payload["number"]))
    for player in world.players:
        for number, runs in enumerate(player.connections, start=1):
            done, stayed = applied[f"{player.name}.{number}"], runs is player.connections[-1]
            # A connection that has dropped may not have heard that its entry was refused.
            maybe_refused = {run.name for run in runs if run.joins and not stayed} - {run for run, _ in done}
            excused = {run.name for run in runs if run.excused or run.codes & no_shows} | maybe_refused
            sent = [(run.name, n + 1) for run in runs for n in range(run.sent)]
            due = [line for line in sent if line[0] not in excused or line in done]
            if done != (due if stayed else due[: len(done)]):
                yield f"{player.name}'s connection {number}: {_difference(done, due)}"


def sends_take_effect_once_and_are_answered(world):
    effects = defaultdict(list)
    for name, payload in world.events():
        if name == "counted":
            effects[payload["send"]].append(payload["serial"])
    for player in world.players:
        if player.sends.under_way:
            yield f"{player.sends.under_way} was never answered"
        for send in player.sends.all:
            done = effects[send.name]
            if len(done) > 1 or (send.answer is not None and done != [send.answer]):
                yield f"{send} took effect as {done}"


def events_arrive_whole_and_in_order(world):
    due = defaultdict(list)
    for _, payload in world.events():
        for stay in payload["audience"].values():
            due[stay].append(payload["serial"])
    for player in world.players:
        for stay, events in player.seen.items():
            got = [payload["serial"] for _, payload in events]
            if got != (due[stay] if stay == player.stay else due[stay][: len(got)]):
                yield f"{player.name} in {stay}: {_difference(got, due[stay])}"


def deadlines_come_once_and_never_early(world):
    for life, events in world.rooms().items():
        running = {}
        for name, payload in events:
            if name == "set":
                running[payload["key"]] = payload["due"]
            elif name == "cancelled":
                running.pop(payload["key"], None)
            elif name == "rang" and payload["at"] < running.pop(payload["key"], float("inf")) - 0.001:
                yield f"in {life} a deadline came early, twice, or though cancelled: {payload}"
        if running and life in _open_rooms(world):
            yield f"in {life} these deadlines never came: {running}"


def secrets_and_seats_are_kept(world):
    no_shows = _no_shows(world)
    for player in world.players:
        for complaint in player.complaints:
            yield f"{player.name} {complaint}"
        for stay in player.lost_stays:
            if stay.partition("/")[0] not in no_shows:
                yield f"{player.name} lost {stay} in a short absence"


def an_outage_costs_no_turn(world):
    """A deadline that was running when it began is put off by its whole length."""
    for events in world.rooms().values():
        running = {}
        for name, payload in events:
            if name == "set":
                running[payload["key"]] = payload
            for start, end in world.outages if name == "rang" else ():
                alarm, least = running[payload["key"]], end - start - HEARTBEAT_MS / 1000
                if alarm["at"] < EPOCH + start < alarm["due"] > payload["at"] - least:
                    yield f"{alarm} came at {payload['at']}, after an outage of {end - start:.1f} s"


def all_comes_to_rest(world):
    held = {
        stay
        for state in _open_rooms(world).values()
        for player, stay in state.stays.items()
        if not player.startswith("bot-")
    }
    believed = {player.stay for player in world.players if player.stay}
    if held != believed:
        yield f"seats that nobody has: {held - believed}; seats that rooms deny: {believed - held}"
    yield from (f"{player.name} never got back in" for player in world.players if not player.connected)
    if extra := sum(len(world.registries[gateway].connections) for gateway in world.alive("gateway")) - len(
        world.players
    ):
        yield f"the gateways hold {extra} connections too many"
    yield from (f"a {process.kind} ended" for process in world.processes if process.task.done())
    yield from (f"logged {entry}" for entry in world.logs if entry.get("log_level", "error") == "error")


def bots_make_each_move_once(world):
    for life, events in world.rooms().items():
        counts = Counter(name for name, _ in events)
        owed = counts["poked"] - counts["bot moved"]
        if owed < 0 or (owed and life in _open_rooms(world)):
            yield f"the bot of {life} made {counts['bot moved']} moves of {counts['poked']}"


def a_ticket_gives_one_seat(world):
    """Only quick match, and the asking for a bot, open a room that has no entry event."""
    for life, events in world.rooms().items():
        seated = [payload for name, payload in events if name == "seated"]
        if seated and seated[0]["how"] == "sent":
            users = [payload["user"] for payload in seated]
            if len(users) > 2 or len(set(users)) < len(users):
                yield f"the match in {life} seated {users}"


def each_match_is_recorded_once(world):
    finished = [payload for name, payload in world.events() if name == "finished"]
    due = Counter(f'"{payload["life"]}/{payload["serial"]}"'.encode() for payload in finished)
    recorded = Counter(world.replays[match.id] for match in world.matches)
    if recorded != due:
        yield f"history lacks {due - recorded}, and has too many of {recorded - due}"
    # A player who starts afresh can be paired with their own old connection. That match is not counted.
    pairs = [payload["users"] for payload in finished if len(set(payload["users"])) == 2]
    played = Counter(user for pair in pairs for user in pair if user)
    stats_by_user = {profile.user: profile.stats["probe"] for profile in world.profiles}
    if (counted := {user: stats.played for user, stats in stats_by_user.items() if stats.played}) != played:
        yield f"the players' statistics count {counted} matches, not {played}"
    rated = {player.user for match in world.matches if match.rated for player in match.participants}
    if rated != {user for user, stats in stats_by_user.items() if stats.rated}:
        yield "the players with a rating are not those of the rated matches"
    if any(match.rated and player.bot for match in world.matches for player in match.participants):
        yield "a match with a bot was rated"


def _no_shows(world):
    """The codes of the quick matches that the server called off."""
    return {
        key.rpartition(":")[2]
        for (key, _), commit in world.log.items()
        if any(event.dismissal == "no_show" for event in commit.events)
    }


def _open_rooms(world):
    states = [record.state.game_state for record in world.records.values() if record.state.exists]
    return {state.life: state for state in map(definition_of(probe.game).decode_state, states)}


def _difference(got, due):
    at = next((n for n, pair in enumerate(zip(got, due, strict=False)) if pair[0] != pair[1]), None)
    at = min(len(got), len(due)) if at is None else at
    return f"after {got[max(0, at - 2) : at]} came {got[at : at + 3]}, where {due[at : at + 3]} was due"


PROMISES = (
    what_was_seen_is_committed,
    commands_take_effect_once_and_in_order,
    sends_take_effect_once_and_are_answered,
    events_arrive_whole_and_in_order,
    deadlines_come_once_and_never_early,
    secrets_and_seats_are_kept,
    an_outage_costs_no_turn,
    all_comes_to_rest,
    bots_make_each_move_once,
    a_ticket_gives_one_seat,
    each_match_is_recorded_once,
)


def broken(world):
    return {promise.__name__: found[:3] for promise in PROMISES if (found := list(promise(world)))}
