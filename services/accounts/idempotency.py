"""Ties each of the backend's idempotency keys to one room code, before any gateway opens that room.

The steps are `begin`, `redraw` if the code is in use, and then `finish`, or `forget` if the rules refused.
Each names the code that it is about, so a repeat, or a second gateway with the same key, changes no more.
"""

from shared.accounts import Attempt
from shared.queries import Parameters
from shared.store import Script, Store

MEMORY_MS = 86_400_000

_ATTEMPT = Script("attempt", __package__)


async def step(store: Store, parameters: Parameters) -> Attempt:
    key = f"{store.keys.prefix}:attempt:{parameters['request']}"
    arguments = [parameters[name] for name in ("step", "fingerprint", "code", "other")]
    fingerprint, code, done = await store.run_one(_ATTEMPT, [key], *arguments, MEMORY_MS, replicated=True)
    return Attempt(fingerprint.decode(), code.decode(), done == b"1")
