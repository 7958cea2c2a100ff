"""History in Redis: once each, and within the caps. What all stores have in common is in test_stores.py."""

import contextlib
import itertools

import pytest
from msgspec.structs import replace

from salas import Player
from salas_cli.launcher import start_redis
from services.history import schema
from services.history.outbox import Outboxes
from services.history.schema import MatchSummary, Metadata, Profile
from services.history.stores.redis_store import BASE_BYTES, HistoryStore
from shared.messages import encode
from shared.store import Keys, Store, StoreError
from shared.store.connect import connect
from shared.store.records import UnknownFormat
from tests.features.steps import finished, post, recorder
from tests.support.observe import eventually

real_redis_only = pytest.mark.parametrize("redis_url", ["plain_redis"], indirect=True)


class Interrupted(Store):
    """A store that calls `interruption` after so many of its steps."""

    def __init__(self, store, steps, interruption):
        super().__init__(store.client, store.keys, "interrupted")
        self.steps, self._interruption = steps, interruption

    async def run(self, *arguments, **options):
        results = await super().run(*arguments, **options)
        self.steps -= 1
        if self.steps == 0:
            await self._interruption()
        return results


async def record(store, *matches, **settings):
    await post(store, *matches)
    await recorder(store, **settings).catch_up()
    assert await Outboxes(store).length() == 0


async def stored_matches(store, name=schema.ALL_MATCHES):
    return (await HistoryStore(store).page(MatchSummary, name, 1000)).entries


async def stats(store, user, game="pica"):
    return (await HistoryStore(store).profiles([user]))[user].stats[game]


def history_key(store, name):
    return f"{store.keys.prefix}:{{history}}:{name}"


async def test_a_crash_after_any_step_neither_loses_nor_repeats_a_match(store):
    async def crash():
        raise StoreError

    for steps in itertools.count(1):
        await post(store, finished("ana", "ben"), finished("ana", "cai"))
        dying = Interrupted(store, steps, crash)
        with contextlib.suppress(StoreError):
            await recorder(dying).catch_up()
        await record(store)
        assert (len(await stored_matches(store)), (await stats(store, "ana")).won) == (2 * steps, 2 * steps)
        if dying.steps > 0:
            break
    assert steps > 8


async def test_a_recorder_frozen_after_any_step_repeats_nothing_even_if_the_match_was_trimmed(store):
    tight = {"history_bytes": BASE_BYTES + 1000}

    async def others_go_on():
        await record(store, **tight)
        await record(store, finished("ana", Player("guest")), **tight)

    for steps in itertools.count(1):
        await post(store, finished("ana", Player("guest")))
        frozen = Interrupted(store, steps, others_go_on)
        await recorder(frozen, **tight).catch_up()
        if frozen.steps > 0:
            break
        assert (await stored_matches(store), (await stats(store, "ana")).won) == ([], 2 * steps)
    assert steps > 8


async def test_a_trimmed_match_whose_entry_was_not_deleted_is_not_recorded_again(store, monkeypatch):
    async def crash(*_):
        raise StoreError

    tight = {"history_bytes": BASE_BYTES + 1000}
    await post(store, finished("ana", Player("guest")))
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(Outboxes, "delete", crash)
        await recorder(store, **tight).catch_up()
    await record(store, **tight)
    assert (await stored_matches(store), (await stats(store, "ana")).won) == ([], 1)


async def test_with_replica_wait_an_entry_stays_until_the_replica_has_its_match(launcher, monkeypatch):
    primary = await start_redis(launcher, ["repl-diskless-sync-delay 0"])
    replica = await start_redis(launcher, [f"replicaof 127.0.0.1 {primary.port}"])
    store = Store(connect(primary.url), Keys("replicated"), primary.url, wait_replicas=1)
    copy = Store(connect(replica.url), store.keys, replica.url)
    await eventually(store.not_ready_reason, None)
    commit = HistoryStore.commit

    async def commit_alone(*arguments):
        replica.freeze()
        return await commit(*arguments)

    await post(store, finished("ana", "ben"))
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(HistoryStore, "commit", commit_alone)
        await recorder(store).catch_up()
    assert await Outboxes(store).length() == 1

    replica.thaw()
    await eventually(store.not_ready_reason, None)
    await record(store)
    assert (await stats(copy, "ana")).won == 1
    for each, server in ((store, primary), (copy, replica)):
        await each.client.aclose()
        await server.kill()


async def test_old_matches_and_idle_players_go_and_leave_nothing(store):
    recent = finished("ana", "cai", days_ago=1)
    await record(store, finished("ana", "ben", days_ago=3), recent)
    await record(store, history_days=2)
    assert [match.id for match in await stored_matches(store, schema.matches_of_user("ana"))] == [recent.id]
    assert list(await HistoryStore(store).profiles(["ana", "ben", "cai"])) == ["ana", "cai"]
    assert (await stats(store, "ana")).won == 2

    await record(store, history_days=0.5)
    assert sorted(await store.client.hkeys(history_key(store, "entries"))) == [b"ledger", b"version"]
    assert not await store.client.exists(history_key(store, "index"))
    assert (await HistoryStore(store).begin()).size == BASE_BYTES


@real_redis_only
@pytest.mark.parametrize("replay_bytes", [10, 1100, 20_000])
async def test_redis_spends_no_more_than_the_cap_and_the_newest_matches_stay(store, replay_bytes):
    cap, replay = 400_000, b'"%s"' % (b"x" * replay_bytes)
    matches = [finished(f"winner{n:014}", f"loser{n:015}", replay=replay) for n in range(600)]
    await record(store, *matches, history_bytes=cap)
    keys = await store.client.keys(f"{store.keys.prefix}:*")
    assert cap / 2 < sum([await store.client.memory_usage(key, samples=0) for key in keys]) <= cap
    ids = [match.id for match in await stored_matches(store)]
    assert ids and ids == [match.id for match in matches[-len(ids) :]]


async def test_under_pressure_ratings_outlast_matches(store):
    first = finished("ana", "ben")
    await record(store, first, *(finished("cai", "dee") for _ in range(30)), history_bytes=20_000)
    assert await HistoryStore(store).matches([first.id]) == {}
    assert (await stats(store, "ana")).rating == 1138


async def test_one_huge_replay_does_not_push_out_the_rest(store):
    small, huge = finished("ana", "ben"), finished("ana", "ben", replay=b'"%s"' % (b"x" * 30_000))
    await record(store, small, huge, history_bytes=20_000)
    replays = await HistoryStore(store).replays([small.id, huge.id])
    assert replays == {small.id: small.result.replay, huge.id: b"null"}


async def test_an_entry_in_an_unknown_format_is_left_and_holds_up_no_other(store):
    outbox, newer = store.keys.outbox(0), encode(replace(finished("cai", "dee"), format=99))
    await store.client.rpush(outbox, newer, b"\xc1")
    await post(store, finished("ana", "ben"))
    await recorder(store).catch_up()
    assert await store.client.lrange(outbox, 0, -1) == [newer, b"\xc1"]
    assert len(await stored_matches(store)) == 1


@pytest.mark.parametrize(("field", "entry"), [("ledger", Metadata(99)), ("p:ana", Profile(99, "ana"))])
async def test_history_in_an_unknown_format_is_left_alone(store, field, entry):
    await store.client.hset(history_key(store, "entries"), field, encode(entry))
    await post(store, finished("ana", "ben"))
    with pytest.raises(UnknownFormat):
        await recorder(store).catch_up()
    assert await store.client.hgetall(history_key(store, "entries")) == {field.encode(): encode(entry)}
    assert await Outboxes(store).length() == 1
