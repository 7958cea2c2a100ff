"""Limits on what a gateway and a room hold."""

import json

import aiohttp
import pytest

from tests.support import battlecards, pica
from tests.support.limits import counted, refusals
from tests.support.observe import eventually, status
from tests.support.stock import Refused

BULK = "x" * 50_000


async def test_a_full_gateway_refuses_newcomers_until_someone_leaves(deploy, clients, http):
    deployment = await deploy(max_connections=3)
    players = clients.on(deployment)
    host, guest = await players.stock(), await players.ws()
    silent = await players.raw(handshake=False)
    async with counted(deployment, "connections", 3):
        with pytest.raises(Refused):
            await players.stock()
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await players.ws()
        async with http.get(
            handshake := f"{deployment.urls[0]}/socket.io/?EIO=4&transport=polling"
        ) as refusal:
            assert (refusal.status, await refusal.text()) == (503, "This gateway has too many connections")
    await pica.play(host, guest)
    await silent.close()
    await eventually(lambda: status(handshake), 200)


async def test_a_slow_reader_is_dropped_and_the_room_goes_on(deploy, clients):
    deployment = await deploy(max_queued_bytes=200_000, max_log_bytes=1 << 30, rate_limits="off")
    players = clients.on(deployment)

    async def flood(host):
        """The kernel's buffers take some megabytes before the gateway has to hold any."""
        for _ in range(1000):
            host.burst([("game_event", BULK), ("game_event", BULK), ("salas:view",)])
            if (await host.until("salas:view"))["phase"] == "over":
                return
        pytest.fail("the gateway took 100 MB for a client that does not read")

    async with counted(deployment, "slow_reader", 2):
        host, guest = await players.stock(), await players.raw()
        await battlecards.seat(host, guest)
        guest.stop_reading()
        await flood(host)
        guest.resume_reading()
        await guest.closed()

        host, poller = await players.stock(), await players.poller()
        await poller.post("42" + json.dumps(["join_room", await host.call("create_room")]))
        await host.until("game_start")
        await flood(host)


class TestWithNoWorker:
    """Commands pile up at the gateway while the only rooms worker is frozen."""

    @pytest.fixture(scope="class")
    @staticmethod
    async def deployment(deploy_for_module, servers):
        return await deploy_for_module(servers, max_waiting_commands=10, rate_limits="off")

    @pytest.fixture
    def worker(self, deployment):
        yield deployment.of("rooms")[0]
        deployment.of("rooms")[0].thaw()

    async def test_waiting_commands_are_limited_and_those_accepted_all_arrive(
        self, deployment, worker, clients
    ):
        host, guest = await clients.on(deployment).many(2)
        await battlecards.seat(host, guest)
        await host.view()
        worker.freeze()
        async with counted(deployment.gateways[0], "waiting_commands", 9):
            host.burst([("game_event", n) for n in range(20)])
            assert (await host.expect("salas:error"))["code"] == "waiting_commands"
        worker.thaw()
        for n in range(11):
            await guest.expect("game_event", n)
        await battlecards.relay(host, guest, "next")

    async def test_overload_refuses_new_rooms_and_loses_no_move(self, deployment, worker, clients):
        players = clients.on(deployment)
        host, guest = await players.many(2)
        await battlecards.seat(host, guest)
        worker.freeze()
        host.emit("game_event", "a move")
        newcomers = []

        async def a_newcomer_was_refused():
            newcomers.append(await players.stock())
            newcomers[-1].emit("crearSala")
            return await refusals(deployment.gateways[0], "overloaded") > 0

        await eventually(a_newcomer_was_refused)
        worker.thaw()
        await guest.expect("game_event", "a move")
        answers = [await newcomer.next() for newcomer in newcomers]
        assert {answer.name for answer in answers} == {"salaCreada", "error"}
        assert {a.data for a in answers if a.name == "error"} == {
            "El servidor está ocupado: inténtalo en breve"
        }
        await pica.play(*await players.many(2))


class TestSmallRooms:
    @pytest.fixture(scope="class")
    @staticmethod
    async def deployment(deploy_for_module):
        return await deploy_for_module(max_log_bytes=120_000, max_room_bytes=5000, max_spectators=2)

    async def test_a_full_log_refuses_nothing(self, deployment, clients):
        host, guest = await clients.on(deployment).many(2)
        await battlecards.seat(host, guest)
        async with counted(deployment, "room_bytes", 0):
            for _ in range(10):
                await battlecards.relay(host, guest, BULK)
        host.emit("end_turn")
        await guest.expect("turn_changed")

    async def test_a_full_canvas_refuses_strokes_until_it_is_cleared(
        self, deployment, clients, start_drawing, stroke
    ):
        drawer, guesser = await clients.on(deployment).many(2)
        await start_drawing(drawer, guesser)
        before = await refusals(deployment, "room_bytes")
        drawer.burst([*[("drawing", stroke)] * 100, ("clear-canvas",), ("drawing", stroke | {"x": 7})])
        assert (await drawer.until("salas:error"))["code"] == "room_bytes"
        await guesser.until("drawing", stroke | {"x": 7})
        drawn = sum(event.data == stroke for event in guesser.history)
        assert 0 < drawn < 100
        await eventually(lambda: refusals(deployment, "room_bytes"), before + 100 - drawn)

    async def test_spectators_are_limited(self, deployment, clients):
        host, first, second, third = await clients.on(deployment).many(4)
        watch = ("salas:watch", {"game": "pica", "code": await pica.create(host)})
        for spectator in (first, second):
            spectator.emit(*watch)
            await spectator.expect("salas:view")
        async with counted(deployment, "spectators"):
            third.emit(*watch)
            await third.expect("error", "La sala tiene demasiados espectadores")


async def test_an_idle_room_is_closed_and_one_in_play_is_not(deploy, clients):
    deployment = await deploy(idle_room_seconds=3)
    idler, late, host, guest = await clients.on(deployment).many(4)
    await pica.start(host, guest)
    async with counted(deployment, "room_idle"):
        code = await pica.create(idler)
        await idler.expect("error", "La sala se cerró por inactividad")
        await idler.expect("salas:left", {"reason": "room_idle"})
    late.emit("unirseSala", code)
    await late.expect("error", "Sala no encontrada")
    await pica.finish(host, guest)


async def test_copies_of_the_canvas_cannot_crowd_out_the_drawer(deploy, clients, start_drawing, stroke):
    deployment = await deploy(max_log_bytes=120_000)
    drawer, guesser = await clients.on(deployment).many(2)
    await start_drawing(drawer, guesser)
    drawer.burst([("drawing", stroke)] * 99 + [("drawing", stroke | {"x": 6})])
    await guesser.until("drawing", stroke | {"x": 6})
    guesser.burst([("salas:view",)] * 30)
    assert (await guesser.until("salas:error"))["code"] == "room_bytes"
    drawer.emit("drawing", stroke | {"x": 7})
    await guesser.until("drawing", stroke | {"x": 7})


async def test_a_transport_that_keeps_connecting_is_closed(embedded, clients):
    client = await clients.on(embedded).raw()
    for _ in range(8):
        client.send("41")
        client.send("40")
    await client.closed()
