"""Views as state, through all the services, on the simulation's clock."""

import asyncio

import msgspec
import pytest

from services.rooms.transaction.views import MS_PER_VIEWER, SMALL_TABLE
from shared.catalogue import Catalogue
from shared.settings import Settings
from tests.simulation import world as simulation
from tests.simulation.transport import Transport
from tests.simulation.world import simulate
from tests.views import game

VIEWS = ("salas:view", "salas:changes")
LARGE = SMALL_TABLE + 8


@pytest.fixture(autouse=True)
def games(monkeypatch):
    monkeypatch.setattr(simulation, "GAMES", Catalogue([game.game]))


class Client:
    """Keeps each event with its time, and comes back only when it is told to."""

    def __init__(self, world, number, **flags):
        self.world, self.random, self.process = world, world.random, world.outside
        self.heard, self.pid, self.offset, self.sends = [], None, None, 0
        self._flags = {"recovery": True, "views": True, **flags}
        self._number = number
        self.connect()

    def connect(self):
        gateways = self.world.alive("gateway")
        gateway = gateways[self._number % len(gateways)]
        auth = self._flags | ({"pid": self.pid, "offset": self.offset} if self.pid else {})
        self.transport = Transport(self, gateway, self.world.registries[gateway], auth)

    def on_connect(self, _id, pid):
        self.recovered, self.pid = pid == self.pid, pid

    def on_event(self, name, arguments):
        self.offset = arguments.pop()
        if name not in ("salas:position", "salas:entering"):
            self.heard.append((name, arguments[0] if arguments else None, self.world.now()))

    def drop(self):
        if self.transport:
            self.transport.end(dropped=True)
        self.transport = None

    def take(self):
        heard, self.heard = self.heard, []
        return heard

    def names(self):
        return [name for name, *_ in self.take()]

    @property
    def view(self):
        return next(payload for name, payload, _ in reversed(self.heard) if name == "salas:view")

    def send(self, event, payload=None):
        self.sends += 1
        send = {"client": "c", "number": self.sends, "room": self.room, "event": event, "payload": payload}
        self.transport.emit("salas:send", send)


async def table(world, size, spectators=0, **flags):
    world.injector.enabled = False
    world.start_services()
    clients = [Client(world, number, **flags) for number in range(size + spectators)]
    await asyncio.sleep(2)
    clients[0].transport.emit("salas:create", None)
    await asyncio.sleep(1)
    code = clients[0].view["code"]
    for number, client in enumerate(clients):
        client.room = f"table:{code}"
        if number:
            client.transport.emit("salas:join" if number < size else "salas:watch", {"code": code})
    await asyncio.sleep(1)
    clients[0].transport.emit("salas:start", None)
    clients[0].transport.emit("salas:view", None)
    await asyncio.sleep(2)
    assert clients[0].view["phase"] == "playing" and len(clients[0].view["players"]) == size
    return clients


async def settle(clients):
    await asyncio.sleep(2)
    for client in clients:
        client.take()
    game.RENDERS.clear()


def run(scenario):
    assert simulate(0, lambda _: None, scenario) is None


def stored_bytes(world):
    [key] = world.database.redis.keys("*:room:*")
    return sum(map(len, world.database.redis.hvals(key)))


def test_a_large_view_with_a_silent_spectator_fills_no_log_and_travels_as_its_changes():
    async def scenario(world):
        clients = await table(world, 4, spectators=1, changes=True)
        clients[0].send("fill", 100)
        await settle(clients)
        for move in range(150):
            clients[move % 4].send("say", f"move {move}")
            await asyncio.sleep(0.5)
        assert stored_bytes(world) < 150_000
        assert len(game.RENDERS) == 150 * 5
        for client in clients:
            heard = client.take()
            assert [name for name, *_ in heard if name in VIEWS] == ["salas:changes"] * 150
            assert not [
                payload for name, payload, _ in heard if name == "salas:answer" and "refusal" in payload
            ]
            assert max(len(msgspec.json.encode(payload)) for _, payload, _ in heard) < 200

    run(scenario)


@pytest.mark.parametrize("seconds", [0, 8, 40])
def test_a_hundred_take_their_seats_and_all_answer(seconds):
    async def scenario(world):
        clients = await table(world, 100)
        await settle(clients)
        for number, client in enumerate(clients):
            client.send("say", str(number))
            await asyncio.sleep(seconds / 100)
        await asyncio.sleep(2)
        flushes = 2 + 1000 * seconds / (100 * MS_PER_VIEWER)
        # A wake and a move may meet on two workers. One runs again, and gateways fetch what they lack.
        assert len(game.RENDERS) <= 2 * 100 + 100 * (flushes + 2)
        for number, client in enumerate(clients):
            assert len(client.view["state"]["history"]) == 100
            answer = [name for name, *_ in client.heard].index("salas:answer")
            assert client.heard[answer][1]["value"] is None
            assert str(number) in client.heard[answer - 1][1]["state"]["history"]

    run(scenario)


@pytest.mark.parametrize("shows_clock", [False, True])
@pytest.mark.parametrize(("size", "spectators"), [(3, 1), (LARGE, 1), (3, 30)])
def test_a_hidden_action_is_sent_to_nobody_else(size, spectators, shows_clock):
    async def scenario(world):
        actor, prober, *others = clients = await table(world, size, spectators, changes=True)
        if shows_clock:
            actor.send("clock")
        if spectators > 1:
            others.pop().transport.emit("salas:leave", None)
        await settle(clients)
        for secret in range(5):
            actor.send("hide", secret)
            await asyncio.sleep(0.05)
            prober.transport.emit("salas:view", None)
            await asyncio.sleep(0.7)
        assert actor.names().count("salas:changes") >= 5
        assert prober.names() == ["salas:view"] * 5
        assert [client.names() for client in others] == [[]] * len(others)

    run(scenario)


