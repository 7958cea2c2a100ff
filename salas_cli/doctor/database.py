"""Checks of PostgreSQL: that history can be written to it, and is kept. They only read."""

import asyncio
from typing import Any

import psycopg
from psycopg.rows import dict_row

from salas_cli.doctor.findings import Finding, Findings, failure, first_line, ok, warning
from services.history.sql import database
from services.history.sql.postgresql import Connection, read_url
from services.history.sql.tables import metadata
from shared.errors import StartupError

STEP_SECONDS = 10
VERSION_TABLE = "salas_schema_version"
PRIVILEGES = ["SELECT", "INSERT", "UPDATE", "DELETE"]

_ADVICE = {
    database.UNREACHABLE: "Check the host, the port and sslmode in SALAS_DATABASE_URL, and any firewall.",
    database.SILENT: "Check that the server is running, and any firewall.",
    database.PASSWORD: (
        "Correct the login in SALAS_DATABASE_URL, and percent-encode its special characters. "
        "Check that pg_hba.conf lets it in."
    ),
    database.TLS: (
        "Check that the server has TLS, and a certificate for the host in SALAS_DATABASE_URL. "
        "For a private authority add sslrootcert=FILE. channel_binding needs a login by SCRAM."
    ),
    database.READ_ONLY: (
        "Point SALAS_DATABASE_URL at the primary, and switch default_transaction_read_only off."
    ),
    database.MISSING: "Create it: Salas makes its tables, but not the database.",
    database.PERMISSION: "Grant that privilege to the user in SALAS_DATABASE_URL.",
}
_FACTS = """
    SELECT quote_ident(current_user) AS role, quote_ident(current_schema()) AS schema,
        has_schema_privilege(current_schema(), 'CREATE') AS may_create,
        current_setting('search_path') AS search_path,
        current_setting('transaction_read_only') = 'on' AS read_only,
        array(
            SELECT name FROM pg_settings
            WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off' ORDER BY name
        ) AS switched_off
"""
_WITHHELD = """
    SELECT DISTINCT name FROM unnest(%s::text[]) AS name, unnest(%s::text[]) AS privilege
    WHERE NOT has_table_privilege(to_regclass(name), privilege) ORDER BY name
"""
_NOT_OWNED = """
    SELECT name FROM unnest(%s::text[]) AS name JOIN pg_class ON pg_class.oid = to_regclass(name)
    WHERE NOT pg_has_role(relowner, 'USAGE') ORDER BY name
"""


async def check(url: str) -> Findings:
    try:
        address = read_url(url)
        async with await address.connect() as connection, asyncio.timeout(STEP_SECONDS):
            if address.search_path:
                await connection.execute("SELECT set_config('search_path', %s, true)", [address.search_path])
            findings = await _inspect(connection)
    except StartupError as error:
        findings = [failure("connection", str(error), "The manual's page on history has its form.")]
    except (psycopg.Error, OSError) as error:
        cause = database.cause_of(error, error)
        advice = _ADVICE.get(cause, "Check the parameters of SALAS_DATABASE_URL, and the server's log.")
        findings = [failure("connection", f"{cause.text}: {first_line(error)}", advice)]
    for finding in findings:
        yield finding


async def _column(connection: Connection, query: str, *arguments: object) -> list[Any]:
    return [row[0] async for row in await connection.execute(query, arguments)]


async def _inspect(connection: Connection) -> list[Finding]:
    (facts,) = await (await connection.cursor(row_factory=dict_row).execute(_FACTS)).fetchall()
    if facts["read_only"]:
        return [failure("connection", database.READ_ONLY.text, _ADVICE[database.READ_ONLY])]
    findings = [ok("connection", "it takes writes"), _persistence(facts["switched_off"])]
    if not facts["schema"]:
        found = f"no schema in the search_path, {facts['search_path']}, exists and may be used"
        return [*findings, failure("permissions", found, f"Create it, with {facts['role']} as its owner.")]
    tables = [VERSION_TABLE, *metadata.tables]
    if withheld := await _column(connection, _WITHHELD, tables, PRIVILEGES):
        grant = f"GRANT {', '.join(PRIVILEGES)} ON {', '.join(withheld)} TO {facts['role']}"
        return [
            *findings,
            failure("permissions", "it withholds privileges on Salas's tables", f"Run: {grant}"),
        ]
    version = None
    if any(await _column(connection, "SELECT to_regclass(%s)::text", VERSION_TABLE)):
        version = next(iter(await _column(connection, f"SELECT version_num FROM {VERSION_TABLE}")), None)
    versions = database.schema_versions()
    not_owned = await _column(connection, _NOT_OWNED, tables)
    permissions = _permissions(facts, not_owned, migrates=version != versions[0])
    return [*findings, permissions, _schema(version, versions)]


def _persistence(switched_off: list[str]) -> Finding:
    if not switched_off:
        return ok("persistence", "a commit is on disk before it is confirmed")
    found = f"with {' and '.join(switched_off)} off, a crash can lose matches that have left Redis"
    return warning("persistence", found, f"Switch {' and '.join(switched_off)} on.")


def _permissions(facts: Any, not_owned: list[str], *, migrates: bool) -> Finding:
    """Only a table's owner may alter it, whatever has been granted."""
    schema, role = facts["schema"], facts["role"]
    statements = [] if facts["may_create"] else [f"GRANT CREATE ON SCHEMA {schema} TO {role}"]
    statements += [f"ALTER TABLE {table} OWNER TO {role}" for table in not_owned]
    if not statements:
        return ok("permissions", f"it may create and write tables in the schema {schema}")
    found = f"it may not {'alter' if facts['may_create'] else 'create'} tables in the schema {schema}"
    advice = f"Run: {'; '.join(statements)}"
    if migrates:
        return failure("permissions", found, advice)
    return warning("permissions", f"{found}, as an upgrade may need to", advice)


def _schema(version: str | None, versions: list[str]) -> Finding:
    if version == versions[0]:
        return ok("schema", "the tables are up to date")
    if version is None or version in versions:
        return ok("schema", "a matchmaker will create or migrate the tables when it starts")
    return failure("schema", database.SCHEMA.text, "Run that release: this one records nothing there.")
