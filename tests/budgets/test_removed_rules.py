"""After a deploy that removes a timer or a game. A worker's decisions, with the clock in the test's hands."""

from random import Random

import msgspec
import pytest

import salas
from services.rooms.transaction import wakes
from services.rooms.transaction.decide import Decider, DecideRequest, Job
from services.rooms.transaction.room import Policy
from services.rooms.watchdog import Watchdog
from shared.catalogue import Catalogue
from shared.messages import CONFIRM, ClientEvent, Close, HandleEvents, Join, RoomId, Wake, decode_commit
from shared.settings import Settings
from shared.store import Keys
from shared.store.heartbeats import ClusterHealth
from shared.store.records import decode_record
from shared.time_limit import CPU_TIMER

ROOM = RoomId("clocks", "A")
SECONDS_UNKNOWN = wakes.UNKNOWN_MS // 1000


def release(*timers):
    game = salas.Game("clocks", msgspec.Struct)
    for name in timers:
        game.timer(name)(ringing(name))

    @game.creates("open")
    def open_room(room, _player):
        for seconds, name in enumerate(timers, start=1):
            room.start_timer(name, seconds)

    return Catalogue([game])


def ringing(name):
    return lambda room: room.broadcast(name)


BEFORE, RENAMED, REMOVED = release("turn", "tick"), release("deadline", "tick"), Catalogue([])


class Room:
    def __init__(self):
        self.stored, self.now, self.causes = None, 1_000_000, []
        self.run(
            BEFORE,
            Join(*ROOM, "c", 1, salas.Player("p"), ClientEvent("open", b"null", None), "new", False, False),
        )

    @property
    def state(self):
        return decode_record(self.stored).state

    def run(self, catalogue, *commands):
        """Returns the names of the events, and the reasons of the dismissals."""
        decider = Decider(catalogue, Policy.of(Settings(), catalogue, Random()), Keys("test"))
        job = Job(ROOM, self.stored, self.now, [("gateway", command) for command in commands], None, [])
        batch = DecideRequest([job], self.now, ClusterHealth(gateways={"gateway": 0}), None)
        [commit] = decider.decide(batch, Watchdog(CPU_TIMER, 0))
        self.stored = commit.write.record or self.stored
        self.causes += [incident.cause for incident in commit.report.incidents] if commit.report else []
        events = decode_commit(commit.write.entry).events if commit.write.entry else []
        return [event.dismissal or msgspec.json.decode(event.text)[0] for event in events]

    def confirmation(self):
        return HandleEvents(*ROOM, "c", self.now, [ClientEvent(CONFIRM, b"%d" % self.now, None)])

    def wait(self, catalogue, seconds):
        heard = []
        for _ in range(seconds):
            self.now += 1000
            heard += self.run(catalogue, self.confirmation(), Wake(*ROOM))
        return heard


def test_a_timer_that_no_worker_knows_holds_up_no_other_and_is_dropped():
    room = Room()
    assert room.wait(RENAMED, SECONDS_UNKNOWN) == ["tick"]
    assert list(room.state.timers) == ["turn"]
    assert room.wait(RENAMED, 1) == []
    assert (room.state.timers, room.causes) == ({}, ["unknown_timer"])


def test_a_match_that_cannot_go_on_without_that_timer_is_closed():
    room = Room()
    heard = room.wait(RENAMED, SECONDS_UNKNOWN + 1 + wakes.IDLE_AFTER_LOST_TIMER_MS // 1000)
    assert heard == ["tick", "salas:error", "room_idle"]


@pytest.mark.parametrize("stranger", [RENAMED, REMOVED], ids=["timer", "game"])
def test_in_a_rolling_deploy_a_worker_that_knows_the_room_takes_it_over(stranger):
    room = Room()
    heard = room.wait(stranger, SECONDS_UNKNOWN - 1) + room.wait(BEFORE, 1)
    heard += room.wait(stranger, SECONDS_UNKNOWN - 1)
    assert sorted(heard) == ["tick", "turn"]
    assert room.state.exists


def test_a_deadline_waits_until_the_players_gateway_has_confirmed_it():
    room = Room()
    room.now += 1000
    assert room.run(BEFORE, Wake(*ROOM)) == []
    assert room.run(BEFORE, room.confirmation()) == ["turn"]


def test_a_room_of_a_game_that_no_worker_knows_is_closed():
    room = Room()
    assert room.wait(REMOVED, SECONDS_UNKNOWN) == []
    assert room.wait(REMOVED, 1) == ["salas:error", "room_closed"]
    assert room.causes == ["unknown", "unknown_game"]


@pytest.mark.parametrize("catalogue", [RENAMED, REMOVED], ids=["timer", "game"])
def test_closing_a_room_needs_none_of_its_rules(catalogue):
    room = Room()
    assert room.run(catalogue, Close(*ROOM)) == ["salas:error", "room_closed"]
    assert not room.state.exists
