"""The numbered changes from which each gateway keeps its own copy of the bans, and learns of notices."""

import secrets

import msgspec

from services.accounts import bans, notices
from shared.accounts import UserChanges, UserNotice
from shared.queries import Parameters
from shared.store import Script, Store

BANS, NOTICES = 2000, 200
"""In one page."""

_CHANGES = Script("changes", __package__)
_SECRET = Script("secret", __package__)


async def since(store: Store, parameters: Parameters) -> UserChanges:
    after, secret_key = (
        (int(parameters["bans"]), int(parameters["notices"])),
        f"{store.keys.prefix}:{{bans}}:secret",
    )
    keys = [*bans.keys(store), *notices.keys(store), secret_key]
    banned, told, secret = await store.run_one(_CHANGES, keys, after[0], BANS, after[1], NOTICES)
    secret = secret or await store.run_one(_SECRET, [secret_key], secrets.token_hex(16))
    return UserChanges(
        {user.decode(): bool(is_banned) for user, _, is_banned in banned},
        [(msgspec.json.decode(notice, type=UserNotice), left / 1000) for notice, _, left in told if left > 0],
        (banned[-1][1] if banned else after[0], told[-1][1] if told else after[1]),
        len(banned) == BANS or len(told) == NOTICES,
        secret.decode(),
    )
