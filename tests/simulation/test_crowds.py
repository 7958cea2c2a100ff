"""Many players at one instant, in calm weather."""

import asyncio
from unittest.mock import Mock

from services.gateway import hub as gateway
from services.gateway.peer import Handshake
from shared.bus import ROOMS
from shared.messages import COMMANDS, Act, Action, Gone, items, open_envelope
from tests.simulation.world import simulate


def test_a_move_does_not_wait_for_all_the_goodbyes_of_a_crowd(monkeypatch):
    monkeypatch.setattr(gateway, "DEPARTURES_AT_ONCE", 3)

    async def story(world):
        world.weather.stormy = False
        world.start_services()
        hub = next(iter(world.hubs.values()))
        mover, *crowd = [hub.connect(Mock(), Handshake("203.0.113.1", False, True, {})) for _ in range(21)]
        for number, connection in enumerate([mover, *crowd]):
            connection.receive(Action("join", b'"ROOM%d"' % number, None), 0)
        await asyncio.sleep(1)

        world.broker.publish = publish = Mock(wraps=world.broker.publish)
        for connection in crowd:
            connection.close(dropped=False)
        await asyncio.sleep(0)
        mover.receive(Action("salas:view", b"null", None), 0)
        await asyncio.sleep(1)

        batches = [open_envelope(call.args[1]) for call in publish.call_args_list if call.args[0] == ROOMS]
        sent = [type(command) for batch in batches for command in items(batch, COMMANDS)]
        assert sent[: sent.index(Act)].count(Gone) == 3
        assert sent.count(Gone) == len(crowd)

    assert simulate(0, lambda world: sum(bool(record.links) for record in world.records.values()), story) == 1
