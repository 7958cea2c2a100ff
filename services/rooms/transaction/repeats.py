"""Where a repeat is dropped. No I/O.

Every sender repeats a command until it is answered. A room keeps one table, from a sender to its last number
and the answer to that, and stores it in the commit that holds the effect. A command runs only if its number
is past its sender's last (`earlier`), and otherwise gets the same answer.

A sender is a gateway's connection (`commands`, `attach`), a client that numbers its own events (`sends`), or
a backend's request (`backend`).
It is remembered for as long as it holds a seat, and then for longer than a command can be delayed.
"""

from services.rooms.transaction.room import RoomTransaction
from shared.store.records import BACKEND, STRANGER, LastCommand

MAX_STRANGERS = 500
"""So that many refused joins cannot bloat a room. A stranger's events cannot run, since they need a seat."""
MAX_CLIENTS = 8
"""For one seat. Each page load makes one."""


def earlier(transaction: RoomTransaction, sender: str, number: int) -> LastCommand | None:
    """The sender's last command, if this one is no later."""
    last = transaction.record.last_commands.get(sender)
    return last if last and number <= last.number else None


def advance(transaction: RoomTransaction, connection: str, number: int) -> None:
    """For a connection that holds a seat, and so is in the table."""
    last = transaction.record.last_commands[connection]
    last.number, last.refusal = number, None


def last_number(transaction: RoomTransaction, sender: str) -> int:
    last = transaction.record.last_commands.get(sender)
    return last.number if last else 0


def remember(transaction: RoomTransaction, sender: str, last: LastCommand) -> None:
    """Each owner has its own limit, so nobody can push out another's entries. The backend has none."""
    table = transaction.record.last_commands
    last.expires = last.expires or transaction.now + transaction.policy.retention_ms
    is_new = table.pop(sender, None) is None
    table[sender] = last
    limit = MAX_STRANGERS if last.owner == STRANGER else MAX_CLIENTS
    if is_new and last.owner != BACKEND and len(table) > limit:
        connected = _connections(transaction)
        owned = [key for key, entry in table.items() if entry.owner == last.owner and key not in connected]
        for key in owned[:-limit]:
            del table[key]


def renew(transaction: RoomTransaction, sender: str) -> None:
    if last := transaction.record.last_commands.get(sender):
        last.expires = 0
        remember(transaction, sender, last)


def forget_old(transaction: RoomTransaction) -> None:
    record, connected = transaction.record, _connections(transaction)
    seats = {binding.seat for binding in record.bindings}
    record.last_commands = {
        sender: last
        for sender, last in record.last_commands.items()
        if last.expires > transaction.now or sender in connected or last.owner in seats
    }


def _connections(transaction: RoomTransaction) -> set[str]:
    return {binding.connection for binding in transaction.record.bindings}
