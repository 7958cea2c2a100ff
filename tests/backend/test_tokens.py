"""Tokens as identity providers issue them, checked against a key server of our own."""

import time
from datetime import UTC, datetime
from textwrap import dedent

import jwt
import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from salas.engine.identity import user_of
from salas_cli.launcher import free_port
from services.gateway.auth.jwks import read_keys
from services.gateway.auth.tokens import TokenVerifier
from shared.errors import StartupError
from shared.settings import Settings, load
from tests.support.observe import eventually, metric, status
from tests.support.stock import POLLING, Refused

RSA, ELLIPTIC = rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP256R1())
SECRET = "a shared secret of thirty-two bytes or more"
CLAIMS = {"sub": "ana", "aud": "game", "email_verified": True}
GAME = """
    import msgspec, salas
    game = salas.Game("whoami", msgspec.Struct)

    @game.creates("whoami")
    def whoami(room, player):
        room.send(player.id, "you", [player.subject, player.name, player.claims])
"""


def jwk(key, kid, **fields):
    algorithm = jwt.get_algorithm_by_name("RS256" if isinstance(key, rsa.RSAPrivateKey) else "ES256")
    return algorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": kid, **fields}


def token(key=RSA, kid="one", algorithm="RS256", **claims):
    claims = {name: value for name, value in (CLAIMS | claims).items() if value is not None}
    return {"token": jwt.encode(claims, key, algorithm, {"kid": kid})}


def certificate(key):
    name, now = x509.Name.from_rfc4514_string("CN=securetoken"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


class KeyServer:
    def __init__(self):
        self.port, self.requests = free_port(), 0
        self.document = {"keys": [jwk(RSA, "one")]}
        """None while it is down."""

    async def answer(self, _request):
        self.requests += 1
        return web.json_response(self.document, status=200 if self.document else 503)


@pytest.fixture(scope="module")
async def key_server():
    server, app = KeyServer(), web.Application()
    app.router.add_get("/keys", server.answer)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", server.port).start()
    yield server
    await runner.cleanup()


@pytest.fixture(scope="module")
async def guarded(deploy_for_module, key_server, tmp_path_factory):
    game = tmp_path_factory.mktemp("game") / "whoami.py"
    game.write_text(dedent(GAME))
    return await deploy_for_module(
        game=game,
        jwt_jwks_url=f"http://127.0.0.1:{key_server.port}/keys",
        jwt_audience="game, ios",
        jwt_required_claims="email_verified = True",
        jwt_claims="https://game.example/tier, realm_access.roles, absent, big",
        jwt_name_claim="user_metadata.name",
    )


@pytest.fixture
def players(clients, guarded, key_server):
    key_server.document = {"keys": [jwk(RSA, "one")]}
    return clients.on(guarded)


async def test_rules_get_the_subject_the_chosen_claims_and_the_name(players):
    claims = {
        "https://game.example/tier": "gold",
        "realm_access": {"roles": ["vip"]},
        "email": "a@b.c",
        "big": 10**30,
    }
    auth = token(sub=42, user_metadata={"name": " Ana\n" + "x" * 70}, **claims)
    player = await players.stock(auth=auth | {"name": "Impostor"})
    assert (await player.expect("salas:hello"))["user"] == user_of("42")
    player.emit("whoami")
    chosen = {"https://game.example/tier": "gold", "realm_access.roles": ["vip"], "big": str(10**30)}
    await player.expect("you", ["42", "Ana " + "x" * 60, chosen])
    unnamed = await players.ws(auth=token() | {"name": "Nick"})
    assert (await unnamed.expect("salas:hello"))["name"] == "Nick"


@pytest.mark.parametrize(
    ("auth", "reason"),
    [
        pytest.param(token(sub=None, role="anon"), "no `sub`", id="Supabase's anon key"),
        pytest.param(token(sub=""), "no `sub`", id="an empty subject"),
        pytest.param(token(email_verified=None), "no `email_verified`", id="a claim missing"),
        pytest.param(token(email_verified=False), "`email_verified` is not", id="a claim wrong"),
        pytest.param(token(aud="another app"), "Audience", id="another app"),
        pytest.param(token(exp=int(time.time()) - 60), "expired", id="expired"),
        pytest.param(token(SECRET, algorithm="HS256"), "alg", id="a shared secret"),
        pytest.param(token(ELLIPTIC, "unknown", "ES256"), "not among", id="an unknown key"),
        pytest.param({"token": "nonsense"}, "not valid", id="no token at all"),
    ],
)
async def test_a_bad_token_is_refused_with_its_reason(players, auth, reason):
    with pytest.raises(Refused, match=reason):
        await players.stock(auth=auth)


async def test_keys_are_cached_and_a_new_one_works_at_its_first_use(players, key_server):
    await players.stock(auth=token())
    before = key_server.requests
    await players.many(5, auth=token(nbf=int(time.time()) + 3))
    assert key_server.requests == before

    key_server.document = {"keys": [jwk(ELLIPTIC, "two")]}
    await players.many(5, auth=token(ELLIPTIC, "two", "ES256"), transports=POLLING)
    assert key_server.requests <= before + 2
    with pytest.raises(Refused, match="not among"):
        await players.stock(auth=token())
    key_server.document = {"three": certificate(RSA)}
    await players.ws(auth=token(kid="three"))


async def test_while_the_issuer_is_down_known_keys_work_and_other_clients_try_again(
    players, key_server, guarded
):
    await players.stock(auth=token())
    key_server.document = None
    newcomer = await players.raw(handshake=False)
    newcomer.send("40" + str(token(kid="four")).replace("'", '"'))
    await newcomer.closed()
    assert newcomer.history == []
    assert await metric(guarded, "salas_dependency_problem", server="jwks", cause="unreachable") == 1
    await players.stock(auth=token())
    assert await status(f"{guarded.services[0].admin_url}/readyz") == 200
    key_server.document = {"keys": [jwk(RSA, "four")]}
    await players.stock(auth=token(kid="four"))
    await eventually(lambda: metric(guarded, "salas_dependency_up", server="jwks"), 1)


async def test_a_token_may_name_any_of_the_audiences(players):
    for audience in ("game", "ios", ["other", "ios"]):
        assert (await (await players.stock(auth=token(aud=audience))).expect("salas:hello"))["user"]


async def test_a_key_that_is_withdrawn_by_an_empty_set_stops_working(players, key_server):
    await players.stock(auth=token())
    key_server.document = {"keys": []}
    for kid in ("unknown, so that the keys are fetched", "one"):
        with pytest.raises(Refused, match="not among"):
            await players.stock(auth=token(kid=kid))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs SALAS_JWT_AUDIENCE"),
        ({"jwt_issuer": "https://appleid.apple.com"}, "needs SALAS_JWT_AUDIENCE"),
        ({"jwt_audience": " None "}, "needs SALAS_JWT_ISSUER"),
        ({"jwt_audience": "web,none", "jwt_issuer": "login"}, "cannot be one of a list"),
    ],
)
def test_an_issuers_keys_need_an_audience(settings, message):
    with pytest.raises(StartupError, match=message):
        load(jwt_jwks_url="http://127.0.0.1/keys", **settings)


