"""The history that earlier releases kept in Redis moves into the database, whole and by itself.

Release 5cb2e03 wrote tests/stored/history.json. In Redis it recorded seven matches and trimmed one. It died
with that one and another still in the outbox, before an eighth. It then got a database, recorded the eighth
there, and moved two players. The first release's history is in format-1.json, which tests/stored opens.
"""

import asyncio
import contextlib
import itertools
import json
import sqlite3
from base64 import b64decode
from pathlib import Path

import msgspec
import pytest

from services.history import importer
from services.history.outbox import Outboxes
from services.history.queries import Queries
from services.history.service import HistoryService
from services.history.sql.reads import Board, MatchFilter
from shared.settings import Settings
from shared.store import Keys, Store, StoreError
from shared.store.records import Match, UnknownFormat
from tests.conftest import prefixes
from tests.features.steps import GAMES, finished, post, recorder
from tests.stored.snapshot import contents, restore_to

STORED = json.loads((Path(__file__).parents[1] / "stored" / "history.json").read_text())
PLAYED = [msgspec.msgpack.decode(b64decode(entry), type=Match) for entry in STORED["played"]]
USERS = ["ana", "ben", "cai", "dee", "eva"]
STATES = ["in Redis", "half moved"]

on_one_redis = pytest.mark.parametrize("redis_url", ["plain_redis"], indirect=True)


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(importer, "PAGE", 4)


@pytest.fixture
def left_by_the_release(store, tmp_path):
    """Each call gives a new store, and a new data folder."""

    async def restore(state):
        fresh = Store(store.client, Keys(next(prefixes), store.keys.tags), "fresh")
        await restore_to(store.client, fresh.keys.prefix, STORED[state]["keys"])
        (folder := tmp_path / fresh.keys.prefix).mkdir()
        with contextlib.closing(sqlite3.connect(folder / "history.sqlite")) as database:
            database.executescript("\n".join(STORED[state]["sql"]))
        return fresh, folder

    return restore


async def everything(history):
    matches = (await history.list_matches(MatchFilter(), 1000, None, backwards=False)).entries
    leaders = [
        (each.user, await history.rank(Board("pica"), each))
        for each in (await history.leaders(Board("pica"), 100, None)).entries
    ]
    return matches, await history.replays([m.id for m in matches]), await history.profiles(USERS), leaders


@pytest.fixture
async def expected(store, open_history):
    """What the same matches make of an empty database."""
    history = await open_history()
    for match in PLAYED:
        await post(store, match)
        await recorder(store, history).catch_up()
    matches, replays, *players = await everything(history)
    del replays[STORED["trimmed"]]
    return [match for match in matches if match.id in replays], replays, *players


def entries_key(store):
    return f"{store.keys.prefix}:{{history}}:entries"


async def assert_only_the_mark_is_left(store):
    assert await store.client.hgetall(entries_key(store)) == {
        b"ledger": importer.EMPTY_LEDGER,
        b"version": b"moved",
    }
    assert not await store.client.exists(f"{store.keys.prefix}:{{history}}:index")
    assert await Outboxes(store).length() == 0


@pytest.mark.parametrize("state", STATES)
async def test_it_arrives_whole(left_by_the_release, open_history, expected, state):
    store, folder = await left_by_the_release(state)
    await recorder(store, history := await open_history(data_dir=folder)).catch_up()
    assert await everything(history) == expected
    await assert_only_the_mark_is_left(store)


@on_one_redis
async def test_matchmakers_import_it_together(left_by_the_release, open_history, database_url, expected):
    store, _ = await left_by_the_release("in Redis")
    histories = [await open_history(database_url=database_url) for _ in range(3)]
    await asyncio.gather(*(recorder(store, history).catch_up() for history in histories))
    assert await everything(histories[0]) == expected
    await assert_only_the_mark_is_left(store)


@on_one_redis
@pytest.mark.parametrize("state", STATES)
async def test_a_crash_after_any_step_loses_and_repeats_nothing(
    left_by_the_release, open_history, expected, state
):
    for steps in itertools.count():
        store, folder = await left_by_the_release(state)
        history, steps_left = await open_history(data_dir=folder), itertools.count(steps, -1)

        class Dying(Store):
            async def run(self, *arguments, steps_left=steps_left, **options):
                results = await super().run(*arguments, **options)
                if next(steps_left) == 0:
                    raise StoreError
                return results

        with contextlib.suppress(StoreError):
            await recorder(Dying(store.client, store.keys, "dying"), history).catch_up()
        await recorder(store, history).catch_up()
        assert await everything(history) == expected
        await assert_only_the_mark_is_left(store)
        if next(steps_left) >= 0:
            break
    assert steps > 8


@on_one_redis
async def test_a_user_who_is_erased_first_is_not_brought_back(left_by_the_release, open_history):
    store, folder = await left_by_the_release("in Redis")
    history = await open_history(data_dir=folder)
    await Queries(GAMES, store, history.database).handlers["erase"]({"user": "eva"})
    await recorder(store, history).catch_up()
    matches, replays, profiles, _ = await everything(history)
    assert (len(matches), sorted(profiles)) == (7, USERS[:4])
    assert "'eva'" not in str(matches).lower() and replays[PLAYED[2].id] == b"null"


@on_one_redis
async def test_an_old_recorder_is_shut_out_before_anything_is_read(
    left_by_the_release, open_history, monkeypatch
):
    """It begins only on a ledger of format 1, and commits only on the version that it began with."""

    async def crash(*_):
        raise StoreError

    store, folder = await left_by_the_release("in Redis")
    version = await store.client.hget(entries_key(store), "version")
    monkeypatch.setattr(importer.Importer, "_copy", crash)
    with pytest.raises(StoreError):
        await recorder(store, await open_history(data_dir=folder)).catch_up()
    assert msgspec.msgpack.decode(await store.client.hget(entries_key(store), "ledger"))[0] == 2
    assert await store.client.hget(entries_key(store), "version") != version


@on_one_redis
async def test_a_damaged_entry_is_left_and_nothing_is_recorded_on_top(store, open_history):
    await store.client.hset(entries_key(store), "p:ana", b"\xc1")
    await store.client.zadd(f"{store.keys.prefix}:{{history}}:index", {"p 0000000000001 p:ana": 0})
    await post(store, finished("ana", "ben"))
    with pytest.raises(UnknownFormat):
        await recorder(store, await open_history()).catch_up()
    assert await store.client.hget(entries_key(store), "p:ana") == b"\xc1"
    assert await Outboxes(store).length() == 1


@pytest.mark.parametrize("redis_url", ["memory"], indirect=True)
async def test_history_that_is_off_and_has_no_database_takes_nothing_from_redis(left_by_the_release):
    store, _ = await left_by_the_release("in Redis")
    before = await contents(store.client)
    service = HistoryService(Settings(disable="history"), GAMES, None, store, in_memory=False)
    running = asyncio.create_task(service.run())
    # These wait for the database, after which a recorder's first step would be to mark Redis.
    for _ in range(20):
        await service.handlers["rename"]({"user": "ana", "name": "Anna"})
    assert await contents(store.client) == before and not running.done()
    running.cancel()
    await asyncio.wait([running])
