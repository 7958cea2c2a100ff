"""Runs a test's own SQL on a PostgreSQL."""

from psycopg.rows import dict_row

from services.history.sql.postgresql import read_url


async def execute(url, statements):
    """The rows that the first statement returns, if any."""
    address = read_url(url)
    async with await address.connect() as connection:
        await connection.set_autocommit(True)
        if address.search_path:
            await connection.execute("SELECT set_config('search_path', %s, false)", [address.search_path])
        cursor = await connection.cursor(row_factory=dict_row).execute(statements)
        return await cursor.fetchall() if cursor.description else []


async def value(url, query):
    (row,) = await execute(url, query)
    (only,) = row.values()
    return only
