"""Who may connect: origins and tokens."""

import time

import aiohttp
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from salas_cli.launcher import Deployment
from tests.support import pica
from tests.support.limits import counted
from tests.support.observe import eventually, status
from tests.support.stock import POLLING, UPGRADE, WEBSOCKET, Refused
from tests.support.wire import ENGINE_IO, RawClient

KEY = "a-signing-key-of-thirty-two-bytes-or-more-" * 2
CLAIMS = {"sub": "ada", "aud": "salas", "iss": "login"}


def origin(name):
    return {"headers": {"Origin": name}}


def token(key=KEY, algorithm="HS256", **claims):
    return jwt.encode(CLAIMS | claims, key, algorithm)


async def test_any_origin_may_connect_by_default_and_needs_no_token(players, defaults, http):
    await pica.play(*await players.many(2, transports=UPGRADE, **origin("https://any.example")))
    handshake = f"{defaults.urls[0]}/socket.io/?EIO=4&transport=polling"
    for method in ("OPTIONS", "GET"):
        async with http.request(method, handshake, **origin("https://any.example")) as response:
            assert response.ok
            assert response.headers["Access-Control-Allow-Origin"] in ("*", "https://any.example")


async def test_only_listed_origins_may_connect(deploy, clients):
    deployment = await deploy(origins="HTTPS://Games.example/, http://localhost:3000")
    players = clients.on(deployment)
    for allowed in ("https://games.example", "http://localhost:3000", deployment.urls[0]):
        await pica.create(await players.stock(transports=UPGRADE, **origin(allowed)))
    await pica.create(await players.stock())
    # As Starscream writes them, under the Swift client.
    for name, host in [("wss://play.example", "play.example:443"), ("wss://games.example:443", "inner:9090")]:
        await pica.create(await players.ws(headers={"Origin": name, "Host": host}))

    for other in (
        "wss://play.example",
        "https://games.example.evil.example",
        "http://games.example",
        "http://localhost:3001",
        "null",
    ):
        async with counted(deployment, "origin", 3):
            for transports in (POLLING, WEBSOCKET):
                with pytest.raises(Refused):
                    await players.stock(transports=transports, **origin(other))
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await players.ws(**origin(other))


@pytest.mark.parametrize(("before", "after"), [("a", "b"), ("a", ""), ("", "b")])
async def test_a_connection_is_recovered_only_for_the_user_that_it_had(players, before, after):
    first = await players.stock(auth={"key": before * 16, "recovery": True})
    first.emit("crearSala")
    await first.until("info")
    session = {"recovery": True, "pid": first.pid, "offset": first.offset}
    await first.drop()
    assert (await players.stock(auth=session | {"key": after * 16})).pid != first.pid
    assert (await players.stock(auth=session | {"key": before * 16})).pid == first.pid


async def test_a_gateway_that_cannot_load_the_bans_admits_no_user_until_it_can(launcher, servers, clients):
    deployment = Deployment(launcher, prefix="no-bans", **servers.urls)
    gateway = deployment.spawn("gateway")
    try:
        await eventually(lambda: status(f"{gateway.url}/ping"), 200)
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await clients.ws(gateway.url, auth={"key": "k" * 16})
        assert await status(f"{gateway.admin_url}/readyz") == 503
        await deployment.add("matchmaker")
        await (await clients.ws(gateway.url, auth={"key": "k" * 16})).expect("salas:hello")
    finally:
        await deployment.kill()


@pytest.fixture(scope="module")
async def guarded(deploy_for_module):
    return await deploy_for_module(jwt_key=KEY, jwt_audience="salas", jwt_issuer="login")


async def test_a_valid_token_connects_and_its_subject_is_the_user(guarded, clients):
    players = clients.on(guarded)
    ada, again = (
        await players.stock(auth={"token": token()}),
        await players.ws(auth={"token": token(exp=2**32)}),
    )
    bo = await players.stock(auth={"token": f"Bearer {token(sub='bo')}"})
    users = [(await client.expect("salas:hello"))["user"] for client in (ada, again, bo)]
    assert users[0] == users[1] != users[2]
    await pica.play(ada, bo)


