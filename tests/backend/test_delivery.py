"""Senders and their receiver, in this process: pauses, secrets, proxies, and a deployment with no address."""

import asyncio
import os
from base64 import b64encode
from contextlib import AsyncExitStack
from itertools import count
from random import Random

import pytest
from aiohttp import web
from prometheus_client import REGISTRY
from standardwebhooks import Webhook as Verifier
from structlog.testing import capture_logs

from salas_cli.assemble import real_store
from salas_cli.launcher import free_port
from services.admin import webhooks as admin
from services.gateway.auth.jwks import KeySet
from services.webhooks import sender
from services.webhooks.endpoint import GONE, LEASE, LONGEST_PAUSE_MS, Endpoint, pause_asked
from services.webhooks.sender import GIVE_UP_MS, WebhookSender
from services.webhooks.signature import read_secrets
from services.webhooks.sweeper import Sweeper
from shared.messages import encode
from shared.settings import Settings
from shared.store import heartbeats
from shared.store.heartbeats import ClusterHealth
from shared.store.records import FORMAT, Webhook
from tests.backend.steps import WEBHOOK_SECRET, Receiver
from tests.support.observe import eventually

BODY = b'{"type": "match.finished", "data": {"game": "pica", "code": "A"}}'
NEW_SECRET = "whsec_" + b64encode(b"the secret that takes its place.").decode()
NUMBERS = count()


@pytest.fixture(autouse=True)
def quick_and_without_a_proxy(monkeypatch):
    monkeypatch.setattr(sender, "POLL_SECONDS", 0.01)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def cleanup():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def store(servers, cleanup):
    store = real_store(Settings(redis_url=servers.urls["redis_url"], prefix=f"delivery{next(NUMBERS)}"))
    cleanup.push_async_callback(store.client.aclose)
    return store


@pytest.fixture
async def receiver(cleanup):
    return await cleanup.enter_async_context(Receiver())


@pytest.fixture
def start(cleanup):
    async def stop(task):
        task.cancel()
        await asyncio.wait([task])

    def start(service):
        cleanup.push_async_callback(stop, asyncio.create_task(service.run()))
        return service

    return start


@pytest.fixture
def new_sender(store, start):
    def new_sender(url, secret=WEBHOOK_SECRET):
        return start(WebhookSender(Settings(webhook_url=url, webhook_secret=secret), store, Random(0)))

    return new_sender


@pytest.fixture
def serve(cleanup):
    """A server that takes any request, as a receiver or a proxy. Returns its address and what it got."""

    async def serve():
        async def answer(request):
            requests.append((request.method, request.raw_path, request.headers, await request.read()))
            return web.Response(status=403 if request.method == "CONNECT" else 204)

        requests, runner = [], web.ServerRunner(web.Server(answer), shutdown_timeout=0.01)
        await runner.setup()
        cleanup.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
        return f"127.0.0.1:{port}", requests

    return serve


async def queue(store, age_ms=0):
    created = (await store.client.time())[0] * 1000 - age_ms
    webhook = Webhook(FORMAT, f"msg_{next(NUMBERS):024x}", created, BODY)
    await store.client.zadd(store.keys.webhooks(0), {encode(webhook): created})


async def waiting(store):
    return (await admin.waiting(store)).total


async def queue_one_more(store):
    """Returns once a sender has had its chance to claim it."""
    await queue(store)
    await eventually(lambda: REGISTRY.get_sample_value("salas_webhook_backlog"), await waiting(store))


async def all_are_due(store):
    return all(each.seconds_left == 0 for each in (await admin.waiting(store)).items)


async def test_retry_after_holds_back_every_webhook_and_every_sender(store, receiver, new_sender):
    receiver.status, receiver.headers = 429, {"Retry-After": "600"}
    new_sender(receiver.url)
    await queue(store)
    await eventually(lambda: store.client.exists(store.keys.webhook_pauses), 1)
    new_sender(receiver.url)
    await eventually(lambda: all_are_due(store))
    await queue_one_more(store)
    assert await all_are_due(store) and len(receiver.attempts) == 1

    receiver.status = 204
    await admin.retry(store, None)
    await eventually(lambda: len(receiver.taken), 2)


async def test_a_pause_ends_by_itself_and_no_later_answer_shortens_it(store):
    endpoint = Endpoint(store, "a")
    await endpoint.pause(20)
    await eventually(endpoint.renew, 0)
    for pause in (LONGEST_PAUSE_MS, 1):
        await endpoint.pause(pause)
    assert await endpoint.renew() > LONGEST_PAUSE_MS / 2
    for pause in (GONE, 1):
        await endpoint.pause(pause)
    assert await endpoint.renew() == GONE


@pytest.mark.parametrize("way_on", ["retry", "new address"])
async def test_a_410_stops_them_loses_none_and_says_how_to_go_on(store, receiver, new_sender, way_on):
    receiver.status = 410
    await queue(store, age_ms=2 * GIVE_UP_MS)
    with capture_logs() as logs:
        first = new_sender(receiver.url)
        await eventually(lambda: "salas admin retry all" in first.last_failure)
        second = new_sender(receiver.url)
        await eventually(lambda: second.last_failure, first.last_failure)
        await queue_one_more(store)
    assert sum("410" in line["event"] for line in logs) == 2
    assert REGISTRY.get_sample_value("salas_webhooks_stopped") == 1
    assert (len(receiver.attempts), await waiting(store)) == (1, 2)

    receiver.status = 204
    if way_on == "retry":
        await admin.retry(store, None)
        await eventually(lambda: len(receiver.taken), 2)
    else:
        new_sender(f"{receiver.url}?new")
        await eventually(lambda: bool(receiver.taken))


