"""`GET /api/lookup`: from a code as someone typed it to the rooms that it may mean."""

import msgspec
import structlog

from services.gateway.api import calls, codes
from services.gateway.connection.registry import ConnectionRegistry
from shared import api
from shared.codes import code_time_limit
from shared.logs import describe
from shared.messages import RoomId
from shared.metrics import count_refusal
from shared.time_limit import OutOfTime

log = structlog.get_logger()


async def search(registry: ConnectionRegistry, typed: str, address: str | None) -> tuple[int, bytes]:
    """Each guess that finds nothing counts as a wrong code, or this would be the cheap way to try many."""
    quota = registry.limits.wrong_codes
    # The time limit takes in the wait behind the address's other searches.
    async with calls.answered_within(calls.QUERY_SECONDS), quota.lock(address):
        _refuse_if_guessing(registry, address)
        for guess in _guesses(registry, typed) or [[]]:
            _refuse_if_guessing(registry, address)
            document = await registry.bus_client.query(
                "lookup", candidates=msgspec.json.encode(guess).decode()
            )
            if document.status != 200 or msgspec.json.decode(document.body)["items"]:
                break
            quota.charge(address)
    return document.status, document.body


def _refuse_if_guessing(registry: ConnectionRegistry, address: str | None) -> None:
    if not registry.limits.wrong_codes.allows(address):
        count_refusal("wrong_codes")
        raise api.ApiError("api_rate", "Too many wrong codes: wait a minute")


def _guesses(registry: ConnectionRegistry, typed: str) -> list[list[RoomId]]:
    settings = registry.settings
    try:
        with code_time_limit(settings):
            return codes.guesses(typed, registry.catalogue.games.values(), settings.max_name_length)
    except OutOfTime as error:
        log.error("reading a room code ran past its budget", cause="timeout", **describe(error))
        return []
