"""Bans. Gateways learn of them from the `changes`."""

from shared.actions import MAX_ACTIONS, actions_key
from shared.queries import Parameters
from shared.store import Script, Store

_BAN = Script("ban", __package__)


async def change(store: Store, parameters: Parameters) -> bool:
    """Returns False if a later change has overtaken it. An operator's comes with an `action` to list."""
    names = [*keys(store), actions_key(store.keys.prefix, "bans")]
    arguments = parameters["user"], parameters["banned"], parameters["issued"], parameters.get("action", "")
    return bool(await store.run_one(_BAN, names, *arguments, MAX_ACTIONS, replicated=True))


def keys(store: Store) -> list[str]:
    return [f"{store.keys.prefix}:{{bans}}:{name}" for name in ("users", "changes")]
