"""The key layout. A room and the indexes that name it share a hash tag, so one script can change them all."""

from dataclasses import dataclass
from zlib import crc32

from shared.messages import RoomId


@dataclass(frozen=True)
class Keys:
    prefix: str
    tags: int = 64
    """Part of the stored format. Only a store in memory may use another number."""

    def tag(self, room: RoomId) -> int:
        return crc32(room.code.encode()) % self.tags

    def room(self, room: RoomId) -> str:
        """A hash: `r` the record, `v` its version, `c` a claim, `N` its log, `pN` pins, `f` its escrow."""
        game, code = room
        return f"{self.prefix}:{{{self.tag(room)}}}:room:{game}:{code}"

    def due(self, tag: int) -> str:
        """A sorted set of rooms, by when each is next to be woken."""
        return f"{self.prefix}:{{{tag}}}:due"

    def sleeping(self, tag: int) -> str:
        """A sorted set of gateways, each followed by a quiet room that it serves, in lexical order."""
        return f"{self.prefix}:{{{tag}}}:sleeping"

    def holdings(self, tag: int) -> str:
        """A sorted set of addresses and users, by the bytes of their rooms. Kept while Redis is half full."""
        return f"{self.prefix}:{{{tag}}}:holdings"

    def lobby(self, tag: int, game: str, test: bool = False) -> str:
        """A sorted set of the codes of open public rooms, by when each was listed."""
        return f"{self.prefix}:{{{tag}}}:{'test-lobby' if test else 'lobby'}:{game}"

    def phases(self, tag: int, game: str) -> str:
        """A sorted set of the codes of all rooms, scored by the index of their phase."""
        return f"{self.prefix}:{{{tag}}}:census:{game}"

    def outbox(self, tag: int) -> str:
        """A list of finished matches that history has yet to record."""
        return f"{self.prefix}:{{{tag}}}:outbox"

    def journal(self, tag: int, name: str) -> str:
        """A hash of a match's numbered entries, until history has recorded it."""
        return f"{self.prefix}:{{{tag}}}:journal:{name}"

    @property
    def erased(self) -> str:
        """A sorted set of the users who were lately erased, by when."""
        return f"{self.prefix}:{{history}}:erased"

    @property
    def failures(self) -> str:
        """A sorted set of rules' failures, by when. Each is a hash, under this key, a colon and its id."""
        return f"{self.prefix}:{{failures}}"

    def webhooks(self, tag: int) -> str:
        """A sorted set of the webhooks that have yet to be delivered, by when each is next to be tried."""
        return f"{self.prefix}:{{{tag}}}:webhooks"

    def tasks(self, tag: int, game: str) -> str:
        """An outbox of the tasks whose outcomes have yet to reach their rooms."""
        return f"{self.prefix}:{{{tag}}}:tasks:{game}"

    def statements(self, tag: int) -> str:
        """An outbox with the latest statement of each room that has had a deposit."""
        return f"{self.prefix}:{{{tag}}}:statements"

    def seats(self, tag: int, user: str) -> str:
        """A sorted set of the rooms in which a user has a seat, by when they took it."""
        return f"{self.prefix}:{{{tag}}}:seats:{user}"

    def names(self, tag: int) -> str:
        """A sorted set of players' names, each followed by its room, in lexical order."""
        return f"{self.prefix}:{{{tag}}}:names"

    @property
    def actions(self) -> str:
        """A sorted set of what operators have lately done, by when."""
        return f"{self.prefix}:{{admin}}:actions"

    def reservations(self, game: str) -> str:
        """A sorted set of the codes that a matchmaker has just offered, by when each hint ends."""
        return f"{self.prefix}:{{lobby}}:reservations:{game}"

    @property
    def heartbeats(self) -> str:
        """A hash of times: the `last` heartbeat, all the time `down`, when it was `back`, and writes `lost`.

        It also has the lease of those who send `webhooks`.
        """
        return f"{self.prefix}:{{pulse}}:times"

    def probe(self, tag: int | str = "pulse") -> str:
        return f"{self.prefix}:{{{tag}}}:probe"

    @property
    def gateways(self) -> str:
        """A sorted set of gateways, by their latest heartbeat."""
        return f"{self.prefix}:{{pulse}}:gateways"

    @property
    def webhook_pauses(self) -> str:
        """A hash: for the digest of a receiver's address, when its pause ends, or -1 if it is gone."""
        return f"{self.prefix}:{{pulse}}:pauses"

    @property
    def maintenance(self) -> str:
        """Exists while no new rooms may open."""
        return f"{self.prefix}:{{pulse}}:maintenance"
