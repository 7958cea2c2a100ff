"""A room as the rules know it, and what running a rule produces.

All of these are stored. In those that are arrays, a new field goes last and has a default. The others are
maps, so their fields keep their names.
"""

from bisect import bisect_left
from operator import attrgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from salas.values import Player

MAX_DEPARTED = 32
MAX_BARRED = 100
MAX_TASKS = 100
MAX_TASK_BYTES = 256 << 10
FIRST_MOVE_TIMER = "salas:first-move"
ABANDONED = "abandoned"
"""With equal ranks, this reason for a match's end means that it has no result."""

_number_of = attrgetter("number")

Callback = tuple[str, int]
"""A client's ack callback: its connection, and its number there."""
Shares = dict[str, int]
"""Some funds, by the user to whom each part goes back."""
CloseReason = Literal[
    "empty", "idle", "rule", "backend", "operator", "quarantined", "called_off", "unknown_game", "lost"
]


class Seat(Struct, frozen=True, array_like=True, gc=False):
    number: int
    """Never used twice under one code, so an event's audience cannot come to mean someone else."""
    player: Player
    spectator: bool = False
    vacated: bool = False
    """Its player has gone for good, and a bot plays on in their name."""
    resumable: bool = False
    """Its user will take it back with `salas:resume` after a drop."""

    @property
    def is_played(self) -> bool:
        """Whether a person plays here, though they may be away."""
        return not (self.spectator or self.vacated or self.player.bot)


class Turns(Struct, frozen=True, array_like=True, gc=False):
    active: tuple[str, ...] = ()
    last: str = ""
    """The next turn in order follows this player's."""
    clocks: dict[str, int] = {}
    """The milliseconds on each chess clock, as of the end of its player's last turn."""
    increment: int = 0


class Matched(Struct, frozen=True, array_like=True, gc=False):
    """How quick match filled a room, or the mode that its reservation named."""

    mode: str
    size: int
    unmoved: tuple[str, ...] = ()
    early_until: int = 0
    """Until then, one of those who leaves calls the match off."""
    first_move_ms: int = 0


class Place(Struct, frozen=True, gc=False):
    id: str
    name: str
    bot: str | None
    rank: int


class Summary(Struct, frozen=True, gc=False):
    """A finished match, as views show it. It names its players even after they have left."""

    id: str | None
    """The match's in history, or None if it is not recorded."""
    reason: str
    players: list[Place]


class Movement(Struct, frozen=True, array_like=True, gc=False):
    """Funds on their way from a user's balance into a room, or with an amount below 0, back."""

    id: str
    holder: str
    user: str
    asset: str
    amount: int


class Funds(Struct, frozen=True, array_like=True, gc=False):
    id: str
    """That of its escrow in the ledger."""
    held: dict[str, dict[str, Shares]] = {}
    """By holder and asset."""
    players: dict[str, str] = {}
    """The holders who are players, with their users."""
    settled: int = 0
    last: str = ""
    """The number of movements that are known to be settled, and the id of the last."""
    movements: tuple[Movement, ...] = ()


