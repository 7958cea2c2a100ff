"""Events for users, and the limits on invitations. Gateways fetch the notices with the `changes`."""

import msgspec

from salas.engine.identity import public_id
from salas.engine.routing import INVITED
from shared.accounts import NOTICES, Invited, UserNotice
from shared.bus import Bus
from shared.queries import Parameters
from shared.store import Script, Store
from shared.timing import STALE_SECONDS

EVENT_MS = STALE_SECONDS * 1000
DECLINED_MS = 3_600_000
"""Whoever was declined cannot invite that user again for this long, unless they are invited by them."""
TO_ONE_USER = 3, 60_000
FROM_AN_ADDRESS_TO_ONE_USER = 10, 60_000
TO_ANYONE = 20, 10_000
"""Each is a burst of invitations, and the milliseconds after which there may be one more."""

_NOTIFY = Script("notify", __package__)
_ALLOW = Script("allow_invitation", __package__)
_REMEMBER = Script("remember", __package__)


def keys(store: Store) -> list[str]:
    return [f"{store.keys.prefix}:{{bans}}:{name}" for name in ("notices", "notices-by-expiry")]


async def notify(bus: Bus, store: Store, parameters: Parameters) -> None:
    await store.run_one(_NOTIFY, keys(store), parameters["notice"], EVENT_MS, replicated=True)
    await bus.broadcast(NOTICES, b"new")


async def invite(bus: Bus, store: Store, parameters: Parameters) -> bool:
    """Whether the sender may. Nobody uses up another address's quota, and with no address there are none."""
    sender, user = parameters["sender"], parameters["user"]
    quotas = {}
    if address := parameters["address"]:
        quotas = {
            f"{sender}:{user}": TO_ONE_USER,
            sender: TO_ANYONE,
            public_id(user, address): FROM_AN_ADDRESS_TO_ONE_USER,
        }
    names = [
        f"request:{public_id(user, parameters['id'])}",
        f"declined:{sender}:{user}",
        f"declined:{user}:{sender}",
        *quotas,
    ]
    rates = (number for rate in quotas.values() for number in rate)
    if not await store.run_one(_ALLOW, [_key(store, name) for name in names], EVENT_MS, *rates):
        return False
    mark = msgspec.json.encode(UserNotice(parameters["id"], user))
    await store.run_one(_NOTIFY, keys(store), mark, parameters["lasts"], replicated=True)
    await bus.broadcast(NOTICES, b"new")
    return True


async def invited(bus: Bus, store: Store, parameters: Parameters) -> None:
    """The room is open. Its sender is remembered apart from it, so that a decline outlasts it."""
    user, text = parameters["user"], parameters["invited"]
    room = msgspec.json.decode(text, type=Invited)
    lasts = max(int(parameters["lasts"]), DECLINED_MS)
    await store.run_one(_REMEMBER, [_sender_key(store, user, room.game, room.code)], room.inviter, lasts)
    notice = UserNotice(parameters["id"], user, INVITED, msgspec.Raw(text), room.game)
    await notify(bus, store, {"notice": msgspec.json.encode(notice).decode()})


async def declined(store: Store, parameters: Parameters) -> None:
    user = parameters["user"]
    [sender] = await store.fields(
        [(0, _sender_key(store, user, parameters["game"], parameters["code"]), "value")]
    )
    if sender:
        await store.run_one(_REMEMBER, [_key(store, f"declined:{sender.decode()}:{user}")], 1, DECLINED_MS)


def _sender_key(store: Store, user: str, game: str, code: str) -> str:
    return _key(store, f"sender:{public_id(user, f'{game}:{code}')}")


def _key(store: Store, name: str) -> str:
    return f"{store.keys.prefix}:{{bans}}:invitations:{name}"
