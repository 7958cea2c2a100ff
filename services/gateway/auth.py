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


def public_id(kind: str, secret: str) -> str:
    """An id that anyone may know, and from which nobody can get back to the secret."""
    return urlsafe_b64encode(hashlib.sha256(f"{kind}:{secret}".encode()).digest()[:15]).decode()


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
        if (
            not origin
            or "*" in allowed
            or origin in allowed
            or origin.partition("://")[2] == request.host.lower()
        ):
            return True
        count_refusal("origin")
        return False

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
        user = self._user(auth.get("token"), auth.get("key"), test)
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
        )

    def _is_load_test(self, token: object) -> bool:
        if token is None:
            return False
        expected = self._settings.loadtest_token
        if not expected or not hmac.compare_digest(str(token).strip().encode(), expected.encode()):
            count_refusal("token")
            raise Denied("auth.loadtest is not this server's SALAS_LOADTEST_TOKEN")
        return True

    def _user(self, token: object, key: object, test: bool) -> str:
        if test:
            return ""
        if self._jwt_key is not None:
            subject = self._subject(token)
            return public_id("subject", subject) if subject else ""
        if key is None or key == "":
            return ""
        if not isinstance(key, str) or len(key.strip()) < MIN_KEY_LENGTH:
            raise Denied(f"auth.key must be at least {MIN_KEY_LENGTH} random characters")
        return public_id("key", key.strip())

    def _subject(self, token: object) -> str:
        settings = self._settings
        try:
            claims = jwt.decode(
                str(token or "").strip().removeprefix("Bearer "),
                self._jwt_key or "",
                algorithms=[settings.jwt_algorithm],
                audience=settings.jwt_audience,
                issuer=settings.jwt_issuer,
                options={"verify_aud": bool(settings.jwt_audience)},
            )
        except jwt.PyJWTError as error:
            count_refusal("token")
            raise Denied(f"auth.token is not valid: {error}" if token else "auth.token is required") from None
        return str(claims.get("sub", ""))


def _is_true(value: object) -> bool:
    return value is True or (isinstance(value, str) and value.strip().lower() == "true")


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
