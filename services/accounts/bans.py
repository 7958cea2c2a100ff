"""Bans, and the numbered changes from which each gateway keeps its own copy of them."""

import secrets

from shared.accounts import BanChanges
from shared.actions import MAX_ACTIONS, actions_key
from shared.queries import Parameters
from shared.store import Script, Store

PAGE = 2000

_BAN = Script("ban", __package__)
_CHANGES = Script("ban_changes", __package__)
_SECRET = Script("secret", __package__)


async def change(store: Store, parameters: Parameters) -> bool:
    """Returns False if a later change has overtaken it. An operator's comes with an `action` to list."""
    keys = [*_keys(store), actions_key(store.keys.prefix, "bans")]
    arguments = parameters["user"], parameters["banned"], parameters["issued"], parameters.get("action", "")
    return bool(await store.run_one(_BAN, keys, *arguments, MAX_ACTIONS, replicated=True))


async def changes(store: Store, parameters: Parameters) -> BanChanges:
    cursor = int(parameters["cursor"])
    secret_key = f"{store.keys.prefix}:{{bans}}:secret"
    found, secret = await store.run_one(_CHANGES, [*_keys(store), secret_key], cursor, PAGE)
    secret = secret or await store.run_one(_SECRET, [secret_key], secrets.token_hex(16))
    users = {user.decode(): bool(banned) for user, _, banned in found}
    return BanChanges(users, found[-1][1] if found else cursor, len(found) == PAGE, secret.decode())


def _keys(store: Store) -> list[str]:
    return [f"{store.keys.prefix}:{{bans}}:{name}" for name in ("users", "changes")]
