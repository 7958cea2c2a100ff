"""One seat's view of a room's log.

Invariants:
- Commits pass in order, each once, and only if they continue the history that has passed so far. Only
  `rewind` breaks that history, and the client is told.
- Live and replayed commits go through the same filter.
"""

from base64 import urlsafe_b64encode
from functools import lru_cache

from salas.engine import play
from salas.engine.definition import GameDefinition
from services.gateway.connection import offsets
from services.gateway.connection.delay import Delay
from services.gateway.connection.offsets import ResumePoint
from services.gateway.connection.shown_view import ShownView
from services.gateway.peer import Peer
from shared.messages import CONFIRM, SEND, Commit, LogPage, Position, RoomId, Seated
from shared.sealing import Sealer

_sealer = lru_cache(maxsize=4)(Sealer)


def _offset_at(
    name: bytes, sealer: Sealer | None, position: Position, skip: int = 0, next_id: int = 0
) -> bytes:
    if sealer:
        return b"%b!%b" % (name, urlsafe_b64encode(sealer.seal(position, skip, next_id)))
    if skip:
        return b"%b.%d.%d.%d.%d" % (name, position.number, position.id, skip, next_id)
    return b"%b.%d.%d" % (name, position.number, position.id)


_end_of = lru_cache(maxsize=1)(_offset_at)
"""A room's listeners take their turns, and share the offset that follows a commit."""


class LogCursor:
    __slots__ = (
        "_name",
        "_next_id",
        "_skip",
        "delay",
        "delivered",
        "dismissal",
        "due",
        "game",
        "offset_is_stale",
        "position",
        "room",
        "sealer",
        "seat",
        "seated_by",
        "to_confirm",
        "view",
        "view_number",
    )

    def __init__(
        self, game: GameDefinition, point: ResumePoint, seated: Seated, now: int, wants_changes: bool = False
    ) -> None:
        self.sealer = _sealer(seated.key) if seated.key else None
        if self.sealer and point.sealed and (place := self.sealer.open(point.sealed)):
            point = ResumePoint(point.room, *place)
        self.delay = Delay(seated.at, now)
        self.due = seated.at
        """When the room is next to be heard, by its own clock."""
        self.view = ShownView(wants_changes)
        self.view_number = 0
        """The commit as of which a page has brought a view. Those of commits up to there are older."""
        self.to_confirm = 0
        """A deadline that the room has asked about."""
        self.game = game
        self.room: RoomId = point.room
        self.seat = seated.seat
        self.seated_by = seated.number
        """The number of the command that took the seat."""
        self.position = point.position or seated.since
        self.dismissal = ""
        """Why the seat has ended, once the log says that it has."""
        self.offset_is_stale = False
        """Whether the position has moved on since the client was last sent an offset."""
        self.delivered = 0
        """The last commit that the client is known to have the offset of."""
        self._skip, self._next_id = point.skip, point.next_id
        self._name = offsets.name(point.room)

    @property
    def offset(self) -> bytes:
        return _offset_at(self._name, self.sealer, self.position, self._skip, self._next_id)

    def is_for(self, room: tuple[str, str], seat: int) -> bool:
        return self.seat == seat and self.room == room

    def accepts(self, event: str) -> bool:
        """Whether this is an event for the room, and not one that leads elsewhere or is unknown."""
        return event in (SEND, CONFIRM) or play.knows_event(self.game, event)

    def follows(self, commit: Commit) -> bool:
        """Whether this commit is the next one."""
        position = self.position
        if commit.number != position.number + 1 or commit.parent != position.id:
            return False
        return not self._skip or commit.id == self._next_id

    def is_continued_by(self, page: LogPage) -> bool:
        """Whether the page starts with what the client has missed, and all that it has seen still stands."""
        if self.position != page.request.position and page.lost in ("", "trimmed"):
            return True  # Live commits have moved it on, so it no longer matters if the page was trimmed.
        if page.commits is None:
            return False
        return self.follows(page.commits[0]) if page.commits else not self._skip

    def note_delivered(self, number: int) -> None:
        self.delivered = min(number, self.position.number)

    def rewind(self, head: Position) -> None:
        """Go on from the end of the log that Redis now has."""
        self.position, self._skip, self.delivered, self.view_number = head, 0, 0, 0

    def advance(self, commit: Commit, peer: Peer, connection: str, suffix: bytes | None) -> list[bytes]:
        """Move past the next commit, and return this seat's frames. With no `suffix` they have no offsets."""
        seat, before, count, ending = self.seat, self.position, self._skip, suffix or b""
        self.position, self._skip, self.offset_is_stale = Position(commit.number, commit.id), 0, True
        frames: list[bytes] = []
        held, held_count = b"", 0  # An event's offset depends on whether anything follows it.
        for event in commit.events[count:] if count else commit.events:
            count += 1
            if seat not in event.to:
                continue
            if event.view is None:
                text = event.text
            elif commit.number <= self.view_number or not (text := self.view.next_text(event.view)):
                continue
            if held:
                offset = _offset_at(self._name, self.sealer, before, held_count, commit.id)
                frames.append(peer.event(held, offset + ending))
                held = b""
            if event.dismissal:
                self.dismissal = event.dismissal
                break
            if event.ack:
                # A callback dies with its connection, and the next connection may reuse its number.
                if event.ack[0] == connection:
                    frames.append(peer.ack(event.ack[1], text))
            elif suffix is None:
                frames.append(peer.event(text, None))
            else:
                held, held_count = text, count
        if held:
            frames.append(peer.event(held, _end_of(self._name, self.sealer, self.position) + ending))
            self.offset_is_stale = False
        return frames
