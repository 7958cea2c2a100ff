"""The users who were erased lately. History adds them, and nothing that names one is to be stored anew."""

from collections.abc import Collection

from shared.store.client import Script, Store

_ERASED_AT = Script("erased_at")


async def times(store: Store, users: Collection[str]) -> dict[str, int]:
    """When each of these was erased, for those who were."""
    found = await store.run_one(_ERASED_AT, [store.keys.erased], *users) if users else []
    return {user: at for user, at in zip(users, found, strict=True) if at}
