"""A room as an operator sees it. No rule runs for this, so it works for a room whose rules are broken.

These are secrets: the game's state, timers' and tasks' keys, who holds its funds, whatever an event told only
some of the players, and which seats those were.
"""

from collections import Counter
from collections.abc import Sequence

import msgspec

from salas.engine.state import Funds, Seat, ServerEvent
from services.admin import moves
from services.admin.moves import MoveReport, cut
from services.admin.rooms import Found
from shared.api import Body
from shared.store import Store
from shared.store.records import Record, SeatBinding
from shared.store.rooms import Rooms

MAX_COMMITS = 50
MAX_EVENTS = 200
MAX_STATE = 200_000

_decode_arguments = msgspec.json.Decoder(list[msgspec.Raw]).decode


class SeatReport(Body):
    seat: int
    name: str
    user: str
    subject: str
    bot: str
    presence: str
    gateway: str
    seconds_left: float | None
    """Until the seat ends, if its player is away."""


class TimerReport(Body):
    name: str
    seconds_left: float
    key: str | None = None


class EventReport(Body):
    commit: int
    name: str
    to: str
    payload: str | None = None


class RoomReport(Body):
    room: str
    phase: str
    seats: list[SeatReport]
    spectators: int
    timers: list[TimerReport]
    moves: list[MoveReport]
    events: list[EventReport]
    cursor: int
    """The last commit that those cover."""
    state_bytes: int
    log_bytes: int
    tasks: list[str]
    funds: dict[str, int]
    """By asset. Who holds them is a secret, so that is shown only with the secrets."""
    unsettled: int
    """Deposits and withdrawals that wait for the ledger."""
    state: str | None = None


async def describe(store: Store, found: Found, after: int = 0, *, secrets: bool = False) -> RoomReport:
    """With the latest events that follow the commit `after`."""
    room, record, now = found
    state, head = record.state, record.log.head.number
    first = max(after if after <= head else 0, record.log.trimmed, head - MAX_COMMITS) + 1
    (commits,) = await Rooms(store).log([(room, first, head)])
    players = [seat for seat in state.seats if not seat.spectator]
    bindings = {binding.seat: binding for binding in record.bindings}
    latest = [(commit.number, event) for commit in commits for event in commit.events]
    latest = [(number, event) for number, event in latest if event.text or event.dismissal][-MAX_EVENTS:]
    names = {seat.number: seat.player.name or seat.player.subject for seat in state.seats}
    return RoomReport(
        str(room),
        state.phase,
        [_seat(seat, bindings.get(seat.number), now) for seat in players],
        len(state.seats) - len(players),
        [
            _timer(timer, due - now, secrets)
            for timer, due in sorted(state.timers.items(), key=lambda t: t[1])
        ],
        [moves.describe(commit, names) for commit in commits],
        [_event(number, event, players, secrets) for number, event in latest],
        commits[-1].number if commits else head,
        state.size,
        record.log.size,
        [entry if secrets else entry.partition("/")[0] for entry in state.tasks],
        _funds(state.funds, secrets) if state.funds else {},
        len(state.funds.movements) if state.funds else 0,
        _state(record) if secrets else None,
    )


def _seat(seat: Seat, binding: SeatBinding | None, now: int) -> SeatReport:
    player, expires = seat.player, binding.expires if binding else 0
    if seat.vacated or binding is None:
        presence = "bot" if player.bot else "left"
    elif binding.connection:
        presence = "unreachable" if expires else "connected"
    else:
        presence = "away"
    gateway = binding.gateway if binding and binding.connection else ""
    left = (expires - now) / 1000 if expires else None
    return SeatReport(
        seat.number, player.name, player.user, player.subject, player.bot, presence, gateway, left
    )


def _funds(held: Funds, secrets: bool) -> dict[str, int]:
    found: Counter[str] = Counter()
    for holder, assets in held.held.items():
        for asset, shares in assets.items():
            found[f"{asset} of {holder}" if secrets else asset] += sum(shares.values())
    return found


def _timer(timer: str, milliseconds: int, secrets: bool) -> TimerReport:
    name, _, key = timer.partition("/")
    return TimerReport(name, milliseconds / 1000, key if secrets and key else None)


def _event(commit: int, event: ServerEvent, players: Sequence[Seat], secrets: bool) -> EventReport:
    arguments = _decode_arguments(event.text) if event.text else []
    if event.dismissal:
        name = f"(dismissed: {event.dismissal})"
    else:
        name = "(ack)" if event.ack else msgspec.json.decode(arguments.pop(0))
    if {seat.number for seat in players if seat.is_played} <= set(event.to):
        audience = "everyone"
    else:
        audience = "seat " + ", ".join(map(str, event.to[:20])) if secrets else "some"
    payload = cut(b", ".join(map(bytes, arguments)).decode()) if secrets else None
    return EventReport(commit, name, audience, payload)


def _state(record: Record) -> str:
    try:
        plain = msgspec.json.encode(msgspec.msgpack.decode(record.state.game_state))
    except (msgspec.DecodeError, TypeError):
        return "JSON cannot show this state, since it has a dict whose keys are not text or numbers."
    return cut(msgspec.json.format(plain).decode(), MAX_STATE)