def test_at_a_large_table_no_action_moves_the_instants_at_which_views_are_sent():
    async def scenario(world):
        clients, dues = await table(world, LARGE), set()
        interval = LARGE * MS_PER_VIEWER
        for move in range(12):
            clients[move].send("hide" if move % 3 else "say", move if move % 3 else "hello")
            for _ in range(11 + move):
                await asyncio.sleep(0.02)
                [record] = world.records.values()
                dues |= {record.unshown.due} if record.unshown else set()
        assert len(dues) > 6 and len({due % interval for due in dues}) == 1

    run(scenario)


def test_at_a_large_table_a_change_that_is_undone_is_undone_for_whoever_saw_it():
    async def scenario(world):
        first, second, *_ = clients = await table(world, 100)
        first.send("clock")
        await settle(clients)
        for _ in range(4):
            first.send("say", "oops")
            await asyncio.sleep(0.1)
            second.send("unsay")
            await asyncio.sleep(1.7)
            assert first.view["state"]["history"] == []

    run(scenario)


@pytest.mark.parametrize("changes", [False, True])
def test_a_recovery_brings_the_events_that_were_missed_and_only_the_present_view(changes):
    async def scenario(world):
        stayer, leaver = clients = await table(world, 2, changes=changes)
        stayer.send("clock")
        await settle(clients)
        leaver.drop()
        for line in "abc":
            await asyncio.sleep(3)
            stayer.transport.emit("say", line)
            stayer.transport.emit("shout", line)
        await asyncio.sleep(6)
        leaver.connect()
        await asyncio.sleep(0.5)
        stayer.transport.emit("salas:view", None)
        await asyncio.sleep(0.2)
        assert leaver.recovered
        assert [payload for name, payload, _ in leaver.heard if name == "shouted"] == list("abc")
        assert leaver.heard[-1][0] == "salas:view"
        for state in (payload["state"] for name, payload, _ in leaver.heard if name == "salas:view"):
            assert state["history"] == list("abc")
            assert state["left"] == pytest.approx(stayer.view["state"]["left"], abs=1)

    run(scenario)


def test_the_last_view_of_a_room_that_has_closed_reaches_a_player_who_was_away():
    async def scenario(world):
        stayer, leaver = clients = await table(world, 2)
        await settle(clients)
        leaver.drop()
        await asyncio.sleep(1)
        stayer.send("last", "goodbye")
        await asyncio.sleep(1)
        leaver.connect()
        await asyncio.sleep(1)
        assert leaver.view["state"]["history"] == ["goodbye"] and leaver.names()[-1] == "salas:left"

    run(scenario)


def test_a_full_log_resets_the_client_that_lags_and_refuses_no_move():
    async def scenario(world):
        world.settings = Settings.model_construct(**dict(world.settings) | {"max_log_bytes": 50_000})
        stayer, leaver = clients = await table(world, 2)
        stayer.send("pin", "a stroke")
        await settle(clients)
        leaver.drop()
        for _ in range(40):
            stayer.send("shout", "x" * 5000)
            await asyncio.sleep(0.2)
            assert stored_bytes(world) < 55_000
        stayer.send("say", "still here")
        await asyncio.sleep(1)
        assert all("value" in payload for name, payload, _ in stayer.heard if name == "salas:answer")
        leaver.connect()
        await asyncio.sleep(1)
        assert leaver.recovered and leaver.view["state"]["history"] == ["still here"]
        assert leaver.view["you"] and leaver.names() == ["salas:rollback", "salas:view", "pinned"]

    run(scenario)


def test_a_spectator_who_keeps_asking_for_the_canvas_does_not_cost_a_player_theirs():
    async def scenario(world):
        world.settings = Settings.model_construct(**dict(world.settings) | {"max_log_bytes": 50_000})
        player, _, spectator = clients = await table(world, 2, spectators=1)
        player.send("pin", "x" * 2000)
        for _ in range(30):
            await asyncio.sleep(0.1)
            spectator.transport.emit("salas:view", None)
        await settle(clients)
        player.transport.emit("salas:view", None)
        await asyncio.sleep(1)
        assert player.names() == ["salas:view", "pinned"]

    run(scenario)


def test_a_lost_update_of_a_hidden_action_is_repaired_unseen():
    async def scenario(world):
        actor, other = clients = await table(world, 2, changes=True)
        await settle(clients)
        bus = list(world.registries.values())[1].bus_client
        deliver, bus._on_notice = bus._on_notice, lambda _: None
        actor.send("hide", 1)
        await asyncio.sleep(0.5)
        bus._on_notice = deliver
        await asyncio.sleep(10)
        [record], [connection] = world.records.values(), list(world.registries.values())[1].connections
        assert connection.cursor.position == record.log.head and other.names() == []

    run(scenario)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("size", [3, LARGE])
def test_whatever_is_lost_everyone_ends_with_the_latest_view_and_none_goes_back(seed, size):
    async def scenario(world):
        clients = await table(world, size, spectators=1)
        for registry in world.registries.values():
            deliver = registry.bus_client._on_notice
            registry.bus_client._on_notice = lambda notice, to=deliver: (
                world.random.random() < 0.2 or to(notice)
            )
        for move in range(30):
            world.random.choice(clients[:size]).transport.emit("say", str(move))
            await asyncio.sleep(world.random.uniform(0, 0.3))
        await asyncio.sleep(90)
        for client in clients:
            sizes = [len(view["state"]["history"]) for name, view, _ in client.heard if name == "salas:view"]
            assert sizes == sorted(sizes) and sizes[-1] == 30

    assert simulate(seed, lambda _: None, scenario) is None
