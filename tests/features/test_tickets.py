"""Quick match's script, under every order of polls that a bus can produce."""

import asyncio
import itertools
import time
from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from salas.engine.matching import WIDENING, WINDOW
from salas.game import definition_of
from salas.games.pica import game
from services.matchmaker.quick_match import RETENTION_MS, STALE_MS, Poll, TicketQueue
from shared.messages import RoomId, Ticket
from tests.support.observe import eventually

PICA = definition_of(game)

RATINGS = {}

_numbers = itertools.count(1)


def ticket(holder, **more):
    number = next(_numbers)
    return Ticket(number, "pica", False, f"t{number:06}", holder, holder, 1.8e9 + number / 1e6, **more)


def cancelled(ticket):
    return replace(ticket, cancel=True)


def ratings_in(store):
    async def ratings(_game, _mode, users):
        return [RATINGS.get((store.keys.prefix, user), 1000) for user in users]

    return ratings


async def send(store, *tickets, test=False, random=None, sent=None):
    """One batch. Returns each message, with its gateway, which is named after the ticket's holder."""
    random = random or Random()
    queue = TicketQueue(store, PICA, PICA.modes[""], test, lambda game: game.new_code(random))
    return await queue.poll(
        [Poll(each, sent or time.time(), each.holder) for each in tickets], ratings_in(store)
    )


@pytest.fixture
def poll(store):
    async def poll(*tickets, test=False, random=None):
        """One batch. Returns for each ticket its room's code, or else its status."""
        pairings = [each for _, each in await send(store, *tickets, test=test, random=random) if each.id]
        assert [pairing.id for pairing in pairings] == [ticket.id for ticket in tickets]
        return [pairing.code if pairing.status == "paired" else pairing.status for pairing in pairings]

    return poll


def together(first, second):
    return first == second and first not in ("waiting", "ended")


def rate(store, **ratings):
    RATINGS.update({(store.keys.prefix, user): rating for user, rating in ratings.items()})


async def age_last_poll(store, ticket, milliseconds):
    await store.client.zincrby(f"{store.keys.prefix}:{{quick:pica}}:polled", -milliseconds, ticket.ticket)


async def test_two_tickets_get_one_code_however_often_they_ask(poll):
    ana, ben, cai = map(ticket, ("ana", "ben", "cai"))
    assert await poll(ana, ana) == ["waiting", "waiting"]
    (code,) = await poll(ben)
    assert together(code, *await poll(ana))
    assert await poll(cai, ben, ana, ben) == ["waiting", code, code, code]


async def test_the_oldest_ticket_that_fits_is_taken(store, poll):
    rate(store, low=0, high=9000, middle=4500)
    low, high, middle = map(ticket, ("low", "high", "middle"))
    assert await poll(low, high, middle) == ["waiting"] * 3
    rate(store, second=9000 - WINDOW, third=9000)
    *rest, high_code, second_code, third = await poll(low, middle, high, ticket("second"), ticket("third"))
    assert together(high_code, second_code)
    assert [*rest, third] == ["waiting"] * 3


async def test_the_window_widens_with_the_wait(store, poll):
    rate(store, ana=1000 + WINDOW + WIDENING // 4)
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


async def test_the_one_who_waited_is_told_at_once_and_unasked(store):
    ana, ben = ticket("ana"), ticket("ben")
    await send(store, ana)
    (_, answer), (gateway, news) = await send(store, ben)
    assert (gateway, news.id, news.ticket, news.code) == ("ana", 0, ana.ticket, answer.code)


async def test_a_ticket_is_told_when_its_window_will_reach_a_neighbour(store):
    rate(store, ana=1000 + WINDOW + WIDENING * 3 // 4)
    (_, first), _ = await send(store, ticket("ana"), ticket("newcomer"))
    assert (first.retry_ms, first.rating) == (750, 1175)


async def test_one_who_returns_goes_ahead_of_those_who_came_since(store, poll):
    rate(store, low=1000 - WINDOW, high=1000 + WINDOW)
    waiting, back, newcomer = ticket("low"), ticket("high", waited_ms=300), ticket("newcomer")
    status, *codes = await poll(waiting, back, newcomer)
    assert together(*codes) and status == "waiting"


async def test_a_party_waits_for_all_its_members_and_has_room_for_no_more(store, poll):
    ana, ben, cai = (ticket(name, party="friends", party_size=2) for name in ("ana", "ben", "cai"))
    assert await poll(ana, ticket("stranger")) == ["waiting", "waiting"]
    ((_, refused),) = await send(store, ticket("dee", party="friends", party_size=3))
    assert (refused.status, refused.refusal) == ("ended", "party")
    *codes, status = await poll(ben, ana, cai)
    assert together(*codes) and status == "ended"


@pytest.mark.parametrize("redis_url", ["plain_redis"], indirect=True)
async def test_a_ticket_takes_no_more_work_in_a_long_queue(store):
    async def commands_for_a_newcomer(waiting):
        far_apart = [ticket(f"u{n}", rating=10**6 * (n + 1), interval_ms=60_000) for n in waiting]
        for start in range(0, len(far_apart), 500):
            await send(store, *far_apart[start : start + 500])
        before = (await store.client.info("stats"))["total_commands_processed"]
        await send(store, newcomer := ticket("newcomer", rating=50_500_000))
        after = (await store.client.info("stats"))["total_commands_processed"]
        await send(store, cancelled(newcomer))
        return after - before

    assert await commands_for_a_newcomer(range(100)) == await commands_for_a_newcomer(range(100, 2000))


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
    assert len(keys) == 5
    for key in keys:
        is_hash = await store.client.type(key) == b"hash"
        assert await (store.client.hlen(key) if is_hash else store.client.zcard(key)) == 1
        assert 0 < await store.client.pttl(key) <= RETENTION_MS


async def test_a_poll_older_than_the_record_of_its_cancellation_is_ignored(store, poll):
    assert await send(store, ticket("ana"), sent=time.time() - RETENTION_MS / 1000 - 1) == []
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
    await poll(*tickets)
    final = dict(zip((ticket.id for ticket in tickets), await poll(*tickets), strict=True))
    assert list(Counter(final.values()).values()) == [2] * 30
    for batch, answered in zip(batches, answers, strict=True):
        assert all(a in ("waiting", final[ticket.id]) for ticket, a in zip(batch, answered, strict=True))
