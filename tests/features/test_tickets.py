"""Quick match's script, under every order of polls that a bus can produce."""

import asyncio
import itertools
import time
from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from salas.game import definition_of
from salas.games.pica import game
from services.history.schema import FORMAT, INITIAL_MU, PlayerStats, Profile
from services.history.service import HistoryService
from services.history.stores.redis_store import HistoryStore
from services.matchmaker.quick_match import RETENTION_MS, STALE_MS, WIDENING, WINDOW, Poll, poll_tickets
from shared.catalogue import Catalogue
from shared.messages import RoomId, Ticket
from shared.settings import Settings
from tests.support.observe import eventually

PICA = definition_of(game)

_numbers = itertools.count(1)


def ticket(holder):
    number = next(_numbers)
    return Ticket(number, "pica", False, f"t{number:06}", holder, holder, 1.8e9 + number / 1e6)


def cancelled(ticket):
    return replace(ticket, cancel=True)


def ratings_in(store):
    return HistoryService(Settings(), Catalogue([game]), store, Random()).ratings


@pytest.fixture
def poll(store):
    async def poll(*tickets, test=False, random=None):
        """One batch. Returns for each ticket its room's code, or else its status."""
        polls = [Poll(ticket, time.time()) for ticket in tickets]
        pairings = await poll_tickets(store, PICA, test, polls, ratings_in(store), random or Random())
        assert [pairing.id for pairing in pairings] == [ticket.id for ticket in tickets]
        return [pairing.code if pairing.status == "paired" else pairing.status for pairing in pairings]

    return poll


def together(first, second):
    return first == second and first not in ("waiting", "ended")


async def rate(store, **ratings):
    history = HistoryStore(store)
    transaction = await history.begin()
    for user, rating in ratings.items():
        stats = PlayerStats(rated=True, mu=INITIAL_MU + (rating - 1000) / 40)
        assert stats.rating == rating
        transaction.add(Profile(FORMAT, user, stats={"pica": stats}))
    assert await history.commit(transaction, "rated")


async def age_last_poll(store, ticket, milliseconds):
    await store.client.zincrby(f"{store.keys.prefix}:{{quick:pica}}:polled", -milliseconds, ticket.ticket)


async def test_two_tickets_get_one_code_however_often_they_ask(poll):
    ana, ben, cai = map(ticket, ("ana", "ben", "cai"))
    assert await poll(ana, ana) == ["waiting", "waiting"]
    (code,) = await poll(ben)
    assert together(code, *await poll(ana))
    assert await poll(cai, ben, ana, ben) == ["waiting", code, code, code]


async def test_the_oldest_ticket_that_fits_is_taken(store, poll):
    await rate(store, low=0, high=9000, middle=4500)
    low, high, middle = map(ticket, ("low", "high", "middle"))
    assert await poll(low, high, middle) == ["waiting"] * 3
    await rate(store, second=9000 - WINDOW, third=9000)
    *rest, high_code, second_code, third = await poll(low, middle, high, ticket("second"), ticket("third"))
    assert together(high_code, second_code)
    assert [*rest, third] == ["waiting"] * 3


async def test_the_window_widens_with_the_wait(store, poll):
    await rate(store, ana=1000 + WINDOW + WIDENING // 4)
    ana, newcomer = ticket("ana"), ticket("newcomer")
    assert await poll(ana, newcomer) == ["waiting", "waiting"]

    async def paired():
        return together(*await poll(ana, newcomer))

    await eventually(paired)


@pytest.mark.parametrize("arrival", [(0, 1), (1, 0)])
async def test_a_holder_keeps_only_the_newest_ticket_whichever_arrives_first(poll, arrival):
    older, newer = both = ticket("ana"), ticket("ana")
    for position in arrival:
        await poll(both[position])
    assert await poll(older, newer) == ["ended", "waiting"]
    *codes, status = await poll(ticket("ben"), newer, older)
    assert together(*codes) and status == "ended"


async def test_a_poll_that_a_cancellation_overtook_starts_nothing(poll):
    ana = ticket("ana")
    assert await poll(cancelled(ana)) == ["ended"]
    assert await poll(ana, ticket("ben")) == ["ended", "waiting"]


async def test_a_late_cancellation_spares_the_holders_next_ticket(poll):
    first, second = ticket("ana"), ticket("ana")
    await poll(first, second)
    await poll(cancelled(first))
    assert together(*await poll(ticket("ben"), second))


async def test_a_cancellation_frees_a_rival_who_has_not_heard_of_the_pairing(poll):
    ana, ben = ticket("ana"), ticket("ben")
    await poll(ana)
    (abandoned,) = await poll(ben)
    await poll(cancelled(ben))
    assert await poll(ana, ben) == ["waiting", "ended"]
    codes = await poll(ana, ticket("cai"), cancelled(ben))
    assert together(*codes[:2]) and abandoned not in codes


async def test_a_rival_who_may_have_heard_keeps_the_code(poll):
    ana, ben = ticket("ana"), ticket("ben")
    code, _ = await poll(ana, ben)
    assert await poll(cancelled(ben), ana, ticket("cai")) == ["ended", code, "waiting"]


async def test_a_silent_ticket_is_not_paired_until_it_is_polled_again(store, poll):
    ana, ben = ticket("ana"), ticket("ben")
    await poll(ana)
    await age_last_poll(store, ana, STALE_MS + 1)
    assert await poll(ben) == ["waiting"]
    assert together(*await poll(ana, ben))


async def test_old_tickets_are_forgotten_and_every_key_expires(store, poll):
    ana, ben = ticket("ana"), ticket("ben")
    await poll(ana)
    await age_last_poll(store, ana, RETENTION_MS)
    await poll(ben)
    keys = [key async for key in store.client.scan_iter(f"{store.keys.prefix}:*")]
    assert len(keys) == 4
    for key in keys:
        is_hash = await store.client.type(key) == b"hash"
        assert await (store.client.hlen(key) if is_hash else store.client.zcard(key)) == 1
        assert 0 < await store.client.pttl(key) <= RETENTION_MS


async def test_a_poll_older_than_the_record_of_its_cancellation_is_ignored(store, poll):
    thawed = Poll(ticket("ana"), time.time() - RETENTION_MS / 1000 - 1)
    assert await poll_tickets(store, PICA, False, [thawed], ratings_in(store), Random()) == [None]
    assert await poll(ticket("ben")) == ["waiting"]


async def test_the_load_testers_players_meet_only_each_other(poll):
    assert await poll(ticket("ana")) == ["waiting"]
    assert await poll(ticket("robot"), test=True) == ["waiting"]


async def test_a_code_in_use_is_passed_over(store, poll):
    taken = definition_of(game).new_code(Random(7))
    await store.client.hset(store.keys.room(RoomId("pica", taken)), "r", b"a room")
    codes = await poll(ticket("ana"), ticket("ben"), random=Random(7))
    assert together(*codes) and taken not in codes


async def test_racing_matchmakers_double_no_match(poll):
    random = Random(1)
    tickets = [ticket(f"user{number}") for number in range(60)]
    batches = [random.sample(tickets, 10) for _ in range(24)]
    answers = await asyncio.gather(*(poll(*batch) for batch in batches))
    final = dict(zip((ticket.id for ticket in tickets), await poll(*tickets), strict=True))
    assert list(Counter(final.values()).values()) == [2] * 30
    for batch, answered in zip(batches, answers, strict=True):
        assert all(a in ("waiting", final[ticket.id]) for ticket, a in zip(batch, answered, strict=True))
