"""An issuer's public keys, fetched from its JWKS address and kept while that is down."""

import asyncio
import contextlib
from typing import Any, NamedTuple

import aiohttp
import jwt
import msgspec
from cryptography import x509

from shared.health import Cause, Dependency
from shared.proxy import proxy_for

REFRESH_SECONDS = 300
"""So a key that the issuer has withdrawn stops working within this time."""
PAUSE_SECONDS = 1
"""Between two fetches, however many tokens name keys that are not known."""
TIMEOUT_SECONDS = 3

UNREACHABLE = Cause("unreachable", "cannot fetch the keys at SALAS_JWT_JWKS_URL")
NO_KEYS = Cause("no_keys", "SALAS_JWT_JWKS_URL has no public key for signatures")

_RSA = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]


class PublicKey(NamedTuple):
    key: Any
    algorithms: list[str]


def read_keys(document: dict[str, Any]) -> dict[str, PublicKey]:
    """By id, from a JWK set or from Firebase's map of X.509 certificates. Keys of no use are passed over."""
    keys = {}
    is_set = isinstance(document.get("keys"), list)
    if not is_set and not all(str(entry).startswith("-----BEGIN") for entry in document.values()):
        raise msgspec.ValidationError("it is not a list of keys")
    for name, entry in enumerate(document["keys"]) if is_set else document.items():
        with contextlib.suppress(jwt.PyJWTError, ValueError, TypeError, KeyError, AttributeError):
            if not is_set:
                keys[str(name)] = PublicKey(x509.load_pem_x509_certificate(entry.encode()).public_key(), _RSA)
            # A secret or a private key that anyone can fetch proves nothing.
            elif entry.get("use", "sig") == "sig" and entry["kty"] != "oct" and "d" not in entry:
                jwk = jwt.PyJWK(entry)
                algorithms = _RSA if jwk.key_type == "RSA" and "alg" not in entry else [jwk.algorithm_name]
                keys[str(jwk.key_id or name)] = PublicKey(jwk.key, algorithms)
    return keys


class KeySet:
    def __init__(self, url: str) -> None:
        self.keys: dict[str, PublicKey] = {}
        self.is_current = False
        """Whether the last fetch brought the issuer's list, even an empty one."""
        self._url = url
        self._health = Dependency("JWKS", (UNREACHABLE, NO_KEYS))
        self._is_wanted = asyncio.Event()
        self._next_fetch = asyncio.Event()
        """Set at the end of the next fetch that begins."""

    @property
    def problem(self) -> str | None:
        """Why the last fetch failed, or that there has been none."""
        return self._health.cause.text if self._health.cause else None if self.keys else UNREACHABLE.text

    def find(self, key_id: str | None) -> PublicKey | None:
        """A token need not name the key if there is only one."""
        if key_id is None:
            return next(iter(self.keys.values())) if len(self.keys) == 1 else None
        return self.keys.get(key_id)

    async def refresh(self) -> None:
        self._is_wanted.set()
        await self._next_fetch.wait()

    async def run(self) -> None:
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
        async with aiohttp.ClientSession(timeout=timeout, proxy=proxy_for(self._url)) as session:
            while True:
                fetched, self._next_fetch = self._next_fetch, asyncio.Event()
                self._is_wanted.clear()
                await self._fetch(session)
                fetched.set()
                await asyncio.sleep(PAUSE_SECONDS)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(PAUSE_SECONDS if self.problem else REFRESH_SECONDS):
                        await self._is_wanted.wait()

    async def _fetch(self, session: aiohttp.ClientSession) -> None:
        try:
            async with session.get(self._url, raise_for_status=True) as response:
                keys = read_keys(msgspec.json.decode(await response.read(), type=dict[str, Any]))
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
            self.is_current = False
            cause = NO_KEYS if isinstance(error, msgspec.DecodeError) else UNREACHABLE
            return self._health.lost(self._url, cause, error)
        self.keys, self.is_current = keys, True
        if not keys:
            return self._health.lost(self._url, NO_KEYS, "it lists none that Salas can use")
        return self._health.found(self._url)
