"""What browsers, proxies, CDNs and client libraries send and expect, under Engine.IO."""

import asyncio
import gzip
import io

import pytest
from yarl import URL

from services.gateway.transport import polling
from tests.support.wire import ENGINE_IO

HANDSHAKE = f"{ENGINE_IO}polling"
SAY, SAID = '42["say","ñ"]'.encode(), ['42["said","ñ"]']
WEBSOCKET_KEY = "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"


async def head_of_response(server, request):
    reader, writer = await asyncio.open_connection("127.0.0.1", URL(server.url).port)
    try:
        writer.write(request)
        return (await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 20)).decode()
    finally:
        writer.close()


@pytest.mark.parametrize("path", [HANDSHAKE, "/", "/ping", "/socket.io/socket.io.js"])
async def test_16_kb_of_cookies_are_accepted(server, path):
    cookies = "; ".join(f"c{n}={'x' * 4000}" for n in range(4))
    assert (await server.request("GET", path, headers={"Cookie": cookies}))[0] == 200


async def test_a_long_token_in_the_query_is_accepted(server):
    client = await server.dial(f"{ENGINE_IO}websocket&token={'x' * 15_000}")
    assert (await client.receive()).startswith("0{")


@pytest.mark.parametrize("path", ["/socket.io", "/socket.io//", "/socket.io/default/"])
async def test_the_path_may_lack_its_slash_or_go_on(server, path):
    status, body = await server.request("GET", f"{path}?EIO=4&transport=polling", allow_redirects=False)
    assert (status, body[:2]) == (200, "0{")
    assert (await (await server.dial(f"{path}?EIO=4&transport=websocket")).receive()).startswith("0{")


async def test_nothing_may_be_cached(server, http):
    client = await server.open_polling()
    requests = [("GET", HANDSHAKE), ("POST", client.path), ("GET", client.path), ("GET", "/ping")]
    for method, path in [*requests, ("GET", f"{HANDSHAKE}&sid=nobody")]:
        async with http.request(method, server.url + path, data="40" if method == "POST" else None) as answer:
            assert answer.headers["Cache-Control"] == "no-store"


async def test_a_page_on_another_origin_may_send_credentials_and_headers_and_read_errors(server, http):
    origin = {"Origin": "https://game.example"}
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    async with http.options(server.url + HANDSHAKE, headers=origin | asks) as preflight:
        assert preflight.ok
        assert preflight.headers["Access-Control-Allow-Headers"] == "authorization"
        assert "POST" in preflight.headers["Access-Control-Allow-Methods"]
    assert not server.sockets
    for path in (HANDSHAKE, f"{HANDSHAKE}&sid=nobody", "/socket.io/"):
        async with http.get(server.url + path, headers=origin) as response:
            assert response.headers["Access-Control-Allow-Origin"] == origin["Origin"]
            assert response.headers["Access-Control-Allow-Credentials"] == "true"


async def test_head_opens_no_session_and_takes_no_packets(server):
    client = await server.polling()
    await client.post(SAY.decode())
    for path, status in {HANDSHAKE: 400, client.path: 400, "/": 200, "/ping": 200}.items():
        assert await server.request("HEAD", path) == (status, "")
    assert list(server.sockets) == [client.sid]
    assert await client.take(1) == SAID


@pytest.mark.parametrize(
    "options",
    [
        {"data": SAY, "chunked": True},
        {"data": SAY, "expect100": True},
        {"data": gzip.compress(SAY), "headers": {"Content-Encoding": "gzip"}},
        {"data": SAY, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"data": SAY, "headers": {"Content-Type": "text/plain; charset=ISO-8859-1"}},
        {"data": SAY, "headers": {"Connection": "upgrade"}},
        {"data": SAY, "headers": {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}},
    ],
    ids=["chunked", "100-continue", "gzip", "form", "wrong charset", "nginx's fixed header", "Java's h2c"],
)
async def test_a_post_is_read_however_it_is_sent(server, options):
    client = await server.polling()
    assert await server.request("POST", client.path, **options) == (200, "ok")
    assert await server.request("GET", client.path, headers=options.get("headers")) == (200, SAID[0])


async def test_a_post_that_cannot_be_read_is_never_answered_ok(server, monkeypatch):
    async def stall():
        yield b"4"
        await asyncio.Event().wait()

    async def status_of(**options):
        client = await server.polling()
        status, _ = await server.request("POST", client.path, **options)
        assert client.sid not in server.sockets
        return status

    assert await status_of(data=b"not gzip", headers={"Content-Encoding": "gzip"}) == 400
    assert await status_of(data=io.BytesIO(bytes(3 << 20))) == 413
    monkeypatch.setattr(polling, "POST_SECONDS", 0.2)
    assert await status_of(data=stall()) == 408


async def test_http_1_0_is_served_as_nginx_sends_it_by_default(server):
    head = await head_of_response(server, f"GET {HANDSHAKE} HTTP/1.0\r\nConnection: close\r\n\r\n".encode())
    assert head.startswith("HTTP/1.0 200")
    assert "Content-Length" in head


@pytest.mark.parametrize("path", [f"{ENGINE_IO}websocket", "/ws"])
@pytest.mark.parametrize(
    "headers",
    ["Connection: keep-alive, Upgrade\r\nUpgrade: websocket", "connection: upgrade\r\nupgrade: WebSocket"],
)
async def test_an_upgrade_is_known_however_its_headers_are_written(server, path, headers):
    request = f"GET {path} HTTP/1.1\r\nHost: salas\r\n{headers}\r\n{WEBSOCKET_KEY}\r\n"
    assert (await head_of_response(server, request.encode())).startswith("HTTP/1.1 101")


@pytest.mark.parametrize("path", [f"{ENGINE_IO}websocket", "/ws"])
async def test_the_first_subprotocol_is_taken(server, path):
    assert (await server.dial(path, protocols=["game", "chat"])).socket.protocol == "game"


async def test_websocket_pings_are_answered(server):
    client = await server.dial(f"{ENGINE_IO}websocket", autoping=False)
    await client.receive()
    await client.socket.ping(b"there?")
    assert (await client.socket.receive(20)).data == b"there?"


async def test_an_idle_connection_outlasts_a_balancers_timeout(server):
    """Google Cloud's is the longest of the usual ones, at 600 s."""
    await server.request("GET", "/ping")
    (handler,) = server.gateway._http.connections
    assert handler.keepalive_timeout > 600
