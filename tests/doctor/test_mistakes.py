"""Mistakes that are easily taken for something else, and passwords that are not percent-encoded."""

import pytest

from salas_cli.launcher import free_port, start_redis
from shared.errors import without_password
from tests.doctor import test_database, test_redis
from tests.support import sql


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("redis://:open sesame@host:1/0", "redis://host:1/0"),
        ("redis://:Xk3?a=9z@host:1/0", "redis://host:1/0"),
        ("amqp://ana:open se/same@host", "amqp://host"),
        ("amqp://ana:a@b c@host?heartbeat=5", "amqp://host"),
        ("redis://host:1?password=a@sesame", "redis://host:1"),
        ("postgresql://ana:x y@host/db?sslmode=require&sslpassword=open sesame", "postgresql://host/db"),
        ("amqp://a:b@one amqp://a:b@two", "amqp://one amqp://two"),
        ("redis://host:1/0?db=1 is down", "redis://host:1/0 is down"),
    ],
)
def test_no_part_of_a_password_is_shown(text, shown):
    assert without_password(text) == shown


@pytest.mark.parametrize(
    ("url", "words"),
    [("redis://{}?bogus=1", "options"), ("redis+sentinel://{}/main", "the primary's name")],
)
async def test_a_redis_url_that_leads_nowhere(url, words):
    report = await test_redis.examine(url.format(f"127.0.0.1:{free_port()}"))
    assert report.problems == ["FAIL connection"] and words in report.text


async def test_a_redis_that_skips_fsync_while_it_rewrites(launcher):
    lines = ["appendfsync always", "maxmemory 100mb", "no-appendfsync-on-rewrite yes"]
    redis = await start_redis(launcher, lines)
    report = await test_redis.examine(redis.url)
    await redis.kill()
    assert report.problems == ["warn persistence"] and "no-appendfsync-on-rewrite no" in report.text


async def test_every_grant_does_not_let_a_role_migrate_the_tables_of_another(database_url):
    await test_database.migrate(database_url)
    role = await sql.value(database_url, "SELECT current_schema()")
    await sql.execute(
        database_url,
        f"CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA {role} TO {role};"
        f"GRANT ALL ON ALL TABLES IN SCHEMA {role} TO {role}",
    )
    url = database_url.replace("salas@", f"{role}@")
    report = await test_database.examine(url)
    await sql.execute(database_url, report.advised("Run: (.*)"))
    assert report.problems == ["warn permissions"] and "may not alter" in report.text
    assert (await test_database.examine(url)).problems == []