def test_the_audience_none_admits_only_tokens_that_name_none():
    verifier = TokenVerifier(Settings(jwt_key=SECRET, jwt_audience="none", jwt_issuer="login"))
    assert verifier.verify(jwt.encode({"sub": "ana", "iss": "login"}, SECRET)).subject == "ana"
    for audience in ("other-project", "none"):
        with pytest.raises(jwt.InvalidAudienceError):
            verifier.verify(jwt.encode({"sub": "ana", "iss": "login", "aud": audience}, SECRET))


@pytest.mark.parametrize("name", ["server_key", "console_token", "loadtest_token", "jwt_key"])
def test_a_secret_that_could_be_guessed_stops_the_start(name):
    with pytest.raises(StartupError, match=f"SALAS_{name.upper()}.*16 characters"):
        load(**{name: " " + "x" * 15})
    assert getattr(load(**{name: "x" * 16}), name)


def test_a_retention_under_which_a_command_could_run_twice_stops_the_start():
    with pytest.raises(StartupError, match=r"SALAS_RETENTION_SECONDS.*120"):
        load(retention_seconds="119")


def test_only_public_keys_for_signatures_are_taken_from_a_set():
    private = jwt.get_algorithm_by_name("RS256").to_jwk(RSA, as_dict=True) | {"kid": "private"}
    others = [
        jwk(RSA, "enc", use="enc", alg="RSA-OAEP"),
        {"kty": "oct", "k": "c2VjcmV0", "kid": "oct"},
        private,
        7,
        {},
    ]
    assert list(read_keys({"keys": [*others, jwk(RSA, "good", alg="PS256")]})) == ["good"]


def test_with_a_fixed_key_a_subject_is_required_only_on_request():
    anonymous = jwt.encode({"role": "anon"}, SECRET)
    assert TokenVerifier(Settings(jwt_key=SECRET)).verify(anonymous).subject == ""
    with pytest.raises(jwt.InvalidTokenError, match="no `sub`"):
        TokenVerifier(Settings(jwt_key=SECRET, jwt_required_claims="sub")).verify(anonymous)


@pytest.mark.parametrize("algorithm", ["RS256", "HS256"])
def test_a_private_key_stops_the_start(algorithm):
    pem = RSA.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with pytest.raises(StartupError, match="private key"):
        TokenVerifier(Settings(jwt_key=pem.decode(), jwt_algorithm=algorithm, jwt_audience="game"))


def test_a_fixed_public_key_needs_an_audience_too():
    with pytest.raises(StartupError, match="needs SALAS_JWT_AUDIENCE"):
        load(jwt_key=certificate(RSA), jwt_algorithm="rs256")


async def test_an_answer_that_is_no_list_of_keys_withdraws_none(players, key_server):
    await players.stock(auth=token())
    key_server.document = {"error": "rate limited"}
    newcomer = await players.raw(handshake=False)
    newcomer.send("40" + str(token(kid="five")).replace("'", '"'))
    await newcomer.closed()
    await players.stock(auth=token())


def test_two_sources_of_keys_stop_the_start():
    with pytest.raises(StartupError, match="not both"):
        load(jwt_key=SECRET, jwt_jwks_url="http://127.0.0.1/keys")


def test_a_subject_maps_to_the_user_that_the_manual_gives():
    assert user_of("ana") == "akAv8wMi12MRKgRxVl1Q"
