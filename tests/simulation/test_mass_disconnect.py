"""Many players at one instant, with no faults."""

import asyncio
from unittest.mock import Mock

import pytest

from services.gateway.bus import batch_sender
from services.gateway.connection.connection import ConnectionState
from services.gateway.metrics import RESENDS
from services.gateway.peer import Handshake
from services.rooms.transaction import commands
from shared.bus import ROOMS
from shared.messages import COMMANDS, ClientEvent, HandleEvents, Leave, items, open_envelope
from shared.store.records import UnknownFormat
from shared.timing import RESEND_SECONDS
from tests.simulation.world import simulate

AT_ONCE = 3


@pytest.fixture(autouse=True)
def few_leaves_at_once(monkeypatch):
    monkeypatch.setattr(batch_sender, "LITTLE", AT_ONCE)


async def seat_apart(world, players):
    """Connections on one gateway, each alone in a room."""
    world.injector.enabled = False
    world.start_services()
    registry = next(iter(world.registries.values()))
    connections = [
        registry.connect(Mock(), Handshake("203.0.113.1", False, True, {})) for _ in range(players)
    ]
    for number, connection in enumerate(connections):
        connection.receive(ClientEvent("join", b'"ROOM%d"' % number, None), 0)
    await asyncio.sleep(1)
    return connections


def occupied(world):
    return sum(bool(record.bindings) for record in world.records.values())


def test_a_move_does_not_wait_for_all_the_leaves_of_a_mass_disconnect():
    async def scenario(world):
        mover, *others = await seat_apart(world, 21)
        world.broker.publish = publish = Mock(wraps=world.broker.publish)
        for connection in others:
            connection.close(dropped=False)
        await asyncio.sleep(0.001)
        mover.receive(ClientEvent("salas:view", b"null", None), 0)
        await asyncio.sleep(1)

        batches = [
            open_envelope(call.args[1]) for call in publish.call_args_list if call.args[0].startswith(ROOMS)
        ]
        sent = [type(command) for batch in batches for command in items(batch, COMMANDS)]
        assert sent[: sent.index(HandleEvents)].count(Leave) == AT_ONCE
        assert sent.count(Leave) == len(others)

    assert simulate(0, occupied, scenario) == 1


def test_a_leave_does_not_wait_for_those_that_no_worker_answers(monkeypatch):
    async def scenario(world):
        last, *stranded = await seat_apart(world, 1 + AT_ONCE)
        leave, unanswered = commands._leave, {each.connection.id for each in stranded}

        def leave_if_known(transaction, gateway, command):
            if command.connection in unanswered:
                raise UnknownFormat
            leave(transaction, gateway, command)

        with monkeypatch.context() as patch:
            patch.setattr(commands, "_leave", leave_if_known)
            for connection in [*stranded, last]:
                connection.close(dropped=False)
            await asyncio.sleep(1.5 * RESEND_SECONDS)
            assert occupied(world) == len(stranded)
        await asyncio.sleep(2 * RESEND_SECONDS)
        assert all(each.connection.state is ConnectionState.CLOSED for each in [*stranded, last])

    assert simulate(0, occupied, scenario) == 0


@pytest.mark.parametrize("turns", range(4))
def test_a_leave_ends_with_its_connection_at_any_moment(turns):
    async def scenario(world):
        [connection] = await seat_apart(world, 1)
        connection.close(dropped=False)
        for _ in range(turns):
            await asyncio.sleep(0)
        connection.abandon()
        await asyncio.sleep(1)

        resends = RESENDS._value.get()
        await asyncio.sleep(5 * RESEND_SECONDS)
        assert RESENDS._value.get() == resends

    simulate(0, occupied, scenario)
