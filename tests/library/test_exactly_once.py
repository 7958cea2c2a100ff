"""A gateway is killed at each step of a send. The others are real processes too."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.library.conftest import SETTINGS
from tests.support.library import Rejected
from tests.support.observe import eventually


@pytest.fixture(scope="module")
async def deployment(deploy_for_module, servers):
    """With no direct streams, all that passes between a gateway and the rooms can be held up at one place."""
    return await deploy_for_module(servers, gateway=0, stream=False, **SETTINGS)


@pytest.fixture(scope="module")
async def survivors(deployment):
    """By whether they recover a connection. Otherwise the library resumes the seat, and has no replay."""
    return {True: await deployment.add("gateway"), False: await deployment.add("gateway", recovery="off")}


async def seen(proxy, text, times):
    await eventually(lambda: proxy.traffic.count(text) >= times)


async def before_the_gateway_reads_it(path):
    path.gateway.freeze()
    before = len(path.front.traffic)
    yield
    await eventually(lambda: len(path.front.traffic) > before)


async def before_it_is_forwarded(path):
    path.back.drops_requests = True
    yield
    await seen(path.back, b"salas:send", 1)
    path.back.drop_connections()


async def before_it_is_committed(path):
    """The first copy waits in the worker's queue, and meets the client's return there."""
    path.worker.freeze()
    yield
    await seen(path.back, b"salas:send", path.senders)


async def before_the_gateway_hears_of_the_commit(path):
    path.back.drops_replies = True
    yield
    await seen(path.back, b"salas:answer", 1)


async def before_the_answer_arrives(path):
    path.front.drops_replies = True
    yield
    await seen(path.front, b"salas:answer", path.senders)


STEPS = [
    before_the_gateway_reads_it,
    before_it_is_forwarded,
    before_it_is_committed,
    before_the_gateway_hears_of_the_commit,
    before_the_answer_arrives,
]


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.__name__)
async def test_a_send_takes_effect_once_and_is_answered(
    library, deployment, survivors, servers, proxy_to, step
):
    back = await proxy_to(servers.rabbitmq)
    gateway, [worker] = await deployment.add("gateway", amqp_url=back.amqp_url), deployment.of("rooms")
    fronts, tables = {recovers: await proxy_to(gateway) for recovers in survivors}, []
    for recovers, front in fronts.items():
        witness = library.connect(survivors[recovers].url)
        code = (await witness.call("create", "tally"))["code"]
        mover, refused = library.connect(front.url), library.connect(front.url)
        for client in (mover, refused):
            await client.call("join", "tally", code)
        tables.append((recovers, witness, mover, refused))
        front.target = survivors[recovers].port

    path = SimpleNamespace(gateway=gateway, worker=worker, back=back, front=Both(fronts.values()), senders=4)
    holding = step(path)
    await anext(holding)
    sends = [
        (mover.send("add", 1), mover.send("add", 2), refused.send("add", -1)) for *_, mover, refused in tables
    ]
    await anext(holding, None)
    assert not any(send.done() for group in sends for send in group)
    await gateway.kill()
    path.front.drops_replies = False
    worker.thaw()

    for (recovers, witness, mover, refused), (first, second, bad) in zip(tables, sends, strict=True):
        assert await asyncio.gather(first, second) == [{"count": 1}, {"count": 2}]
        assert mover.last("(view)")["state"] == [1, 2]
        with pytest.raises(Rejected, match="Refusal negative: Only upwards"):
            await bad
        assert await witness.send("add", 3) == {"count": 3}
        assert witness.all("added") == [1, 2, 3]
        assert mover.all("(end)") == refused.all("(end)") == refused.all("(refusal)") == []
        assert bool(mover.all("(reset)")) != recovers
        if recovers:
            await eventually(lambda mover=mover: mover.all("added"), [1, 2, 3])


async def test_a_room_whose_creation_was_never_answered_is_the_only_one(
    library, deployment, survivors, proxy_to
):
    proxy, [worker] = await proxy_to(survivors[True]), deployment.of("rooms")
    ana = library.connect(proxy.url)
    worker.freeze()
    created = ana.call("create", "tally")
    await seen(proxy, b"salas:entering", 1)
    proxy.drops_replies = True
    worker.thaw()
    await seen(proxy, b"salas:view", 1)
    proxy.drops_replies = False
    proxy.drop_connections()
    code = (await created)["code"]
    assert [room["code"] for room in await ana.call("rooms")] == [code]


async def test_a_create_of_which_the_client_heard_nothing_opens_one_room(library, survivors, proxy_to):
    proxy = await proxy_to(survivors[True])
    ana = library.connect(proxy.url)
    await ana.call("rooms")
    proxy.drops_replies = True
    created = ana.call("create", "tally")
    await seen(proxy, b"salas:view", 1)
    proxy.drops_replies, proxy.target = False, survivors[False].port
    proxy.drop_connections()
    code = (await created)["code"]
    assert [room["code"] for room in await ana.call("rooms")] == [code]
    assert await ana.send("add", 1) == {"count": 1}
    assert (await ana.call("create", "tally"))["code"] != code


async def test_a_join_that_a_frozen_gateway_reads_late_does_not_cost_the_seat(library, survivors, proxy_to):
    frozen, other = survivors[False], survivors[True]
    proxy = await proxy_to(frozen)
    ana, ben = library.connect(other.url), library.connect(proxy.url)
    code = (await ana.call("create", "tally"))["code"]
    await ben.call("rooms")
    proxy.target = other.port
    frozen.freeze()
    try:
        await ben.call("join", "tally", code)
    finally:
        frozen.thaw()
    await eventually(lambda: ben.connections, 3)
    assert await ben.send("add", 1) == {"count": 1}
    assert (ben.all("(end)"), len(ben.last("(view)")["players"])) == ([], 2)


class Both:
    """The proxies in front of the gateway, as one."""

    def __init__(self, proxies):
        vars(self)["proxies"] = list(proxies)

    @property
    def traffic(self):
        return b"".join(proxy.traffic for proxy in self.proxies)

    def __setattr__(self, name, value):
        for proxy in self.proxies:
            setattr(proxy, name, value)
