"""Play a game with no server, on a virtual clock.

    arena = Arena(game)
    ana = arena.connect("ana")
    ana.send("create")
    arena.advance(30)
    assert ana.take() == [("created", {"code": ana.code}), ("too-late",)]

Events are routed, and rules are run, by the code that the server uses, and all that rules send passes through
JSON. An exception in a rule, which the server would log and survive, is raised here.
"""

from salas.testing.arena import Arena
from salas.testing.client import Client
from salas.testing.values import ACK, ClosedRoom, Match, Notification, Task

__all__ = ["ACK", "Arena", "Client", "ClosedRoom", "Match", "Notification", "Task"]