@pytest.mark.parametrize(
    ("auth", "reason"),
    [
        pytest.param({}, "is required", id="none"),
        pytest.param({"key": "sixteen-or-more-characters"}, "is required", id="only a key"),
        pytest.param({"token": {"sub": "ada"}}, "is not valid", id="no text"),
        pytest.param({"token": token(exp=int(time.time()) - 60)}, "expired", id="expired"),
        pytest.param({"token": token(aud="other")}, "Audience", id="audience"),
        pytest.param({"token": token(iss="other")}, "issuer", id="issuer"),
        pytest.param({"token": token(KEY[::-1])}, "Signature", id="another key"),
        pytest.param({"token": token(algorithm="HS512")}, "alg", id="another algorithm"),
        pytest.param({"token": token(None, "none")}, "alg", id="unsigned"),
    ],
)
async def test_a_bad_token_is_refused_with_its_reason(guarded, clients, auth, reason):
    players = clients.on(guarded)
    async with counted(guarded, "token", 2):
        with pytest.raises(Refused, match=reason):
            await players.stock(auth=auth)
        plain = await players.ws(auth=auth, handshake=False)
        assert reason in (await plain.expect("connect_error"))["message"]
        await plain.closed()


@pytest.mark.parametrize("claims", [{"iat": 2}, {"iat": 3600}, {"iat": 2, "nbf": 2}], ids=str)
async def test_a_token_from_a_clock_that_is_ahead_connects(guarded, clients, claims):
    ahead = token(**{claim: int(time.time()) + seconds for claim, seconds in claims.items()})
    await (await clients.on(guarded).raw(auth={"token": ahead})).expect("salas:hello")


async def test_a_subject_may_be_a_number_and_the_scheme_in_any_case(guarded, clients):
    spellings = (token(sub="7"), f"bearer  {token(sub=7)}")
    first, second = [await clients.on(guarded).raw(auth={"token": text}) for text in spellings]
    assert await first.expect("salas:hello") == await second.expect("salas:hello")


async def test_a_pid_resumes_only_under_its_own_subject(guarded, clients):
    players = clients.on(guarded)
    ada = await players.raw(auth={"token": token(), "recovery": True})
    ada.emit("crearSala")
    await ada.until("salaCreada")
    secret, offset = ada.pid.partition(".")[0], ada.history[-1].args[-1]

    async def resumes(subject, pid):
        auth = {"token": token(sub=subject, jti="new"), "recovery": True, "pid": pid, "offset": offset}
        return (await players.raw(auth=auth)).id == ada.id

    assert not await resumes("bo", ada.pid)
    assert not await resumes("bo", secret)
    assert await resumes("ada", ada.pid)


async def test_a_page_that_cannot_take_offsets_is_spared_them(deploy, clients, http):
    """Flutter's client hands a listener `[payload, offset]`, and on the web it connects as any page does."""
    deployment = await deploy(recovery_origins="https://js.example")
    [url] = deployment.urls

    async def gets_offsets(page, query=""):
        headers = {"User-Agent": "Mozilla/5.0", "Origin": page}
        client = RawClient(await http.ws_connect(f"{url}{ENGINE_IO}websocket{query}", headers=headers))
        await client.handshake()
        client.emit("crearSala")
        await client.until("salaCreada")
        await client.close()
        return len(client.history[-1].args) == 2

    assert await gets_offsets("https://js.example")
    assert await gets_offsets(url)
    assert not await gets_offsets("https://flutter.example")
    assert not await gets_offsets("https://js.example", "&recovery=false")


async def test_a_refused_client_cannot_play_on(guarded, clients):
    client = await clients.on(guarded).raw(handshake=False)
    client.send("40")
    await client.expect("connect_error")
    client.emit("create_room")
    await client.handshake({"token": token()})
    await client.expect("salas:hello")
    await pica.create(client)


async def test_a_public_key_checks_tokens(deploy, clients):
    private = Ed25519PrivateKey.generate()
    public = private.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    players = clients.on(await deploy(jwt_key=public, jwt_algorithm="eddsa", jwt_audience="salas"))
    await (await players.stock(auth={"token": token(private, "EdDSA")})).expect("salas:hello")
    with pytest.raises(Refused, match="Signature"):
        await players.stock(auth={"token": token(Ed25519PrivateKey.generate(), "EdDSA")})
