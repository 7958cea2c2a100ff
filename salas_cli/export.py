"""`salas export`."""

import asyncio
import sys
from typing import BinaryIO

import msgspec

from salas_cli import assemble
from salas_cli.flags import with_settings
from services.history.schema import ALL_MATCHES, MatchSummary
from services.history.store import HistoryStore
from shared import logs
from shared.errors import StartupError, without_password
from shared.settings import Settings
from shared.store import Store, StoreError
from shared.store.records import UnknownFormat

PAGE = 100


@with_settings
def export(settings: Settings) -> None:
    """Write the history to standard output as JSON Lines: each match with its replay, oldest first."""
    # A failure is reported below, and is not tried again as the store's warning would promise.
    logs.configure(settings.model_copy(update={"log_level": "error"}), "export")
    try:
        asyncio.run(_export(assemble.real_store(settings), sys.stdout.buffer))
    except StoreError as error:
        raise StartupError(without_password(f"cannot read {settings.redis_url}: {error.__cause__}")) from None
    except UnknownFormat:
        raise StartupError("the history was written by a newer release: export it with that one") from None


async def _export(store: Store, output: BinaryIO) -> None:
    history, encoder, after = HistoryStore(store), msgspec.json.Encoder(), None
    async with store.client:
        while True:
            matches, _, after = await history.page(MatchSummary, ALL_MATCHES, PAGE, after)
            # A match may be trimmed between the two reads.
            replays = await history.replays([match.id for match in matches])
            output.write(
                encoder.encode_lines(m.with_replay(replays[m.id]) for m in matches if m.id in replays)
            )
            if after is None:
                return output.flush()
