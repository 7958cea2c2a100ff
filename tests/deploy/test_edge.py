"""deploy/edge/haproxy.cfg in front of real gateways. Clients come from several loopback addresses."""

import asyncio
import signal
import ssl
from contextlib import AsyncExitStack
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from salas_cli.launcher import find_program, free_port
from tests.deploy.edge import CONFIG, add_gateways, haproxy, start_edge
from tests.deploy.tools import Failed, run
from tests.support import pica
from tests.support.clients import Clients
from tests.support.observe import eventually, samples, status
from tests.support.stock import POLLING, UPGRADE, WEBSOCKET

HOMES = [f"127.0.1.{n}" for n in range(1, 41)]
HOST = "play.example.com"


@pytest.fixture(scope="module")
async def workers(deploy_for_module, servers):
    return await deploy_for_module(servers, gateway=0, trusted_proxies="127.0.0.1")


@pytest.fixture(scope="module")
async def pair(workers):
    """Two gateways that no test stops."""
    return await add_gateways(workers, 2)


@pytest.fixture(scope="module")
async def edge(launcher, pair):
    edge = await start_edge(launcher, pair)
    yield edge
    await edge.close()


@pytest.fixture
async def cleanup():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def new_gateways(workers, cleanup):
    async def new_gateways(count, **settings):
        gateways = await add_gateways(workers, count, **settings)
        for gateway in gateways:
            cleanup.push_async_callback(gateway.kill)
        return gateways

    return new_gateways


@pytest.fixture
def new_edge(launcher, cleanup):
    async def new_edge(gateways, **env):
        edge = await start_edge(launcher, gateways, **env)
        cleanup.push_async_callback(edge.close)
        return edge

    return new_edge


@pytest.fixture
def at(bridge, cleanup):
    """Clients that connect from an address, and keep no cookies."""

    def at(address):
        connector = aiohttp.TCPConnector(local_addr=(address, 0))
        http = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        clients = Clients(bridge, http)
        cleanup.push_async_callback(http.close)
        cleanup.push_async_callback(clients.close)
        return clients

    return at


async def connections(*gateways):
    scrapes = [await samples(gateway) for gateway in gateways]
    return [sample.value for scrape in scrapes for sample in scrape if sample.name == "salas_connections"]


async def gateway_with_clients(gateways):
    """The gateway that has all the clients."""
    (busy,) = [gateway for gateway in gateways if await connections(gateway) != [0]]
    return busy


async def is_served(poller):
    """Whether a request and its answer both find the session's gateway."""
    return await poller.post('42["unirseSala","NOROOM"]') == 200 and await poller.events(1) == [
        ["error", "Sala no encontrada"]
    ]


@pytest.mark.parametrize("transports", [POLLING, UPGRADE, WEBSOCKET], ids="+".join)
async def test_it_carries_a_game(edge, clients, transports):
    host, guest = await clients.many(2, url=edge.url, transports=transports)
    if transports == UPGRADE:
        await asyncio.gather(host.upgraded(), guest.upgraded())
    await pica.play(host, guest)
    assert host.transport == guest.transport == transports[-1]


async def test_it_carries_the_page_and_plain_websockets_but_no_admin_port(edge, clients):
    await pica.play(await clients.ws(edge.url), await clients.ws(edge.url))
    assert await status(edge.url) == 200
    assert await status(f"{edge.url}/metrics") == await status(f"{edge.url}/readyz") == 404


async def test_addresses_spread_over_the_gateways_and_every_edge_agrees_on_each(edge, pair, new_edge, at):
    # Before 3.0, HAProxy's hash depends on the order in which DNS lists the gateways.
    modern = not (await run(haproxy(), "-v")).startswith("HAProxy version 2.")
    other = await new_edge(pair[::-1] if modern else pair)
    await eventually(lambda: connections(*pair), [0, 0])
    pollers = [await at(home).poller(edge.url) for home in HOMES]
    assert all(await connections(*pair))
    for poller in pollers:
        poller.url = poller.url.replace(edge.url, other.url)
        assert await is_served(poller)


async def test_sessions_stay_where_they_are_when_a_gateway_is_added(pair, new_edge, at):
    await eventually(lambda: connections(*pair), [0, 0])
    edge = await new_edge(pair[:1])
    early = [await at(home).poller(edge.url) for home in HOMES]
    edge.dns.addresses.append(pair[1].env["SALAS_HOST"])
    await eventually(edge.in_service, 2)
    late = [await at(home).poller(edge.url) for home in HOMES]
    assert await connections(pair[1]) != [0]
    for poller in early + late:
        assert await is_served(poller)


async def test_a_classroom_overflows_from_a_full_gateway_and_nobody_is_moved(new_gateways, new_edge, at):
    gateways = await new_gateways(2, max_connections=3)
    edge, classroom = await new_edge(gateways), at(HOMES[0])
    pollers = [await classroom.poller(edge.url) for _ in range(4)]
    await pica.play(await classroom.raw(edge.url), await classroom.ws(edge.url))
    assert await connections(*gateways) == [3, 3]
    for poller in pollers:
        assert await is_served(poller)

    with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
        await classroom.ws(edge.url, auth={"key": "not-for-any-log-file"})
    await eventually(lambda: f"{HOMES[0]} GET /ws 503" in edge.log())
    assert "not-for-any-log-file" not in edge.log()


