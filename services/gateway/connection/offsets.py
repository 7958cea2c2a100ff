"""The offset that a client keeps for us: its room and its place in that room's log, down to the event.

    ROOM.NUMBER.ID              all events of that commit have been sent
    ROOM.NUMBER.ID.SKIP.NEXT    and so have the first SKIP events of the following commit, whose id is NEXT
    ROOM!SEALED                 the same, encrypted, for a game in which a commit may be a secret
    -                           in no room
    ...~ROOM                    and a join to this other room has been forwarded

An offset is untrusted. It only says where to look: the `pid` is what proves a right to a seat. The client
library compares the ROOM part, to tell which room an event is from.
"""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from shared.messages import Position, RoomId

NOWHERE = b"-"

_ROOM = r"[\w=-]{1,1500}"
_OFFSET = re.compile(
    rf"(?:-|({_ROOM})(?:!([\w=-]{{1,100}})|\.(\d{{1,15}})\.(\d{{1,15}})(?:\.(\d{{1,9}})\.(\d{{1,15}}))?))"
    rf"(?:~({_ROOM}))?",
    re.ASCII,
)


class ResumePoint(NamedTuple):
    room: RoomId
    position: Position | None = None
    skip: int = 0
    next_id: int = 0
    sealed: bytes = b""


def name(room: RoomId) -> bytes:
    return urlsafe_b64encode(str(room).encode())


def resume_points(offset: object) -> list[ResumePoint]:
    """Where the client's seat may be, the likelier first."""
    if not isinstance(offset, str) or not (found := _OFFSET.fullmatch(offset)):
        return []
    room, sealed, number, commit, skip, next_id, joining = found.groups()
    try:
        candidates = [ResumePoint(_room(joining))] if joining else []
        if sealed:
            candidates.append(ResumePoint(_room(room), sealed=urlsafe_b64decode(sealed)))
        elif room:
            position = Position(int(number), int(commit))
            candidates.append(ResumePoint(_room(room), position, int(skip or 0), int(next_id or 0)))
    except ValueError:
        return []
    return candidates


def _room(text: str) -> RoomId:
    return RoomId.parse(urlsafe_b64decode(text).decode())
