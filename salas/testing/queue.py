"""Quick match in the test kit. The matchmaker's own code chooses the tables, and all ratings are equal."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from salas.engine.matching import Group, Placement, Queue
from salas.engine.routing import QuickMatch
from salas.testing.values import Connection


@dataclass
class Ticket:
    connection: Connection
    search: QuickMatch
    since: int
    arrived: int


class MemoryQueue:
    def __init__(self) -> None:
        self._tickets: dict[str, Ticket] = {}
        self._numbers = count()

    def add(self, connection: Connection, search: QuickMatch, since: int, now: int) -> None:
        """Raises a Refusal."""
        self.remove(connection)
        for other in list(self._tickets.values()):
            if connection.player.user and other.connection.player.user == connection.player.user:
                self.remove(other.connection)
                other.connection.tell("salas:cancelled")
        party = [each.search for each in self._tickets.values() if _party(each.search) == _party(search)]
        if search.party and party and not len(party) < party[0].party_size == search.party_size:
            raise search.game.refusal("party")
        self._tickets[f"{next(self._numbers):09}"] = Ticket(connection, search, since, now)
        connection.search = search, since

    def remove(self, connection: Connection) -> None:
        self._tickets = {
            name: each for name, each in self._tickets.items() if each.connection is not connection
        }
        connection.search = None

    def take_table(self, now: int) -> list[tuple[Connection, Placement]]:
        """Those of one table that can start now, if there is one."""
        for queue, group in self._groups(now):
            if table := queue.seat(group):
                return [(self._tickets.pop(name).connection, table[name]) for name in sorted(table)]
        return []

    def next_chance(self, now: int) -> int | None:
        waits = (queue.next_chance(group) for queue, group in self._groups(now))
        return min((now + wait for wait in waits if wait), default=None)

    def _groups(self, now: int) -> Iterator[tuple[Queue, Group]]:
        for mode in dict.fromkeys(ticket.search.mode for ticket in self._tickets.values()):
            parties: dict[object, list[str]] = {}
            for name, ticket in self._tickets.items():
                if ticket.search.mode == mode:
                    parties.setdefault(_party(ticket.search) if ticket.search.party else name, []).append(
                        name
                    )
            groups = [
                Group(tuple(names), 0, first.since, first.arrived)
                for names in parties.values()
                if (first := self._tickets[names[0]]).search.party_size == len(names)
            ]
            queue = Queue(mode, groups, now)
            yield from ((queue, group) for group in groups)


def _party(search: QuickMatch) -> tuple[str, str]:
    return search.mode.name, search.party
