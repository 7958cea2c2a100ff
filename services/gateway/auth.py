"""Who a client is: its address, its origin, its token and its identity."""

import hashlib
import hmac
import re
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import jwt
from aiohttp import web

from services.gateway.peer import Handshake
from shared.errors import StartupError
from shared.metrics import count_refusal
from shared.settings import Settings

MIN_KEY_LENGTH = 16
MAX_FLAGS = 8
MAX_FLAG_LENGTH = 32
CLOCK_SKEW_SECONDS = 30
"""How far the clock of a token's issuer may be from ours."""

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


def public_id(kind: str, secret: str) -> str:
    """An id that anyone may know, and from which nobody can get back to the secret."""
    return urlsafe_b64encode(hashlib.sha256(f"{kind}:{secret}".encode()).digest()[:15]).decode()


def new_pid(client: ClientInfo, secret: str) -> str:
    """Under a token, the pid names its subject. The seat goes by the hash of all of it, so that stays."""
    return secret if client.subject is None else f"{secret}.{public_id(secret, client.subject)}"


def may_use_pid(client: ClientInfo, pid: str) -> bool:
    secret, bound, _ = pid.partition(".")
    return not bound or client.subject is None or pid == new_pid(client, secret)


class Authenticator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._jwt_key = None
        if settings.jwt_key:
            try:
                self._jwt_key = jwt.get_algorithm_by_name(settings.jwt_algorithm).prepare_key(
                    settings.jwt_key
                )
            except (NotImplementedError, jwt.PyJWTError, ValueError, TypeError):
                raise StartupError("bad SALAS_JWT_KEY: it is not a key for SALAS_JWT_ALGORITHM") from None

    def origin_allowed(self, request: web.Request) -> bool:
        """The gateway's own page is always allowed, and so is a client that is no browser and names none."""
        origin, allowed = request.headers.get("Origin", "").lower(), self._settings.origins
        if "*" in allowed or origin in allowed or _is_same_origin(request):
            return True
        count_refusal("origin")
        return False

    def is_recovering_browser(self, request: web.Request) -> bool:
        """Whether to offer recovery unasked. A Flutter web app looks like any page, but for its origin."""
        origins, headers = self._settings.recovery_origins, request.headers
        if "recovery" in request.query:
            return _is_true(request.query["recovery"])
        return headers.get("User-Agent", "").startswith("Mozilla/") and (
            "*" in origins or _is_same_origin(request) or headers.get("Origin", "").lower() in origins
        )

    def address(self, request: web.Request) -> str:
        """The nearest hop that is not one of our proxies. Anything beyond it is the client's own claim."""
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
        subject = None if test or self._jwt_key is None else self._subject(auth.get("token"))
        user = "" if test else _user(subject, auth.get("key"))
        if not isinstance(typed := auth.get("name"), str | int | None):
            raise Denied("auth.name must be text")
        name = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", "" if typed is None else str(typed)).split())
        if len(name) > settings.max_name_length:
            count_refusal("text_length")
            raise Denied(f"auth.name is longer than {settings.max_name_length} characters")
        flags = [key for key, value in auth.items() if _is_true(value) and len(key) <= MAX_FLAG_LENGTH]
        wants_recovery = "recovery" in flags if "recovery" in auth else handshake.browser
        return ClientInfo(
            address=None if test else handshake.address,
            user="" if "identity" in settings.disable else user,
            name=name,
            flags=tuple(flag for flag in flags if flag != "recovery")[:MAX_FLAGS],
            recovery=handshake.can_recover
            and (wants_recovery if settings.recovery == "auto" else settings.recovery == "on"),
            test=test,
            subject=subject,
        )

    def _is_load_test(self, token: object) -> bool:
        if token is None:
            return False
        expected = self._settings.loadtest_token
        if not expected or not hmac.compare_digest(str(token).strip().encode(), expected.encode()):
            count_refusal("token")
            raise Denied("auth.loadtest is not this server's SALAS_LOADTEST_TOKEN")
        return True

    def _subject(self, token: object) -> str:
        settings = self._settings
        try:
            claims = jwt.decode(
                re.sub(r"(?i)^\s*bearer\s+", "", str(token or "")).strip(),
                self._jwt_key or "",
                algorithms=[settings.jwt_algorithm],
                audience=settings.jwt_audience,
                issuer=settings.jwt_issuer,
                leeway=CLOCK_SKEW_SECONDS,
                # As in Node.js's jsonwebtoken, `iat` only informs, and `sub` may be a number.
                options={"verify_aud": bool(settings.jwt_audience), "verify_iat": False, "verify_sub": False},
            )
        except jwt.PyJWTError as error:
            count_refusal("token")
            raise Denied(f"auth.token is not valid: {error}" if token else "auth.token is required") from None
        return "" if claims.get("sub") is None else str(claims["sub"])


def _user(subject: str | None, key: object) -> str:
    if subject is not None:
        return public_id("subject", subject) if subject else ""
    if key is None or key == "":
        return ""
    if not isinstance(key, str) or len(key.strip()) < MIN_KEY_LENGTH:
        raise Denied(f"auth.key must be at least {MIN_KEY_LENGTH} random characters")
    return public_id("key", key.strip())


def _is_same_origin(request: web.Request) -> bool:
    origin = request.headers.get("Origin", "").lower()
    return not origin or origin.partition("://")[2] == request.host.lower()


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
