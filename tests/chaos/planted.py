"""`python planted.py PROMISE SERVICE` runs a service with a bug that breaks the promise of that number."""

import itertools
import sys
from functools import partial

from salas import Room
from salas.engine import escrow, tasks, versions
from salas.engine.runner import RuleRunner
from salas.engine.state import Closed
from salas_cli.main import main
from services.gateway.connection.cursor import LogCursor
from services.rooms.transaction import deadlines, outboxes, quarantine, repeats, sends
from shared.store.memory import Memory
from shared.store.rooms import Rooms


def replace(owner, name):
    """The function gets the original as its first argument."""

    def decorate(function):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **options: function(original, *args, **options))

    return decorate


def one_in(count):
    return partial(next, itertools.cycle([*[False] * (count - 1), True]))


def publish_without_a_commit():
    is_due = one_in(20)

    @replace(Rooms, "commit")
    async def _(commit, rooms, writes, version):
        kept = [write for write in writes if not (write.room.game == "audit" and is_due())]
        return await commit(rooms, kept, version)


def forget_a_connections_commands():
    @replace(repeats, "advance")
    def _(advance, transaction, *args):
        if transaction.room.game != "audit":
            advance(transaction, *args)


def repeat_events():
    is_due = one_in(20)

    @replace(LogCursor, "advance")
    def _(advance, cursor, *args):
        return advance(cursor, *args) * (2 if cursor.room.game == "audit" and is_due() else 1)


def ring_early():
    @replace(Room, "start_timer")
    def _(start, room, name, seconds, key=""):
        start(room, name, seconds - (name == "alarm") / 2, key)


def tell_everyone():
    @replace(Room, "send")
    def _(send, room, to, event, *payload):
        send(room, room.players if event == "secret" else to, event, *payload)


def quarantine_the_neighbours():
    failed = set()

    @replace(quarantine, "charge_room")
    def _(count, transaction):
        count(transaction)
        if transaction.runner.failed_timer:
            failed.add(transaction.room)
        elif failed and transaction.room not in failed and transaction.room.game == "audit":
            quarantine.close(transaction, "failure")


def charge_for_lost_time():
    replace(deadlines, "confirmed_until")(lambda _, transaction: transaction.now)
    replace(deadlines, "_give_back")(lambda *_, **__: None)


def run_sends_twice():
    is_due = one_in(20)

    @replace(sends, "_run_once")
    def _(run, *args):
        if is_due():
            run(*args)
        return run(*args)


def skip_migrations():
    @replace(versions, "upgrade")
    def _(_upgrade, game, room):
        room.version, room.shape = game.version, game.shape


def let_a_hog_fill_redis():
    replace(Memory, "is_heavy")(lambda *_: False)
    replace(Memory, "log_cap")(lambda _cap, _memory, _holders, most: most)


def lose_matches():
    is_due = one_in(3)

    @replace(outboxes, "operations")
    def _(operations, *args):
        return [each for each in operations(*args) if each[0] != "RPUSH" or not is_due()]


def close_in_silence():
    @replace(RuleRunner, "close")
    def _(close, runner, code, reason, *rest):
        close(runner, code, reason, *rest)
        runner.work = [each for each in runner.work if reason != "rule" or not isinstance(each, Closed)]


def believe_any_statement():
    replace(escrow, "_goes_on")(lambda *_: True)


def go_on_waiting_for_a_task():
    is_due = one_in(5)

    @replace(tasks, "take_outcome")
    def _(take, runner, *args):
        waiting, work = runner.room.tasks, runner.work.copy()
        take(runner, *args)
        if is_due():
            runner.room.tasks, runner.work = waiting, work


BUGS = {
    "1": publish_without_a_commit,
    "2": forget_a_connections_commands,
    "3": repeat_events,
    "4": ring_early,
    "5": tell_everyone,
    "6": quarantine_the_neighbours,
    "7": charge_for_lost_time,
    "8": run_sends_twice,
    "9": skip_migrations,
    "10": let_a_hog_fill_redis,
    "11": close_in_silence,
    "12-funds": believe_any_statement,
    "12-tasks": go_on_waiting_for_a_task,
    "history": lose_matches,
}

BUGS[sys.argv.pop(1)]()
main()
