"""The records that this worker has just committed, so that a room's next move needs no load.

An entry is only a guess, as it is that a room which is to be opened has no record. Another worker may have
committed the room since, and then the compare-and-set turns away whatever was decided on it. Nothing is
published before that check, even for a room that was only read.
"""

from msgspec import Struct

from salas.engine.play import MATCHED
from services.rooms.transaction.commands import RoomCommands
from shared.messages import HandleEvents, Join, RoomId, Wake

GENERATION_BYTES = 16 << 20
"""There are two generations. When the newer is full, the older is dropped."""
ENTRY_BYTES = 300
"""What Python adds to a record."""
WAKE_MS = 100
"""About this long after it is due, a room has been woken, and probably by another worker."""


class CachedRoom(Struct, gc=False):
    record: bytes
    head: int
    """The number of its last commit."""
    due: int


class RecordCache:
    def __init__(self) -> None:
        self._newer: dict[RoomId, CachedRoom] = {}
        self._older: dict[RoomId, CachedRoom] = {}
        self._newer_bytes = 0

    def put(self, room: RoomId, entry: CachedRoom) -> None:
        if self._newer_bytes > GENERATION_BYTES:
            self.age()
        self._newer[room] = entry
        self._newer_bytes += len(entry.record) + ENTRY_BYTES

    def take(self, room: RoomId, commands: RoomCommands, now: int) -> bytes | None:
        """The room's likely record, which is empty for a new room, or None. Only a commit puts it back."""
        if entry := self._newer.pop(room, None):
            self._newer_bytes -= len(entry.record) + ENTRY_BYTES
        elif not (entry := self._older.pop(room, None)):
            first = commands[0][1]
            is_new = type(first) is Join and (first.room == "new" or first.event.name == MATCHED)
            return b"" if is_new and now else None
        if now > entry.due + WAKE_MS:
            return None
        for _, command in commands:
            # A deadline is judged by Redis's own clock, and so never early.
            if type(command) is Wake or (type(command) is HandleEvents and command.seen > entry.head):
                return None
        return entry.record

    def age(self) -> None:
        self._older, self._newer, self._newer_bytes = self._newer, {}, 0
