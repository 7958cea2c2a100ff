"""From SALAS_DATABASE_URL to a connection. libpq reads the URL, so it means what it does in psql."""

import os
import re
import ssl
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

import psycopg
from psycopg.conninfo import conninfo_to_dict

from shared.errors import StartupError

CONNECT_SECONDS = 2
"""For each host. It is the least that libpq allows, and leaves a read the time to try a second host."""

_SEARCH_PATH = re.compile(r"(?<=[?&])search_path=([^&]*)&?")
_AT_SIGN_AFTER_LOGIN = re.compile(r"\w+://(?:[^@/]*@)?+[^?]*@")
_ENCODE = "percent-encode any special characters in the user name and the password"


class Connection(psycopg.AsyncConnection[Any]):
    async def cancel_safe(self, *, timeout: float = 0) -> None:
        """psycopg calls this when a query's task is cancelled, and would wait 10 s for a silent server."""
        await self.close()


class Address(NamedTuple):
    parameters: dict[str, Any]
    """libpq's."""
    search_path: str | None
    """Each transaction must set it, since a pooler refuses it at the start and may not keep it later."""

    async def connect(self) -> Connection:
        """To a host that takes writes or, if none does, to one that can still be read."""
        if _given(self.parameters, "target_session_attrs", "PGTARGETSESSIONATTRS"):
            return await self._connect()
        try:
            return await self._connect(target_session_attrs="read-write")
        except psycopg.OperationalError as error:
            if "session is read-only" not in str(error):
                raise
        return await self._connect()

    async def _connect(self, **more: Any) -> Connection:
        connection = await Connection.connect(**self.parameters, **more)
        # A prepared statement would stay behind on one of a pooler's connections. A pooler makes up its pid.
        if await (await connection.execute("SELECT pg_backend_pid()")).fetchone() != (
            connection.info.backend_pid,
        ):
            connection.prepare_threshold = None
        if not (connection.info.parameter_status("DateStyle") or "").startswith("ISO"):
            # psycopg reads times in no other style.
            await connection.execute("SET DateStyle = ISO")
        await connection.commit()
        return connection


def read_url(url: str) -> Address:
    search_paths = _SEARCH_PATH.findall(url)
    parameters = _parse(_SEARCH_PATH.sub("", url))
    parameters.setdefault("fallback_application_name", "salas")
    parameters["client_encoding"] = "UTF8"
    if not _given(parameters, "connect_timeout", "PGCONNECT_TIMEOUT"):
        parameters["connect_timeout"] = CONNECT_SECONDS
    if _given(parameters, "sslmode", "PGSSLMODE") == "verify-full" and not _has_roots(parameters):
        parameters["sslrootcert"] = "system"
    if _given(parameters, "sslrootcert", "PGSSLROOTCERT") == "system":
        _locate_system_roots()
    return Address(parameters, unquote_plus(search_paths[-1]) or None if search_paths else None)


def _parse(url: str) -> dict[str, Any]:
    try:
        parameters = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError) as error:
        raise StartupError(f"bad SALAS_DATABASE_URL: {_fault(url, str(error))}") from None
    # libpq would take a part of such a password for a host or a port, and quote it in its errors.
    if _AT_SIGN_AFTER_LOGIN.match(url):
        raise StartupError(f"bad SALAS_DATABASE_URL: {_ENCODE}")
    if not re.fullmatch(r"[\d, ]*", str(parameters.get("port", ""))):
        raise StartupError(f"bad SALAS_DATABASE_URL: a port is not a number; check it, and {_ENCODE}")
    return parameters


def _fault(url: str, message: str) -> str:
    """libpq's message quotes the faulty part of the URL, which may be a part of the password."""
    unknown = re.match(r'invalid URI query parameter: "(\w+)"', message)
    if unknown and not re.search(r"\?.*(@|password=)", url):
        return f"libpq has no parameter {unknown[1]}; give a server's setting as options=-c%20NAME%3DVALUE"
    reason = re.split(r"""[:"'\n]""", message)[0].strip()
    return f"libpq cannot read it ({reason}); check its form, and {_ENCODE}"


def _given(parameters: dict[str, Any], name: str, variable: str) -> Any:
    return parameters.get(name) or os.environ.get(variable)


def _has_roots(parameters: dict[str, Any]) -> bool:
    """Whether the user has chosen whom to trust, in any of the places where libpq looks."""
    return bool(
        _given(parameters, "sslrootcert", "PGSSLROOTCERT")
        or _given(parameters, "service", "PGSERVICE")
        # Unlike those of `Path`, these functions accept a user who has no home, as in a container.
        or os.path.exists(os.path.expanduser("~/.postgresql/root.crt"))  # noqa: PTH110, PTH111
    )


def _locate_system_roots() -> None:
    """psycopg brings its own OpenSSL, which looks in a folder that no system has. Python's knows better."""
    paths = ssl.get_default_verify_paths()
    for variable, path in (("SSL_CERT_FILE", paths.cafile), ("SSL_CERT_DIR", paths.capath)):
        if path:
            os.environ.setdefault(variable, path)
