"""A room as the rules know it, and what running a rule produces.

All of these are stored. In those that are arrays, a new field goes last and has a default. The others are
maps, so their fields keep their names.
"""

from bisect import bisect_left
from operator import attrgetter

from msgspec import Struct

from salas.values import Player

MAX_DEPARTED = 32
ABANDONED = "abandoned"
"""With equal ranks, this reason for a match's end means that it has no result."""

_number_of = attrgetter("number")

Callback = tuple[str, int]
"""A client's ack callback: its connection, and its number there."""


class Seat(Struct, frozen=True, array_like=True, gc=False):
    number: int
    """Never used twice under one code, so an event's audience cannot come to mean someone else."""
    player: Player
    spectator: bool = False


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

    def seat(self, number: int) -> Seat | None:
        index = bisect_left(self.seats, number, key=_number_of)
        return self.seats[index] if index < len(self.seats) and self.seats[index].number == number else None

    def seats_of(self, user: str) -> list[Seat]:
        """Those in which this user plays."""
        return [seat for seat in self.seats if user and seat.player.user == user and not seat.spectator]

    def add_seat(self, player: Player, *, spectator: bool = False) -> None:
        self.seats += (Seat(self.next_seat, player, spectator),)
        self.next_seat += 1

    def replace_seat(self, seat: Seat, *replacement: Seat) -> None:
        index = bisect_left(self.seats, seat.number, key=_number_of)
        self.seats = self.seats[:index] + replacement + self.seats[index + 1 :]

    def remove_seat(self, seat: Seat) -> None:
        self.replace_seat(seat)
        if not seat.spectator:
            self.departed = (*self.departed, seat.player)[-MAX_DEPARTED:]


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

    @property
    def is_rated(self) -> bool:
        """The game asked for it, and each seat had a user of its own."""
        users = {standing.player.user for standing in self.standings} - {""}
        return self.rated and len(users) == len(self.standings) > 1


class Notification(Struct, frozen=True):
    """For the studio's backend to pass on to these players."""

    players: list[Player]
    event: str
    payload: bytes
