"""`salas export`, and the way in which a command opens history's database."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from msgspec.structs import replace

from salas_cli.flags import with_locations
from services.history.schema import SQLITE_FILE, Position
from shared import logs
from shared.errors import StartupError, without_password
from shared.settings import Settings
from shared.store import StoreError

if TYPE_CHECKING:
    from services.history.sql.database import Database

PAGE = 100

Since = Annotated[str, typer.Option(metavar="TIME", help="Only matches that ended then or later.")]
Until = Annotated[
    str, typer.Option(metavar="TIME", help="Only matches that ended before then, or on that day.")
]


@with_locations
def export(settings: Settings, since: Since = "", until: Until = "") -> None:
    """Write the history to standard output as JSON Lines: each match with its replay, oldest first.

    A TIME is a date such as 2026-01-31, or a time in ISO 8601. It is in UTC unless it says otherwise.
    """
    start = _milliseconds("--since", since) if since.strip() else 0
    end = _milliseconds("--until", until, whole_day=True) if until.strip() else sys.maxsize
    if start >= end:
        raise StartupError("--since must be before --until")
    # A failure is reported once, and is not tried again as the store's warning would promise.
    logs.configure(settings.model_copy(update={"log_level": "error"}), "history")
    asyncio.run(_write(settings, start, end))


@contextlib.asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator["Database"]:
    # `salas --help` imports this file, and should not pay for loading SQLAlchemy.
    from services.history.sql.database import Database

    if not settings.has_database:
        raise StartupError("set SALAS_DATABASE_URL (or --database-url), or the --data-dir of `salas up`")
    if settings.data_dir and not settings.database_url:
        # Opening it would make an empty history, and the command would seem to have worked.
        if not settings.data_dir.is_dir():
            raise StartupError(f"there is no folder {settings.data_dir}")
        if not (settings.data_dir / SQLITE_FILE).exists():
            raise StartupError(f"Salas has kept no history in {settings.data_dir}")
    database = Database(settings)
    try:
        await database.prepare()
        yield database
    except StoreError as error:
        detail = str(error.__cause__).partition("\n")[0]
        raise StartupError(without_password(f"cannot read the history: {error}: {detail}")) from None
    finally:
        await database.close()


async def _write(settings: Settings, start: int, end: int) -> None:
    from services.history.sql import reads

    encoder, output = msgspec.json.Encoder(), sys.stdout.buffer
    after: Position | None = Position(start, "")
    async with open_database(settings) as database:
        while after and after.order < end:
            async with database.reading() as connection:
                page = await reads.list_matches(connection, reads.MatchFilter(), PAGE, after, backwards=False)
                matches, _, after = page
                # A match may be trimmed between the two reads.
                replays = await reads.replays(connection, [m.id for m in matches if m.ended < end])
            for match in matches:
                # An export of the same days is the same, whoever has been renamed since.
                match.participants = [replace(each, latest_name=None) for each in match.participants]
            output.write(
                encoder.encode_lines(m.with_replay(replays[m.id]) for m in matches if m.id in replays)
            )
        output.flush()


def _milliseconds(flag: str, text: str, *, whole_day: bool = False) -> int:
    text = text.strip().upper()
    try:
        moment = datetime.fromisoformat(text)
        moment += timedelta(days=whole_day and len(text) <= len("2026-01-31"))
    except (ValueError, OverflowError):
        raise StartupError(f"bad {flag}: expected a date such as 2026-01-31, or 2026-01-31T18:00Z") from None
    return max(0, round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
