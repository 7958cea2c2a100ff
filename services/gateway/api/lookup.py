"""`GET /api/lookup`: from a code as someone typed it to the rooms that it may mean."""

import msgspec
import structlog

from services.gateway.api import calls, codes
from services.gateway.connection.registry import ConnectionRegistry
from services.gateway.limits import Sender
from shared import api
from shared.codes import code_time_limit
from shared.logs import describe
from shared.messages import RoomId
from shared.metrics import count_refusal
from shared.time_limit import OutOfTime

log = structlog.get_logger()


async def search(registry: ConnectionRegistry, typed: str, sender: Sender) -> tuple[int, bytes]:
    """Each guess that finds nothing counts as a wrong code, or this would be the cheap way to try many."""
    quota = registry.limits.wrong_codes
    # Those who show no credentials count as one client, so they cannot use up their address's quota.
    sender = Sender(sender.address, sender.client or sender.address or "")
    async with calls.answered_within(calls.QUERY_SECONDS), quota.lock(sender):
        _refuse_if_guessing(registry, sender)
        for guess in _guesses(registry, typed) or [[]]:
            _refuse_if_guessing(registry, sender)
            quota.charge(sender)
            document = await registry.bus_client.query(
                "lookup", candidates=msgspec.json.encode(guess).decode()
            )
            if document.status != 200 or msgspec.json.decode(document.body)["items"]:
                quota.refund(sender)
                break
    return document.status, document.body


def _refuse_if_guessing(registry: ConnectionRegistry, sender: Sender) -> None:
    if not registry.limits.wrong_codes.allows(sender):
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
