"""Who a client is: its address, its origin, its token and its identity."""

import hmac
import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import jwt
from aiohttp import web

from salas.engine.identity import public_id, user_of
from services.gateway.auth.names import as_person, clean_name
from services.gateway.auth.tokens import Identity, TokenVerifier
from services.gateway.peer import Handshake
from shared.metrics import count_refusal
from shared.settings import Settings, canonical_origin

MIN_KEY_LENGTH = 16
MAX_FLAGS = 8
MAX_FLAG_LENGTH = 32

ADDRESS = web.RequestKey("address", str)
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")


class Denied(Exception):
    """The client may not connect, and is told why."""


@dataclass(frozen=True, slots=True)
class ClientInfo:
    address: str | None
    """None if exempt from the limits for an address."""
    user: str
    name: str
    flags: tuple[str, ...]
    recovery: bool
    test: bool
    subject: str | None
    """That of its token. None where no token is required."""
    claims: dict[str, Any]
    wants_changes: bool = False
    wants_notices: bool = False


def new_pid(client: ClientInfo, secret: str) -> str:
    """A pid names whom it was given to. The seat goes by the hash of all of it, so that cannot be changed."""
    return f"{secret}.{public_id(secret, client.user if client.subject is None else client.subject)}"


def may_use_pid(client: ClientInfo, pid: str) -> bool:
    """A stored seat may have a pid that names nobody."""
    secret, owner, _ = pid.partition(".")
    return not owner or pid == new_pid(client, secret)


class Authenticator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.tokens = TokenVerifier(settings) if settings.requires_tokens else None

    def origin_allowed(self, request: web.Request) -> bool:
        """The gateway's own page is always allowed, and so is a client that is no browser and names none."""
        if _is_among(request, self._settings.origins):
            return True
        count_refusal("origin")
        return False

    def is_recovering_browser(self, request: web.Request) -> bool:
        """Whether to offer recovery unasked. A Flutter web app looks like any page, but for its origin."""
        if "recovery" in request.query:
            return _is_true(request.query["recovery"])
        is_browser = request.headers.get("User-Agent", "").startswith("Mozilla/")
        return is_browser and _is_among(request, self._settings.recovery_origins)

    def address(self, request: web.Request) -> str:
        """The nearest hop that is not one of our proxies. Anything beyond it is the client's own claim."""
        if ADDRESS not in request:
            request[ADDRESS] = self._find_address(request)
        return request[ADDRESS]

    def _find_address(self, request: web.Request) -> str:
        address = _parse(request.remote or "")
        hops = ",".join(request.headers.getall("X-Forwarded-For", ())).split(",")
        while address and hops and any(address in proxies for proxies in self._settings.trusted_proxies):
            if (hop := _parse(hops.pop())) is None:
                break
            address = hop
        # One IPv6 customer holds a whole /64.
        return str(ip_network((address, 64), strict=False) if isinstance(address, IPv6Address) else address)

    def admit(self, handshake: Handshake) -> ClientInfo:
        settings, auth = self._settings, handshake.auth
        test = self._is_load_test(auth.get("loadtest"))
        identity = None if test or not self.tokens else _verify(self.tokens, auth.get("token"))
        subject = identity.subject if identity else None
        user = "" if test else _user(subject, auth.get("key"))
        flags = [key for key, value in auth.items() if _is_true(value) and len(key) <= MAX_FLAG_LENGTH]
        wants_recovery = "recovery" in flags if "recovery" in auth else handshake.browser
        return ClientInfo(
            address=None if test else handshake.address,
            user="" if "identity" in settings.disable else user,
            name=self._name(identity, auth.get("name")),
            flags=tuple(flag for flag in flags if flag not in ("recovery", "changes", "notices"))[:MAX_FLAGS],
            recovery=handshake.can_recover
            and (wants_recovery if settings.recovery == "auto" else settings.recovery == "on"),
            test=test,
            subject=subject,
            claims=identity.claims if identity else {},
            wants_changes="changes" in flags,
            wants_notices="notices" in flags,
        )

    def is_backend(self, request: web.Request) -> bool:
        """Whether the request bears the server key."""
        expected = self._settings.server_key
        return expected is not None and hmac.compare_digest(_bearer(request).encode(), expected.encode())

    async def user_of_request(self, request: web.Request) -> str:
        """By the token or the key that it bears, as for a connection. Empty for a guest. Raises `Denied`."""
        proof, subject = _bearer(request), None
        if self.tokens:
            await self.tokens.fetch_key(proof)
            subject = _verify(self.tokens, proof).subject
        return "" if "identity" in self._settings.disable else _user(subject, proof)

    def _name(self, identity: Identity | None, typed: object) -> str:
        """A name from a token is cut to the limit, since its player cannot change it."""
        limit = self._settings.max_name_length
        if identity and isinstance(identity.name, str | int) and (name := clean_name(identity.name)):
            return as_person(name)[:limit].strip()
        if not isinstance(typed, str | int | None):
            raise Denied("auth.name must be text")
        if len(name := clean_name(typed)) > limit:
            count_refusal("text_length")
            raise Denied(f"auth.name is longer than {limit} characters")
        return as_person(name)[:limit].strip()

    def _is_load_test(self, token: object) -> bool:
        if token is None:
            return False
        expected = self._settings.loadtest_token
        if not expected or not hmac.compare_digest(str(token).strip().encode(), expected.encode()):
            count_refusal("token")
            raise Denied("auth.loadtest is not this server's SALAS_LOADTEST_TOKEN")
        return True


def _bearer(request: web.Request) -> str:
    scheme, _, proof = request.headers.get("Authorization", "").strip().partition(" ")
    return proof.strip().encode(errors="replace").decode() if scheme.lower() == "bearer" else ""


def _verify(tokens: TokenVerifier, token: object) -> Identity:
    try:
        return tokens.verify(token)
    except jwt.PyJWTError as error:
        count_refusal("token")
        raise Denied(f"auth.token is not valid: {error}" if token else "auth.token is required") from None


def _user(subject: str | None, key: object) -> str:
    if subject is not None:
        return user_of(subject) if subject else ""
    if key is None or key == "":
        return ""
    if not isinstance(key, str) or len(key.strip()) < MIN_KEY_LENGTH:
        raise Denied(f"auth.key must be at least {MIN_KEY_LENGTH} random characters")
    return public_id("key", key.strip())


def _is_among(request: web.Request, origins: tuple[str, ...]) -> bool:
    """Also true if the request names the gateway's own origin, or none."""
    if "*" in origins or not (origin := canonical_origin(request.headers.get("Origin", ""))):
        return True
    return origin in (*origins, canonical_origin(f"{origin.partition('://')[0]}://{request.host}"))


def _is_true(value: object) -> bool:
    return value is True or (isinstance(value, str) and value.strip().lower() == "true")


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    """Some balancers write the client's port too."""
    text = text.strip(' \t"')
    if found := _WITH_PORT.fullmatch(text):
        text = found[1] or found[2]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
