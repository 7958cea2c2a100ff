"""Checks a player's JWT, and picks from it what the operator has chosen."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import jwt

from services.gateway.auth.jwks import KeySet, PublicKey
from shared.errors import StartupError
from shared.settings import NO_AUDIENCE, Settings

CLOCK_SKEW_SECONDS = 30
"""How far the clock of a token's issuer may be from ours."""
LARGEST = 2**63


class Identity(NamedTuple):
    subject: str
    """Empty if the token has none."""
    name: object
    claims: dict[str, Any]


class TokenVerifier:
    def __init__(self, settings: Settings) -> None:
        self.key_set = KeySet(settings.jwt_jwks_url) if settings.jwt_jwks_url else None
        self._settings = settings
        self._key = _fixed_key(settings) if settings.jwt_key else None

    async def fetch_key(self, token: object) -> bool:
        """Wait for fresh keys if the token names an unknown one. Returns False if they cannot be had."""
        try:
            if self.key_set is None or self.key_set.find(jwt.get_unverified_header(_bare(token)).get("kid")):
                return True
        except jwt.PyJWTError:
            return True
        await self.key_set.refresh()
        return self.key_set.is_current

    def verify(self, token: object) -> Identity:
        """Raises a PyJWTError that says why not."""
        settings, text = self._settings, _bare(token)
        key = self.key_set.find(jwt.get_unverified_header(text).get("kid")) if self.key_set else self._key
        if key is None:
            raise jwt.InvalidTokenError("its key is not among the issuer's")
        claims = jwt.decode(
            text,
            key.key,
            algorithms=key.algorithms,
            # Given no audience to check for, PyJWT refuses a token that names one.
            audience=None if settings.jwt_audience == (NO_AUDIENCE,) else settings.jwt_audience,
            issuer=settings.jwt_issuer,
            leeway=CLOCK_SKEW_SECONDS,
            # As in Node.js's jsonwebtoken, `iat` only informs, and `sub` may be a number.
            options={"verify_aud": bool(settings.jwt_audience), "verify_iat": False, "verify_sub": False},
        )
        for requirement in (*settings.jwt_required_claims, *(["sub"] if self.key_set else [])):
            _require(claims, requirement)
        chosen = {name: _storable(_claim(claims, name)) for name in settings.jwt_claims}
        return Identity(
            "" if claims.get("sub") is None else _storable(str(claims["sub"])),
            _storable(_claim(claims, settings.jwt_name_claim)) if settings.jwt_name_claim else None,
            {name: value for name, value in chosen.items() if value is not None},
        )


def _fixed_key(settings: Settings) -> PublicKey:
    text = settings.jwt_key or ""
    if "PRIVATE KEY" in text:
        raise StartupError(
            "bad SALAS_JWT_KEY: it is a private key, and Salas must be given only the public one"
        )
    try:
        key = jwt.get_algorithm_by_name(settings.jwt_algorithm).prepare_key(text)
    except (NotImplementedError, jwt.PyJWTError, ValueError, TypeError):
        raise StartupError("bad SALAS_JWT_KEY: it is not a key for SALAS_JWT_ALGORITHM") from None
    return PublicKey(key, [settings.jwt_algorithm])


def _bare(token: object) -> str:
    return re.sub(r"(?i)^\s*bearer\s+", "", str(token or "")).strip()


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """`a.b` is inside the claim `a`, unless a claim has that very name, as Auth0's have."""
    if name in claims:
        return claims[name]
    outer, _, rest = name.partition(".")
    return _claim(claims[outer], rest) if rest and isinstance(claims.get(outer), dict) else None


def _require(claims: Mapping[str, Any], requirement: str) -> None:
    """A list meets `NAME=VALUE` if it has that value."""
    name, has_value, wanted = (part.strip() for part in requirement.partition("="))
    found = _claim(claims, name)
    if found is None or found == "":
        raise jwt.InvalidTokenError(f"it has no `{name}`")
    values = found if isinstance(found, list) else [found]
    if has_value and not any(
        str(v).lower() == wanted.lower() if type(v) is bool else str(v) == wanted for v in values
    ):
        raise jwt.InvalidTokenError(f"its `{name}` is not the one that this server requires")


def _storable(value: Any) -> Any:
    """JSON can hold what MessagePack cannot: half of a surrogate pair, and an integer of any size."""
    match value:
        case str():
            return value.encode(errors="replace").decode()
        case int() if abs(value) >= LARGEST:
            return str(value)
        case list():
            return [_storable(each) for each in value]
        case dict():
            return {_storable(name): _storable(each) for name, each in value.items()}
    return value
