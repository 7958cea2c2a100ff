"""`GET /server/users/{account}`: all that is kept of a user, from pages that the bus can carry."""

import msgspec
from msgspec import Raw

from services.gateway.api import calls
from services.gateway.connection.registry import ConnectionRegistry

PAGE = "500"


class _Page(msgspec.Struct):
    items: list[Raw]
    next: str | None = None


async def of_user(registry: ConnectionRegistry, user: str) -> bytes:
    async def every(query: str) -> list[Raw]:
        items, cursor = list[Raw](), ""
        while True:
            body = await calls.fetch(registry, query, {"user": user, "limit": PAGE, "cursor": cursor})
            page = msgspec.json.decode(body, type=_Page)
            items += page.items
            if not (cursor := page.next or ""):
                return items

    stored = msgspec.json.decode(await calls.fetch(registry, "export", {"user": user}), type=dict[str, Raw])
    lists = {
        "rooms": await every("seats"),
        "matches": await every("player_matches"),
        "ledger": await every("ledger"),
    }
    return msgspec.json.encode({"user": user, "banned": user in registry.feed.banned} | stored | lists)
