"""The rows of balances, escrows and the ledger. Each change needs the write lock.

Invariant: a user's balance of an asset is the sum of their entries.
"""

import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from salas.engine.escrow import Entry, Escrow
from salas.engine.funds import MAX_AMOUNT
from salas.engine.identity import public_id
from services.history.sql import writes
from services.history.sql.tables import balances, escrows, ledger
from shared import api
from shared.messages import RoomId
from shared.server_api import LedgerEntry

USERS_AT_ONCE = 5000
"""A statement takes only so many parameters."""


class Change(NamedTuple):
    """A backend's credit or debit."""

    id: str
    attempt: str
    """Names one HTTP request, while `id` may be that of several."""
    user: str
    asset: str
    amount: int
    note: str


async def balances_of(connection: AsyncConnection, users: Collection[str]) -> dict[tuple[str, str], int]:
    found, names = dict[tuple[str, str], int](), sorted(users)
    for start in range(0, len(names), USERS_AT_ONCE):
        query = sa.select(balances).where(balances.c.user_id.in_(names[start : start + USERS_AT_ONCE]))
        found |= {(user, asset): amount for user, asset, amount in await connection.execute(query)}
    return found


async def by_asset(connection: AsyncConnection, user: str) -> dict[str, int]:
    return {asset: amount for (_, asset), amount in sorted((await balances_of(connection, [user])).items())}


async def apply(connection: AsyncConnection, change: Change) -> api.ApiError | None:
    """Returns why it is refused. That is stored too, so that a copy which the bus has delayed is as well."""
    balance = (await by_asset(connection, change.user)).get(change.asset, 0)
    refusal_id = public_id("refused", change.attempt)
    query = sa.select(*ledger.c["id", "asset", "amount", "reason"]).where(
        ledger.c.id.in_([change.id, refusal_id])
    )
    earlier = {row.id: row for row in await connection.execute(query)}
    if row := earlier.get(change.id):
        is_same = (row.asset, row.amount) == (change.asset, change.amount)
        return (
            None
            if is_same
            else api.ApiError("key_reused", "This Idempotency-Key was used for another amount")
        )
    if (
        not earlier
        and balance + change.amount >= 0
        and (change.amount < 0 or balance + change.amount <= MAX_AMOUNT)
    ):
        entry = Entry(change.id, change.user, change.asset, change.amount, balance + change.amount, "backend")
        await add(connection, [(entry, None)], change.note)
        return None
    if not earlier:
        await _insert(connection, [(Entry(refusal_id, "", change.asset, 0, 0, "refused"), None)], "")
    if change.amount > 0:
        return api.ApiError("refused", f"A balance holds at most {MAX_AMOUNT}")
    return api.ApiError("insufficient_funds", f"The balance of {change.asset} is {balance}")


async def add(
    connection: AsyncConnection, entries: Sequence[tuple[Entry, RoomId | None]], note: str = ""
) -> None:
    """In their order, each with its room."""
    await _insert(connection, entries, note)
    latest = {(entry.user, entry.asset): entry.balance for entry, _ in entries}
    rows = [{"user_id": user, "asset": asset, "amount": amount} for (user, asset), amount in latest.items()]
    await writes.upsert(connection, balances, rows)


async def _insert(
    connection: AsyncConnection, entries: Sequence[tuple[Entry, RoomId | None]], note: str
) -> None:
    common = {"at": round(time.time() * 1000), "note": writes.text(note) or None}
    rows: list[dict[str, Any]] = [
        {name: getattr(entry, name) for name in ("id", "asset", "amount", "balance", "reason")}
        | {"user_id": entry.user or None, "game": room and room.game, "code": room and writes.text(room.code)}
        | common
        for entry, room in entries
    ]
    if rows:
        await connection.execute(ledger.insert(), rows)


async def page(connection: AsyncConnection, user: str, limit: int, cursor: str) -> api.Page[LedgerEntry]:
    query = (
        sa.select(ledger).where(ledger.c.user_id == user).order_by(ledger.c.number.desc()).limit(limit + 1)
    )
    if (after := api.read_cursor(cursor, int)) is not None:
        query = query.where(ledger.c.number < max(0, min(after, MAX_AMOUNT)))
    rows = (await connection.execute(query)).all()
    entries = [
        LedgerEntry(r.id, api.moment(r.at), r.asset, r.amount, r.balance, r.reason, r.note, r.game, r.code)
        for r in rows[:limit]
    ]
    return api.Page(entries, api.write_cursor(rows[limit - 1].number if len(rows) > limit else None))


async def erase(connection: AsyncConnection, user: str) -> None:
    """What they have left is written off. The entries stay, as nobody's, so that the ledger still adds up."""
    last = await connection.scalar(sa.select(sa.func.max(ledger.c.number)))
    held = (await by_asset(connection, user)).items()
    entries = [
        Entry(public_id(f"erased:{last}", asset), "", asset, -n, 0, "erased") for asset, n in held if n
    ]
    await _insert(connection, [(entry, None) for entry in entries], "")
    await connection.execute(balances.delete().where(balances.c.user_id == user))
    await connection.execute(ledger.update().where(ledger.c.user_id == user).values(user_id=None, note=None))


async def is_in_an_escrow(connection: AsyncConnection, prefix: str, user: str) -> bool:
    is_open = sa.and_(escrows.c.prefix == prefix, escrows.c.closed == sa.false())
    query = sa.select(escrows.c.id).where(is_open, escrows.c.state.contains(user, autoescape=True))
    return await connection.scalar(query.limit(1)) is not None


async def escrows_named(connection: AsyncConnection, ids: Collection[str]) -> dict[str, Escrow]:
    rows = await connection.execute(
        sa.select(escrows.c.id, escrows.c.state).where(escrows.c.id.in_(list(ids)))
    )
    return {name: msgspec.json.decode(state, type=Escrow) for name, state in rows}


async def save_escrows(
    connection: AsyncConnection, prefix: str, changed: Sequence[tuple[Escrow, RoomId]]
) -> None:
    rows = [
        {
            "id": escrow.id,
            "prefix": prefix,
            "closed": escrow.closed,
            "state": msgspec.json.encode(escrow).decode(),
        }
        | {"room": msgspec.json.encode(room).decode()}
        for escrow, room in changed
    ]
    await writes.upsert(connection, escrows, rows)


async def open_escrows(connection: AsyncConnection, prefix: str, after: str, limit: int) -> dict[str, RoomId]:
    """Deployments may share a database, and each knows only its own Redis."""
    query = (
        sa.select(escrows.c.id, escrows.c.room)
        .where(escrows.c.prefix == prefix, escrows.c.closed == sa.false(), escrows.c.id > after)
        .order_by(escrows.c.id)
        .limit(limit)
    )
    return {name: msgspec.json.decode(room, type=RoomId) for name, room in await connection.execute(query)}
