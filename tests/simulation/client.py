"""A player who acts at random, on a client that treats `pid` and offset as socket.io-client does."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

from tests.simulation.sends import Sends
from tests.simulation.transport import Transport

CODES = ("RED", "GREEN", "BLUE")


@dataclass
class Run:
    """The lines that one connection said between two changes of room, numbered from 1."""

    name: str
    sent: int = 0
    codes: set[str] = field(default_factory=set)
    """The rooms that the player was in, as far as it knew."""
    joins: bool = False
    queues: bool = False
    excused: bool = False
    """The server ended the seat or refused the entry, and it ignores lines from someone in no room."""


class Player:
    def __init__(self, world, number):
        self.world, self.random, self.process = world, world.random, world.outside
        self.name = f"player-{number}"
        self.auth = {"recovery": number % 5 != 0, "key": f"the secret key of {self.name}"}
        self.transport = self.id = self.pid = self.offset = self.stay = None
        self.connected = False
        self.seen = defaultdict(list)
        """The game's events, by stay."""
        self.connections = []
        """The runs of each."""
        self.sends = Sends(self)
        self.complaints = []
        self.notices = []
        """Salas's own events, with their payloads."""
        self.may_connect = True
        self.lost_stays = []
        """Those that a short absence ended, though the player had asked for no change of room."""
        self._leaving = self._has_ticket = self._may_have_moved = False
        self._dropped_at = 0.0

    @property
    def run(self):
        return self.connections[-1][-1]

    # The client library

    def connect(self, gateway=None):
        """Unless one is named, through a balancer that passes over gateways which are cut off."""
        gateways = [each for each in self.world.alive("gateway") if each not in self.world.broker.cut_off]
        if not gateways or not self.may_connect:
            return self.process.later(0.5, self.connect)
        gateway = gateway or self.random.choice(gateways)
        resume = {"pid": self.pid, "offset": self.offset} if self.pid else {}
        self.transport = Transport(self, gateway, self.world.registries[gateway], self.auth | resume)
        return None

    def on_connect(self, socket_id, pid):
        recovered = bool(pid) and pid == self.pid
        self.world.injector.counts["recovered" if recovered else "connected"] += 1
        absence = self.world.now() - self._dropped_at
        if recovered and socket_id != self.id:
            self.complaints.append("was recovered under another id")
        seat_was_due = self.pid and self.stay and absence < self.world.settings.away_seconds / 2
        if seat_was_due and not recovered and not self._may_have_moved:
            self.lost_stays.append(self.stay)
        self.id, self.pid, self.connected = socket_id, pid, True
        self.stay = self.stay if recovered else None
        self._leaving = self._has_ticket = False
        self.connections.append([])
        self._new_run()

    def on_event(self, name, arguments):
        if self.pid and arguments and isinstance(arguments[-1], str):
            self.offset = arguments.pop()
        payload = arguments[0] if arguments else None
        if name.startswith("salas:"):
            self.notices.append((name, payload))
        if name == "salas:left":
            self._on_left(payload["reason"])
        elif name == "salas:error" and payload["code"] in ("unavailable", "overloaded"):
            self._excuse()
            self._leaving = False
        elif name == "salas:answer":
            self.sends.on_answer(payload)
        elif name == "salas:displaced":
            self.complaints.append("was displaced by a connection that it had given up")
        elif name == "salas:queued":
            self._has_ticket = self._may_have_moved = True
            self._leaving = False
        elif isinstance(payload, dict) and "audience" in payload:
            self._on_game_event(name, payload)
        if self.world.injector.injects("dropped amid events", 0.004):
            self.drop()

    def drop(self, unnoticed_for=0):
        if self.connected:
            self._dropped_at = self.world.now()
        self.transport.end(dropped=True, unnoticed_for=unnoticed_for)
        self.transport, self.connected = None, False
        self.process.later(self.random.uniform(0.01, 1.5), self.connect)

    # The player

    def _on_game_event(self, name, payload):
        if self.id not in payload["audience"]:
            return self.complaints.append(f"was sent another's {name}: {payload}")
        self.stay = payload["audience"][self.id]
        self.seen[self.stay].append((name, payload))
        if name == "said" and payload["run"] == self.run.name and not self._leaving:
            self._may_have_moved = self._has_ticket
        return None

    def _on_left(self, reason):
        self.stay = None
        if reason == "left":
            # After a no-show, the server's own `salas:queued` can be taken for the answer to a later request.
            for run in reversed(self.connections[-1]) if not self._leaving else ():
                run.excused = True
                if run.queues:
                    break
            self._leaving = False
        else:
            self._excuse()
        self._new_run()

    def _excuse(self):
        for run in self.connections[-1]:
            run.excused = True

    def _new_run(self):
        runs = self.connections[-1]
        runs.append(Run(f"{self.name}.{len(self.connections)}.{len(runs)}"))

    async def play(self):
        self.connect()
        moves = {
            self.chat: 50,
            self._send: 25,
            self._set_alarm: 10,
            lambda: self.transport.emit("finish", None): 4,
            lambda: self.transport.emit("poke", None): 5,
            self._move: 8,
            self._leave: 1,
            self.drop: 2,
            lambda: self.drop(unnoticed_for=self.random.uniform(1, 8)): 2,
        }
        while True:
            await asyncio.sleep(self.random.expovariate(1 / 0.5))
            if not self.world.injector.enabled:
                return
            if self.connected and not self._leaving:
                (self.random.choices(list(moves), list(moves.values()))[0] if self.stay else self._move)()

    def chat(self):
        self.run.codes.add((self.stay or "").partition("/")[0])
        for _ in range(self.random.randint(1, 3)):
            self.run.sent += 1
            line = {"run": self.run.name, "number": self.run.sent, "private": self.random.random() < 0.2}
            self.transport.emit("say", line)

    def _send(self):
        if not self.sends.under_way and not self._may_have_moved:
            self.sends.begin()

    def _set_alarm(self):
        seconds = self.random.choice([None, 0.05, 0.5, 1, 3, 7])
        self.transport.emit("alarm", {"key": self.random.choice("abc"), "seconds": seconds})

    def _move(self):
        if self.sends.under_way or (self._has_ticket and not self.stay and self.random.random() < 0.9):
            return
        self._may_have_moved = True
        self._new_run()
        event = self.random.choice(
            ["join"] * 4 + ["salas:quick-match"] * 3 + ["create", "find", "salas:play-bot"]
        )
        if event == "salas:quick-match":
            self._has_ticket = self._leaving = self.run.queues = True
        self.transport.emit(event, self.random.choice(CODES) if event == "join" else {"game": "probe"})
        if event == "join":
            self.run.joins = True
            self.chat()

    def _leave(self):
        self._leaving = self._may_have_moved = True
        self.transport.emit("salas:leave", None)
