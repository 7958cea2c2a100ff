"""What aio-pika and RabbitMQ would do by default, and the bus must not."""

import asyncio

import aio_pika
import pytest

from shared.bus import ROOMS, Inbox, ReplyBatch
from shared.bus.rabbit import PREFETCH
from shared.messages import FORMAT, MESSAGE_BYTES, Document, Envelope, encode, open_envelope
from shared.timing import RESEND_SECONDS
from tests.support.observe import eventually


def numbered(number):
    return encode(Envelope(FORMAT, "", number, []))


async def test_messages_keep_their_order_and_one_to_nobody_is_no_error(buses):
    received = []
    bus = await buses.start(lambda bus: bus.listen("here", received.append))
    bodies = [b"%d" % n for n in range(200)]
    await bus.send_to_gateway("gone", b"unroutable")
    await bus.send("no-such-queue", b"unroutable")
    for body in bodies:
        await bus.send_to_gateway("here", body)
    await eventually(lambda: received, bodies)


@pytest.mark.parametrize("queue_type", ["classic", "quorum"])
async def test_a_stuck_worker_holds_only_its_prefetch_and_the_rest_expire(buses, queue_type):
    held = []
    bus = await buses.start(lambda bus: bus.work_on(ROOMS, held.append), queue_type=queue_type)
    for n in range(PREFETCH + 10):
        await bus.send(ROOMS, b"%d" % n)
    await eventually(lambda: len(held), PREFETCH)
    await asyncio.sleep(1.5 * RESEND_SECONDS)  # Their lifetime.
    await held[-1].ack()
    await bus.send(ROOMS, b"fresh")
    await eventually(lambda: [delivery.body for delivery in held[PREFETCH:]], [b"fresh"])


async def test_a_batch_that_raises_is_acknowledged_all_the_same(buses):
    handled, inbox = [], Inbox()

    async def handle(envelopes):
        handled.extend(envelope.sent for envelope in envelopes)
        raise RuntimeError

    bus = await buses.start(lambda bus: bus.work_on(ROOMS, inbox.receive))
    buses.run(inbox.serve(handle))
    for n in range(3 * PREFETCH):
        await bus.send(ROOMS, numbered(n))
        await eventually(lambda: handled[-1:], [n])


async def test_a_lost_connection_neither_cancels_a_batch_nor_makes_publishing_raise(buses, servers, proxy_to):
    proxy, inbox, finished = await proxy_to(servers.rabbitmq), Inbox(), []

    async def handle(envelopes):
        if not finished:
            proxy.close()
            await eventually(lambda: bus.ready, False)
            await bus.send_to_gateway("any", b"lost")
            await proxy.open()
        finished.extend(envelope.sent for envelope in envelopes)

    bus = await buses.start(lambda bus: bus.work_on(ROOMS, inbox.receive), proxy.amqp_url)
    buses.run(inbox.serve(handle))
    await bus.send(ROOMS, numbered(1))
    await eventually(lambda: finished[:1] == [1] and bus.ready)
    await bus.send(ROOMS, numbered(2))
    await eventually(lambda: finished[-1], 2)


async def test_a_silent_broker_is_left_though_it_still_locks_the_old_queue(buses, servers, proxy_to):
    proxy, received, returned = await proxy_to(servers.rabbitmq), [], set()
    urls = proxy.amqp_url, servers.rabbitmq.url
    bus = await buses.start(lambda bus: bus.listen("here", received.append), *urls)
    bus.on_connected, first = lambda: returned.add(bus._session), bus._session
    proxy.drops_replies = proxy.stays_half_open = True
    await eventually(lambda: bool(returned - {first}))
    await bus.send_to_gateway("here", b"again")
    await eventually(lambda: received, [b"again"])


async def test_a_deleted_queue_is_declared_again(buses, servers):
    deliveries = []
    bus = await buses.start(lambda bus: bus.work_on(ROOMS, deliveries.append))
    async with await aio_pika.connect(servers.rabbitmq.url) as connection:
        await (await connection.channel()).queue_delete(f"{buses.prefix}.{ROOMS}")

    async def gets_through():
        await bus.send(ROOMS, b"anyone?")
        return bool(deliveries)

    await eventually(gets_through)


async def test_a_reply_batch_is_split_well_under_the_brokers_cap(buses):
    received = []
    replies = ReplyBatch(await buses.start(lambda bus: bus.listen("here", received.append)))
    for n in range(72):
        replies.add("here", Document(n, 200, bytes(MESSAGE_BYTES // 4)))
    await replies.send()
    await eventually(lambda: sum(len(open_envelope(body).items) for body in received), 72)
    assert max(map(len, received)) < MESSAGE_BYTES + 100


async def test_a_broadcast_reaches_every_subscriber_of_its_topic(buses):
    first, second, other = [], [], []
    for topic, heard in (("news", first), ("news", second), ("other", other)):
        bus = await buses.start(lambda bus, topic=topic, heard=heard: bus.subscribe(topic, heard.append))
        await eventually(lambda bus=bus: bus.subscribed_at is not None)
    for topic in ("news", "other"):
        await bus.broadcast(topic, topic.encode())
    await eventually(lambda: [first, second, other], [[b"news"], [b"news"], [b"other"]])