class RoomState(Struct, array_like=True, gc=False):
    game_state: bytes = b""
    """The game's own state as MessagePack. Empty before the room opens, and after it closes."""
    phase: str = ""
    seats: tuple[Seat, ...] = ()
    """In the order of their numbers. With spectators there can be thousands."""
    next_seat: int = 0
    timers: dict[str, int] = {}
    """When each timer is due, in milliseconds, under `name` or `name/key`."""
    listing: bytes = b""
    """What the lobby shows of the room, as JSON. Empty unless it is listed."""
    pinned_bytes: int = 0
    started: int = 0
    rematch: dict[str, bool] = {}
    """The players of the match just finished, and whether each wants another."""
    paired: bool = False
    """Quick match filled the room, and its first match has not started."""
    departed: tuple[Player, ...] = ()
    """The latest players to leave since the match started, so that it can still rank them."""
    public: bool = False
    """It has been open to strangers, in the lobby or by quick match."""
    version: int = 1
    shape: int = 0
    """The game's version, and a checksum of its state's type, when the state was stored."""
    matched: Matched | None = None
    seating: tuple[str, ...] = ()
    """The order of play, if Salas started the match."""
    turns: Turns | None = None
    handed_over: tuple[str, ...] = ()
    """The people for whom a bot plays."""
    last_match: Summary | None = None
    """Kept until the next one starts."""
    barred: tuple[str, ...] = ()
    """The latest users, or guests' ids, to be told that they may not watch."""
    unarrived: tuple[str, ...] = ()
    """The players whose seats were reserved, and who have never connected."""
    former: tuple[Player, ...] = ()
    """The latest players to have left before this match, so that a notification can still name them."""
    crowd: int = 0
    """The number of spectators that views show, if there are many."""
    tasks: dict[str, str] = {}
    """The id of each task whose outcome it waits for, under `name` or `name/key`. Replaced, never changed."""
    funds: Funds | None = None
    metadata: bytes = b""
    """The backend's, as JSON."""
    is_gathering: bool = False
    """It waits for all its reserved players to be present."""
    is_invitation: bool = False
    """Its first player has reserved the other's seat."""

    @property
    def mode(self) -> str:
        return self.matched.mode if self.matched else ""

    @property
    def exists(self) -> bool:
        return bool(self.game_state)

    @property
    def size(self) -> int:
        return len(self.game_state) + self.pinned_bytes + len(self.listing)

    @property
    def in_lobby(self) -> bool:
        """Whether strangers may be sent here."""
        return bool(self.listing) and not any(seat.player.away and not seat.spectator for seat in self.seats)

    @property
    def first_person(self) -> str | None:
        """Of the people who are or have been here, the one who came first. They may start, and add bots."""
        people = (seat.player.id for seat in self.seats if seat.is_played)
        return next((person for person in people if person not in self.unarrived), None)

    def seat(self, number: int) -> Seat | None:
        """None for one that has ended, or is vacated."""
        seats = self.seats
        # Until someone leaves, a seat's number is its index.
        if not (0 <= number < len(seats) and (seat := seats[number]).number == number):
            index = bisect_left(seats, number, key=_number_of)
            if index == len(seats) or (seat := seats[index]).number != number:
                return None
        return None if seat.vacated else seat

    def player(self, player_id: str) -> Player | None:
        return next((s.player for s in self.seats if s.player.id == player_id and not s.spectator), None)

    def seats_of(self, user: str) -> list[Seat]:
        """Those in which this user plays."""
        return [seat for seat in self.seats if user and seat.player.user == user and seat.is_played]

    def is_unmoved(self, player_id: str) -> bool:
        return self.matched is not None and player_id in self.matched.unmoved

    def note_move(self, player_id: str) -> None:
        if self.matched and player_id in self.matched.unmoved:
            unmoved = tuple(each for each in self.matched.unmoved if each != player_id)
            self.matched = replace(self.matched, unmoved=unmoved)
            if not unmoved:
                self.timers.pop(FIRST_MOVE_TIMER, None)

    def hand_back(self, player_id: str) -> None:
        self.handed_over = tuple(each for each in self.handed_over if each != player_id)

    def bar(self, player: Player) -> None:
        if not self.is_barred(player):
            self.barred = (*self.barred, player.user or player.id)[-MAX_BARRED:]

    def is_barred(self, player: Player) -> bool:
        return (player.user or player.id) in self.barred

    def add_seat(self, player: Player, *, spectator: bool = False) -> None:
        self.seats += (Seat(self.next_seat, player, spectator, resumable=player.resumes or player.away),)
        self.next_seat += 1

    def replace_seat(self, seat: Seat, *replacement: Seat) -> None:
        index = bisect_left(self.seats, seat.number, key=_number_of)
        self.seats = self.seats[:index] + replacement + self.seats[index + 1 :]

    def remove_seat(self, seat: Seat) -> None:
        self.replace_seat(seat)
        if not seat.spectator:
            self.departed = (*self.departed, seat.player)[-max(MAX_DEPARTED, len(self.seating)) :]


Parts = tuple[bytes, ...]
"""JSON objects whose members make up a view: the table's, the seat's own, and the game's."""


class View(Struct, array_like=True, gc=False):
    parts: Parts
    is_whole: bool = False
    """It is sent, and sent whole, whatever the client has already."""


class ServerEvent(Struct, array_like=True, gc=False, omit_defaults=True):
    """Something for clients to receive."""

    to: list[int]
    """Seat numbers."""
    text: bytes
    """A JSON array: the event's name and payload, or only the payload of an ack."""
    ack: Callback | None = None
    """The callback that this answers."""
    dismissal: str = ""
    """If set, there is no text: these seats end here, for this reason."""
    view: View | None = None
    """Nor is there any with this."""

    @property
    def size(self) -> int:
        return sum(map(len, self.view.parts)) if self.view else len(self.text)


class Standing(Struct, frozen=True):
    player: Player
    rank: int


class Result(Struct, frozen=True):
    standings: list[Standing]
    reason: str
    replay: bytes
    started: int
    rated: bool
    private: bool = False
    mode: str = ""
    metadata: bytes = b""

    @property
    def is_rated(self) -> bool:
        """The game asked for it, and each seat had a user of its own."""
        users = {standing.player.user for standing in self.standings} - {""}
        return self.rated and len(users) == len(self.standings) > 1


def summary(result: Result, match_id: str | None) -> Summary:
    places = [Place(s.player.id, s.player.name, s.player.bot or None, s.rank) for s in result.standings]
    return Summary(match_id, result.reason, places)


def abandoned(result: Result) -> Result:
    standings = [Standing(standing.player, 1) for standing in result.standings]
    return replace(result, standings=standings, reason=ABANDONED, rated=False)


class Notification(Struct, frozen=True):
    """For the studio's backend to pass on to these players."""

    players: list[Player]
    event: str
    payload: bytes
    metadata: bytes


class Task(Struct, frozen=True):
    id: str
    name: str
    payload: bytes
    """As MessagePack."""


class TaskEnded(Struct, frozen=True):
    """It is done or has been stopped, and need not run any more."""

    id: str


class Closed(Struct, frozen=True):
    reason: CloseReason
    room: RoomState
    """As it was at its end."""


Work = Task | TaskEnded | Closed
"""What rules leave for other services, besides results and notifications."""
