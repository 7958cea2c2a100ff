"""Settles rooms' statements, and tells each room what has become of its movements.

Any number of settlers may run, and any may die between two steps. A statement is read only under the write
lock, so one that is behind its escrow shows that Redis has lost writes. Both sides are audited in turn: each
statement comes due now and then, and each open escrow is looked for in Redis.
"""

import asyncio
import contextlib
from collections.abc import Mapping

import structlog
from msgspec.structs import replace
from prometheus_client import Counter

from salas.engine import escrow as escrows
from salas.engine.escrow import Entry, Escrow, Statement
from services.history.balances import ledger
from services.history.sql.database import Database
from shared.bus import ROOMS, Bus
from shared.catalogue import Catalogue
from shared.messages import RoomId, Settled, encode, pack_all
from shared.store import Store, StoreError
from shared.store.outbox import Outbox
from shared.store.records import ESCROW_FIELD, QueuedStatement, decode_work, escrow_entry
from shared.ticks import tick
from shared.timing import AUDIT_MS, OUTBOX_SECONDS, RESEND_MS, RESEND_SECONDS

BATCH = 200
CLAIM_MS = 2 * RESEND_MS

ENTRIES = Counter("salas_ledger_entries_total", "Changes to balances that rooms have caused.", ["reason"])
VOID = Counter("salas_void_escrows_total", "Escrows that were paid out because Redis had lost writes.")

for _reason in ("deposit", "withdrawal", "room_closed", "room_lost"):
    ENTRIES.labels(_reason)

log = structlog.get_logger()


class Settler:
    def __init__(self, catalogue: Catalogue, bus: Bus, store: Store, database: Database) -> None:
        self._games, self._bus, self._store, self._database = catalogue.games, bus, store, database
        self._outbox = Outbox(store, store.keys.statements)
        self._audited = ""
        """The last escrow that was looked for."""

    async def run(self) -> None:
        """With no game that takes deposits, there may still be the rooms of one that has been removed."""
        now, audit_at = asyncio.get_running_loop().time, 0.0
        while True:
            is_in_use, found = any(game.hooks.deposit for game in self._games.values()), 0
            try:
                if is_due := now() >= audit_at:
                    audit_at = now() + (
                        RESEND_SECONDS if is_in_use or self._outbox.length else AUDIT_MS / 1000
                    )
                if is_in_use or is_due:
                    found = await self._settle_due()
                if is_due:
                    await self._audit_escrows()
            except StoreError:
                pass
            except Exception:
                log.exception("rooms' funds could not be settled")
            if found < BATCH // 2:
                await tick(OUTBOX_SECONDS if is_in_use else 3 * RESEND_SECONDS)

    async def _settle_due(self) -> int:
        claims = await self._outbox.claim(BATCH, CLAIM_MS)
        names = [each.entry.decode().partition(" ") for each in claims]
        outcomes = await self._settle({escrow: RoomId.parse(room) for escrow, _, room in names})
        done, at_rest, commands = [], [], []
        for claimed, (name, _, room) in zip(claims, names, strict=True):
            if name not in outcomes:
                continue
            escrow, statement = outcomes[name]
            if statement is None or statement.closed:
                done.append(claimed)
            elif statement.movements or escrow.closed:
                commands.append(
                    encode(Settled(*RoomId.parse(room), name, escrow.last, escrow.accepted, escrow.closed))
                )
            else:
                at_rest.append(claimed)
        for body in pack_all(commands):
            await self._bus.send(ROOMS, body)
        with contextlib.suppress(StoreError):
            await self._outbox.remove(done)
            await self._outbox.put_off(at_rest, AUDIT_MS)
        return len(claims)

    async def _audit_escrows(self) -> None:
        async with self._database.reading() as connection:
            rooms = await ledger.open_escrows(connection, self._store.keys.prefix, self._audited, BATCH)
        self._audited = list(rooms)[-1] if len(rooms) == BATCH else ""
        bodies = await self._bodies(rooms)
        await self._settle(
            {name: room for (name, room), body in zip(rooms.items(), bodies, strict=True) if not body}
        )

    async def _settle(self, rooms: Mapping[str, RoomId]) -> dict[str, tuple[Escrow, Statement | None]]:
        """By their escrows' ids. One whose statement is for a newer release is left out."""
        if not rooms:
            return {}
        async with self._database.writing() as connection:
            statements = await self._statements(rooms)
            stored = await ledger.escrows_named(connection, statements)
            pairs = {name: (stored.get(name) or Escrow(name), each) for name, each in statements.items()}
            users = {user for pair in pairs.values() for user in escrows.users_of(*pair)}
            balances = await ledger.balances_of(connection, users)
            entries: list[tuple[Entry, RoomId]] = []
            changed = []
            for name, (escrow, statement) in pairs.items():
                before = replace(escrow)
                entries += [(entry, rooms[name]) for entry in escrows.settle(escrow, statement, balances)]
                if escrow != before:
                    changed.append((escrow, rooms[name]))
            await ledger.add(connection, entries)
            await ledger.save_escrows(connection, self._store.keys.prefix, changed)
        _report(entries)
        return pairs

    async def _statements(self, rooms: Mapping[str, RoomId]) -> dict[str, Statement | None]:
        """That of a room which has expired counts as its last. The room is read first, so that it is."""
        keys, found = self._store.keys, dict[str, Statement | None]()
        named = await self._store.fields(
            [(keys.tag(room), keys.room(room), ESCROW_FIELD) for room in rooms.values()]
        )
        for name, in_room, body in zip(rooms, named, await self._bodies(rooms), strict=True):
            if body is None:
                found[name] = None
            elif queued := decode_work(body, QueuedStatement):
                found[name] = (
                    queued.statement if in_room == name.encode() else replace(queued.statement, closed=True)
                )
        return found

    async def _bodies(self, rooms: Mapping[str, RoomId]) -> list[bytes | None]:
        tag = self._store.keys.tag
        return await self._outbox.bodies(
            [(tag(room), escrow_entry(name, room).encode()) for name, room in rooms.items()]
        )


def _report(entries: list[tuple[Entry, RoomId]]) -> None:
    for entry, _ in entries:
        ENTRIES.labels(entry.reason).inc()
    for room in dict.fromkeys(room for entry, room in entries if entry.reason == "room_lost"):
        VOID.inc()
        message = "Redis has lost some of a room's funds, so they were paid out as the ledger last knew them"
        log.warning(message, cause="lost_writes", game=room.game, room=str(room))