async def test_only_a_handshake_is_repeated_after_a_503(new_edge, cleanup, http):
    async def answer(request):
        if request.path == "/readyz":
            return web.Response()
        arrivals.append(request.path_qs)
        return web.Response(status=503)

    async def times_sent(method, path):
        arrivals.clear()
        async with http.request(method, edge.url + path, data="1" if method == "POST" else None) as response:
            assert response.status == 503
        return len(arrivals)

    arrivals, port, hosts = [], free_port(), ("127.0.0.2", "127.0.0.3")
    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    cleanup.push_async_callback(runner.cleanup)
    for host in hosts:
        await web.TCPSite(runner, host, port).start()
    edge = await new_edge([SimpleNamespace(env={"SALAS_HOST": h}, port=port, admin_port=port) for h in hosts])

    polling = "/socket.io/?EIO=4&transport=polling"
    for method, path in [
        ("POST", "/server/rooms/poker/ABC/events"),
        ("POST", "/server/rooms"),
        ("PUT", "/server/users/ana/ban"),
        ("DELETE", "/server/rooms/poker/ABC"),
        ("POST", f"{polling}&sid=a"),
        ("GET", f"{polling}&sid=a"),
    ]:
        assert await times_sent(method, path) == 1, (method, path)
    for path in (polling, "/socket.io?EIO=4&transport=websocket", "/ws?auth=a"):
        assert await times_sent("GET", path) == 4, path


async def test_a_stopping_gateway_keeps_its_sessions_and_gets_no_new_one(new_gateways, new_edge, at):
    gateways = await new_gateways(2, drain_seconds=10)
    edge, classroom = await new_edge(gateways), at(HOMES[0])
    *_, last_to_go = [await classroom.poller(edge.url) for _ in range(20)]
    stopping = await gateway_with_clients(gateways)

    stopping.signal(signal.SIGTERM)
    await eventually(lambda: status(f"{stopping.admin_url}/readyz"), 503)
    newcomer = await classroom.poller(edge.url)
    await eventually(edge.in_service, 1)
    assert await is_served(last_to_go) and await is_served(newcomer)

    await stopping.kill()
    await stopping.start()
    await eventually(edge.in_service, 2)
    assert await is_served(newcomer)


async def test_a_game_goes_on_while_one_gateway_restarts_and_the_other_dies(new_gateways, new_edge, clients):
    gateways = await new_gateways(2, drain_seconds=0)
    edge = await new_edge(gateways)
    options = {"auth": {"recovery": True}, "reconnection": True, "reconnectionDelay": 100}
    host, guest = [await clients.stock(edge.url, transports=t, **options) for t in (POLLING, UPGRADE)]
    await pica.start(host, guest)

    async def come_back():
        for player in (host, guest):
            await player.connected()
            assert player.recovered

    first = await gateway_with_clients(gateways)
    assert await first.stop() == 0
    await come_back()
    await first.start()
    await eventually(edge.in_service, 2)
    second = await gateway_with_clients(gateways)
    assert second is not first
    await second.kill()
    await come_back()
    await pica.finish(host, guest)


async def test_limits_count_against_the_true_address(new_gateways, new_edge, at):
    edge = await new_edge(
        await new_gateways(1, api_requests_per_minute=1), EDGE_BALANCERS="127.0.9.1 127.0.9.2"
    )

    async def ask(source, preamble="", header=""):
        reader, writer = await asyncio.open_connection("127.0.0.1", edge.port, local_addr=(source, 0))
        writer.write(f"{preamble}GET /api/games HTTP/1.1\r\nHost: {HOST}\r\n{header}\r\n".encode())
        line = await reader.readline()
        writer.close()
        return int(line.split()[1])

    assert await ask(HOMES[0]) == 200
    assert await ask(HOMES[0], header="X-Forwarded-For: 192.0.2.7\r\n") == 429
    assert await ask(HOMES[1]) == 200

    def on_behalf_of(client):
        return f"PROXY TCP4 {client} 127.0.0.1 50000 80\r\n"

    assert await ask("127.0.9.2", on_behalf_of(HOMES[1])) == 429
    assert await ask("127.0.9.2", on_behalf_of(HOMES[2])) == 200
    assert await ask(HOMES[0], on_behalf_of(HOMES[3])) == 400


async def test_with_a_certificate_it_serves_one_host_and_only_over_tls(
    pair, new_edge, clients, http, tmp_path
):
    certificate = tmp_path / "tls.crt"
    await run(
        *(find_program("openssl", package="openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"),
        *("-subj", f"/CN={HOST}", "-addext", "subjectAltName=IP:127.0.0.1"),
        *("-out", certificate, "-keyout", tmp_path / "tls.key"),
    )
    edge = await new_edge(pair, EDGE_TLS=tmp_path, EDGE_HOST=HOST)
    url, trust = f"https://127.0.0.1:{edge.https_port}", ssl.create_default_context(cafile=certificate)

    await pica.play(
        *[await clients.raw(url, ssl=trust, headers={"Host": h}) for h in (HOST, f"{HOST.upper()}:443")]
    )
    assert await status(url, ssl=trust, headers={"Host": "other.example.com"}) == 421
    plain = {"Host": f"{HOST}:9090"}
    async with http.get(f"{edge.url}/?a=b", headers=plain, allow_redirects=False) as response:
        assert (response.status, response.headers["Location"]) == (308, f"https://{HOST}/?a=b")

    with pytest.raises(Failed, match="EDGE_TLS needs EDGE_HOST"):
        await run(haproxy(), "-c", "-f", CONFIG, env=edge.env | {"EDGE_HOST": ""})


async def test_it_serves_under_a_low_limit_on_open_files(pair, new_edge, clients):
    edge = await new_edge(pair)
    await edge.kill()
    del edge.env["EDGE_MAX_CONNECTIONS"]
    edge.command = ["prlimit", "--nofile=1024", *edge.command]
    await edge.start()
    await pica.play(*await clients.many(2, url=edge.url))
    assert "Cannot raise FD limit" in edge.log()
