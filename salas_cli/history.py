"""The commands that work on history directly: `salas export`, and moving it from Redis to a database."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from random import SystemRandom
from typing import Annotated

import msgspec
import typer
from redis.asyncio import Redis

from salas_cli import assemble
from salas_cli.flags import with_settings
from services.history.schema import FORMAT, Position
from services.history.stores import open_history
from services.history.stores.base import History, MatchFilter
from services.history.stores.redis_history import RedisHistory
from shared import logs
from shared.errors import StartupError, without_password
from shared.settings import Settings
from shared.store import Keys, Store, StoreError
from shared.store.records import UnknownFormat

PAGE = 100

Since = Annotated[str, typer.Option(metavar="TIME", help="Only matches that ended then or later.")]
Until = Annotated[
    str, typer.Option(metavar="TIME", help="Only matches that ended before then, or on that day.")
]


@with_settings
def export(settings: Settings, since: Since = "", until: Until = "") -> None:
    """Write the history to standard output as JSON Lines: each match with its replay, oldest first.

    A TIME is a date such as 2026-01-31, or a time in ISO 8601. It is in UTC unless it says otherwise.
    """
    start = _milliseconds("--since", since) if since.strip() else 0
    end = _milliseconds("--until", until, whole_day=True) if until.strip() else sys.maxsize
    if start >= end:
        raise StartupError("--since must be before --until")
    if settings.data_dir and not settings.database_url:
        from services.history.stores.database import SQLITE_FILE

        # Opening it would make an empty history, and the export would seem to have worked.
        if not settings.data_dir.is_dir():
            raise StartupError(f"there is no folder {settings.data_dir}")
        if not (settings.data_dir / SQLITE_FILE).exists():
            raise StartupError(f"Salas has kept no history in {settings.data_dir}")

    async def write(history: History) -> None:
        encoder, output = msgspec.json.Encoder(), sys.stdout.buffer
        after: Position | None = Position(start, "")
        while after and after.order < end:
            matches, _, after = await history.list_matches(MatchFilter(), PAGE, after)
            # A match may be trimmed between the two reads.
            replays = await history.replays([match.id for match in matches if match.ended < end])
            output.write(
                encoder.encode_lines(m.with_replay(replays[m.id], {}) for m in matches if m.id in replays)
            )
        output.flush()

    # Reading a database needs no Redis, and a client connects only when it is used.
    store = (
        Store(Redis(), Keys(settings.prefix), "") if settings.has_database else assemble.real_store(settings)
    )
    _run(settings, store, write)


@with_settings
def move_history(settings: Settings) -> None:
    """Move history from Redis into the database. It can run during play, and again if interrupted."""
    if not settings.database_url:
        raise StartupError("set SALAS_DATABASE_URL (or --database-url) to the database that history moves to")
    from services.history.stores.sql_history import SqlHistory

    async def move(history: History) -> None:
        assert isinstance(history, SqlHistory)
        batches = [batch async for batch in history.move_from_redis()]
        players, matches = (sum(batch[n] for batch in batches) for n in (0, 1))
        print(f"Moved {players:,} players and {matches:,} matches. Redis holds no more history.")

    _run(settings, assemble.real_store(settings), move)


@with_settings
def use_redis_for_history(settings: Settings) -> None:
    """Let matchmakers that have no database record in Redis again. What is in the database stays there."""

    async def allow(history: History) -> None:
        assert isinstance(history, RedisHistory)
        await history.set_format(FORMAT)
        print("Matchmakers with no database may record in Redis again.")

    without = settings.model_copy(update={"database_url": None, "data_dir": None})
    _run(without, assemble.real_store(settings), allow)


def _run(settings: Settings, store: Store, work: Callable[[History], Awaitable[None]]) -> None:
    async def run() -> None:
        history = open_history(settings, store, SystemRandom())
        try:
            await history.prepare()
            await work(history)
        finally:
            await history.close()
            await store.client.aclose()

    # A failure is reported below, and is not tried again as the store's warning would promise.
    logs.configure(settings.model_copy(update={"log_level": "error"}), "history")
    try:
        asyncio.run(run())
    except StoreError as error:
        detail = str(error.__cause__).partition("\n")[0]
        raise StartupError(without_password(f"cannot read the history: {error}: {detail}")) from None
    except UnknownFormat:
        raise StartupError("the history was written by a newer release: use that one") from None


def _milliseconds(flag: str, text: str, *, whole_day: bool = False) -> int:
    text = text.strip().upper()
    try:
        moment = datetime.fromisoformat(text)
        moment += timedelta(days=whole_day and len(text) <= len("2026-01-31"))
    except (ValueError, OverflowError):
        raise StartupError(f"bad {flag}: expected a date such as 2026-01-31, or 2026-01-31T18:00Z") from None
    return max(0, round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