@pytest.mark.parametrize(
    ("status", "retry_after", "pause"),
    [
        (429, "30", 30_000),
        (503, " 1.5 ", 1500),
        (503, "Sun, 06 Nov 1994 08:50:07 GMT", 30_000),
        (503, "Sunday, 06-Nov-94 08:50:07 GMT", 30_000),
        (503, "Sun Nov  6 08:50:07 1994", 30_000),
        (503, "Sun, 06 Nov 1994 08:00:00 GMT", 0),
        (429, "9" * 400, LONGEST_PAUSE_MS),
        *((429, text, 1000) for text in ("", "0", "-5", "soon", "nan", "²")),
        (502, "", 1000),
        (504, "", 1000),
        (500, "", 0),
        (410, "30", GONE),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_pause_that_an_answer_asks_for(status, retry_after, pause):
    assert pause_asked(status, {"Retry-After": retry_after, "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}) == pause


def test_a_receiver_has_the_time_that_standard_webhooks_recommends_and_is_not_sent_it_again_meanwhile():
    assert 15 <= sender.TIMEOUT_SECONDS <= 30 and sender.TIMEOUT_SECONDS < sender.CLAIM_MS / 1000


async def test_in_a_rotation_either_secret_verifies(store, serve, new_sender):
    address, requests = await serve()
    new_sender(f"http://{address}/", f"{NEW_SECRET},{WEBHOOK_SECRET}")
    await queue(store)
    await eventually(lambda: len(requests), 1)
    *_, headers, body = requests[0]
    for secret in (NEW_SECRET, WEBHOOK_SECRET):
        assert Verifier(secret).verify(body, dict(headers))["type"] == "match.finished"


@pytest.mark.parametrize("between", [",", " ", ", ", " , ", "\n"])
def test_secrets_are_read_as_people_type_them(between):
    long = b64encode(bytes(range(64))).decode()
    typed = f"whsec_{long[:64]}\n{long[64:]}{between}{NEW_SECRET}\n"
    assert read_secrets(typed) == [bytes(range(64)), b"the secret that takes its place."]


@pytest.mark.parametrize(
    ("scheme", "proxy_prefix"), [("http", "http://"), ("https", "http://"), ("https", ""), ("https", "a:b@")]
)
async def test_webhooks_go_through_the_proxy(store, serve, new_sender, monkeypatch, scheme, proxy_prefix):
    (address, direct), (proxy, proxied) = await serve(), await serve()
    monkeypatch.setenv(f"{scheme.upper()}_PROXY", proxy_prefix + proxy)
    new_sender(url := f"{scheme}://{address}/hooks")
    await queue(store)
    await eventually(lambda: bool(proxied))
    method, target, headers, _ = proxied[0]
    assert (method, target) == (("POST", url) if scheme == "http" else ("CONNECT", address)) and not direct
    assert ("Proxy-Authorization" in headers) == ("@" in proxy_prefix)


async def test_no_proxy_is_obeyed_and_netrc_is_not_read(store, serve, new_sender, monkeypatch, tmp_path):
    (address, direct), (proxy, proxied) = await serve(), await serve()
    (netrc := tmp_path / "netrc").write_text("default login ana password for-another-service\n")
    for name, value in {"HTTP_PROXY": proxy, "NO_PROXY": "localhost, 127.0.0.1", "NETRC": netrc}.items():
        monkeypatch.setenv(name, str(value))
    new_sender(f"http://{address}/hooks")
    await queue(store)
    await eventually(lambda: bool(direct))
    assert "Authorization" not in direct[0][2] and not proxied


@pytest.mark.parametrize("is_exempt", [False, True])
async def test_an_issuers_keys_are_fetched_through_the_proxy_too(serve, start, monkeypatch, is_exempt):
    (address, direct), (proxy, proxied) = await serve(), await serve()
    monkeypatch.setenv("HTTP_PROXY" if is_exempt else "HTTPS_PROXY", f"http://{proxy}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1" if is_exempt else "")
    await start(KeySet(f"{'http' if is_exempt else 'https'}://{address}/keys")).refresh()
    assert (bool(direct), bool(proxied)) == (is_exempt, not is_exempt)


async def workers_queue(store):
    return (await heartbeats.record(store, [], ClusterHealth())).sends_webhooks


async def test_workers_queue_until_only_matchmakers_without_an_address_have_run_for_a_while(store):
    endpoint, sweeper = Endpoint(store, "a"), Sweeper(store)
    assert await workers_queue(store)
    await sweeper.step()
    assert not await workers_queue(store)
    for _ in range(2):
        await endpoint.renew()
        for _ in range(LEASE - 1):
            await sweeper.step()
        assert await workers_queue(store)
    await sweeper.step()
    assert not await workers_queue(store)


async def test_what_nobody_will_send_is_dropped_after_a_week_and_that_is_logged(store):
    for age_ms in (0, GIVE_UP_MS // 2, 2 * GIVE_UP_MS):
        await queue(store, age_ms)
    with capture_logs() as logs:
        await Sweeper(store).step()
    assert await waiting(store) == 2
    assert [(line["waiting"], line["dropped"]) for line in logs if "waiting" in line] == [(2, 1)]
