"""How the ledger settles a room's statement. The database and the test kit both go by this.

The ledger keeps an escrow for each room that has taken a deposit. A statement counts only if it goes on from
the last movement that the escrow has settled, and accounts for all that the escrow holds. One that does not,
or none at all, means that Redis has lost writes. The escrow then pays out by the last statement that counted,
and its room must close. So no room pays out more than it took in, whatever Redis says.
"""

from collections import Counter
from collections.abc import Iterable, MutableMapping
from typing import Literal, NamedTuple, Self

from msgspec import Struct

from salas.engine import funds
from salas.engine.funds import Claims
from salas.engine.identity import public_id
from salas.engine.state import Funds, Movement

Balances = MutableMapping[tuple[str, str], int]
"""By user and asset."""


class Statement(Struct, frozen=True):
    """What a room tells the ledger. It is stored."""

    settled: int
    last: str
    movements: tuple[Movement, ...]
    claims: Claims
    """They include no deposit that is among the movements."""
    closed: bool

    @classmethod
    def of(cls, held: Funds, *, closed: bool) -> Self:
        return cls(held.settled, held.last, held.movements, funds.claims(held), closed)


class Escrow(Struct):
    """It is stored."""

    id: str
    settled: int = 0
    last: str = ""
    """The number of its movements, and the id of the last."""
    accepted: list[str] = []
    """The deposits that were made, of which the room may not know yet."""
    claims: Claims = {}
    closed: bool = False


class Entry(NamedTuple):
    """A change to a user's balance."""

    id: str
    user: str
    asset: str
    amount: int
    balance: int
    reason: Literal["backend", "deposit", "withdrawal", "room_closed", "room_lost", "erased", "refused"]


def settle(escrow: Escrow, statement: Statement | None, balances: Balances) -> list[Entry]:
    """Changes the escrow and the balances, and returns the entries that explain it."""
    if escrow.closed:
        return []
    if statement is None or not _goes_on(escrow, statement):
        return _close(escrow, balances, "room_lost")
    entries = []
    if (fresh := statement.movements[escrow.settled - statement.settled :]) or statement.closed:
        deposits = _accepted(escrow, statement)
        for each in fresh:
            key = each.user, each.asset
            if each.amount < 0 or (not statement.closed and balances.get(key, 0) >= each.amount):
                balances[key] = balances.get(key, 0) - each.amount
                reason: Literal["deposit", "withdrawal"] = "deposit" if each.amount > 0 else "withdrawal"
                entries.append(Entry(each.id, *key, -each.amount, balances[key], reason))
                deposits += [each] if each.amount > 0 else []
            escrow.settled, escrow.last = escrow.settled + 1, each.id
        escrow.accepted = [each.id for each in deposits]
        escrow.claims = _with_deposits(statement.claims, deposits)
    return entries + (_close(escrow, balances, "room_closed") if statement.closed else [])


def users_of(escrow: Escrow, statement: Statement | None) -> set[str]:
    """All whose balances `settle` may need."""
    users = {user for shares in escrow.claims.values() for user in shares}
    if statement:
        users |= {user for shares in statement.claims.values() for user in shares}
        users |= {each.user for each in statement.movements}
    return users


def _goes_on(escrow: Escrow, statement: Statement) -> bool:
    chain, known = [statement.last, *(m.id for m in statement.movements)], escrow.settled - statement.settled
    if not 0 <= known < len(chain) or chain[known] != escrow.last:
        return False
    accounted = _totals(_with_deposits(statement.claims, _accepted(escrow, statement)))
    for each in statement.movements[known:]:
        accounted[each.asset] -= min(0, each.amount)
    return accounted == _totals(escrow.claims)


def _accepted(escrow: Escrow, statement: Statement) -> list[Movement]:
    accepted = set(escrow.accepted)
    return [each for each in statement.movements if each.id in accepted]


def _with_deposits(claims: Claims, deposits: Iterable[Movement]) -> Claims:
    claims = {asset: dict(shares) for asset, shares in claims.items()}
    for each in deposits:
        shares = claims.setdefault(each.asset, {})
        shares[each.user] = shares.get(each.user, 0) + each.amount
    return claims


def _totals(claims: Claims) -> Counter[str]:
    return Counter({asset: sum(shares.values()) for asset, shares in claims.items()})


def _close(escrow: Escrow, balances: Balances, reason: Literal["room_closed", "room_lost"]) -> list[Entry]:
    entries = []
    for asset, shares in escrow.claims.items():
        for user, amount in shares.items():
            balance = balances[user, asset] = balances.get((user, asset), 0) + amount
            entries.append(
                Entry(public_id(escrow.id, f"{asset}:{user}"), user, asset, amount, balance, reason)
            )
    escrow.claims, escrow.accepted, escrow.closed = {}, [], True
    return entries
