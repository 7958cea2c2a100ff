"""The funds that a room holds. Each function returns new `Funds`, and changes none.

Every unit has a user to whom it goes back: the holder's own, or for a pot, a guest or a bot, whoever paid it
in. Funds enter and leave only by a `Movement`, which waits in the room until the ledger has settled it.
"""

import re
from collections import Counter
from collections.abc import Collection

from msgspec.structs import replace

from salas.engine.state import Funds, Movement, Shares
from salas.values import fold

MAX_AMOUNT = 2**53 - 1
"""The most that JavaScript counts exactly."""
MAX_DEPOSITS = 8
"""One player's, that have yet to be settled."""
MAX_MOVEMENTS = 5000

Claims = dict[str, Shares]
"""By asset, what goes back to each user."""


def asset_named(typed: str) -> str:
    if not re.fullmatch(r"[a-z0-9_-]{1,32}", asset := fold(typed)):
        raise ValueError("an asset's name is up to 32 of a-z, 0-9, _ and -")
    return asset


def amount_of(funds: Funds | None, holder: str, asset: str) -> int:
    return sum(funds.held.get(holder, {}).get(asset, {}).values()) if funds else 0


def claims(funds: Funds) -> Claims:
    found: dict[str, Counter[str]] = {}
    for assets in funds.held.values():
        for asset, shares in assets.items():
            found.setdefault(asset, Counter()).update(shares)
    return {asset: dict(shares) for asset, shares in found.items()}


def add(funds: Funds, holder: str, user: str | None, asset: str, shares: Shares) -> Funds:
    """`user` is that of a holder who is a player, and empty for a guest or a bot. None is for a pot."""
    if user is not None and holder not in funds.players:
        funds = replace(funds, players={**funds.players, holder: user})
    total = Counter(funds.held.get(holder, {}).get(asset, {})) + Counter(shares)
    owner = funds.players.get(holder)
    return _with_shares(funds, holder, asset, {owner: total.total()} if owner else total)


def take(funds: Funds, holder: str, asset: str, amount: int) -> tuple[Funds, Shares]:
    """Each share gives its part, and the largest remainders give the odd units."""
    shares = funds.held[holder][asset]
    total = sum(shares.values())
    taken = {user: share * amount // total for user, share in shares.items()}
    by_remainder = sorted(shares, key=lambda user: -(shares[user] * amount % total))
    for user in by_remainder[: amount - sum(taken.values())]:
        taken[user] += 1
    return _with_shares(funds, holder, asset, {user: shares[user] - taken[user] for user in shares}), taken


def request(funds: Funds, holder: str, user: str, asset: str, amount: int, name: str) -> Funds:
    """`name` is drawn at random, so that a movement which Redis has lost differs from any later one."""
    number = funds.settled + len(funds.movements) + 1
    movement = Movement(f"{name}-{number}", holder, user, asset, amount)
    return replace(funds, movements=(*funds.movements, movement))


def pay_out(funds: Funds, holder: str, asset: str, shares: Shares, name: str) -> Funds:
    """For shares that have been taken from the holder."""
    for user, share in shares.items():
        if share:
            funds = request(funds, holder, user, asset, -share, name)
    return funds


def withdraw(funds: Funds, holder: str, asset: str, name: str) -> Funds:
    shares = funds.held.get(holder, {}).get(asset, {})
    return pay_out(_with_shares(funds, holder, asset, {}), holder, asset, shares, name)


def absent(funds: Funds, seated: Collection[str]) -> list[str]:
    return [holder for holder in funds.players if holder not in seated]


def release(funds: Funds, holder: str, name: str) -> Funds:
    """The player has left."""
    for asset in funds.held.get(holder, {}):
        funds = withdraw(funds, holder, asset, name)
    return replace(funds, players={each: user for each, user in funds.players.items() if each != holder})


def _with_shares(funds: Funds, holder: str, asset: str, shares: Shares) -> Funds:
    assets = {**funds.held.get(holder, {}), asset: {user: share for user, share in shares.items() if share}}
    held = {**funds.held, holder: {name: each for name, each in assets.items() if each}}
    if not held[holder]:
        del held[holder]
    return replace(funds, held=held)
