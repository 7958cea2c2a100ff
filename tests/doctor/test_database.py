"""The doctor on a private PostgreSQL, with roles and schemas that are really set up wrongly."""

from salas_cli.doctor import database as checks
from salas_cli.launcher import free_port
from services.history.sql.database import Database
from shared.settings import load
from tests.doctor.steps import Report
from tests.support import sql


def examine(url):
    return Report.of(checks.check(url))


async def migrate(url):
    database = Database(load(database_url=url))
    await database.prepare()
    await database.close()


async def test_a_good_one_passes_before_and_after_its_tables_are_made(database_url):
    before = await examine(database_url)
    assert (
        await sql.value(database_url, "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()")
        == 0
    )
    await migrate(database_url)
    after = await examine(database_url)
    assert before.passed == after.passed == {"connection", "persistence", "permissions", "schema"}
    assert "will create" in before[-1].found and "up to date" in after[-1].found


async def test_a_wrong_url(postgres, database_url):
    for url, problem, words in [
        (f"postgresql://salas@127.0.0.1:{free_port()}/postgres", "FAIL connection", "cannot reach"),
        (postgres.url.replace("salas@", "stranger@"), "FAIL connection", "Correct the login"),
        (postgres.url.replace("/postgres", "/absent"), "FAIL connection", "does not exist"),
        (f"{postgres.url}?sslmode=sometimes", "FAIL connection", "sslmode"),
        (f"{postgres.url}?search_path=absent", "FAIL permissions", "search_path, absent"),
        (
            f"{database_url}&options=-c%20default_transaction_read_only%3Don",
            "FAIL connection",
            "at the primary",
        ),
        (
            f"{database_url}&options=-c%20synchronous_commit%3Doff",
            "warn persistence",
            "Switch synchronous_commit on",
        ),
    ]:
        report = await examine(url)
        assert report.problems == [problem] and words in report.text


async def test_the_advice_mends_missing_privileges(database_url):
    role = await sql.value(database_url, "SELECT current_schema()")
    await sql.execute(database_url, f"CREATE ROLE {role} LOGIN; GRANT USAGE ON SCHEMA {role} TO {role}")
    url = database_url.replace("salas@", f"{role}@")
    assert (await examine(url)).problems == ["FAIL permissions"]

    await migrate(database_url)
    for problem in ("FAIL permissions", "warn permissions"):
        report = await examine(url)
        assert report.problems == [problem]
        await sql.execute(database_url, report.advised("Run: (.*)"))
    assert (await examine(url)).problems == []
    await migrate(url)


async def test_a_schema_from_a_newer_release(database_url):
    await migrate(database_url)
    await sql.execute(database_url, "UPDATE salas_schema_version SET version_num = '999'")
    assert (await examine(database_url)).problems == ["FAIL schema"]
