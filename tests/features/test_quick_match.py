"""Quick match as players meet it. The queue's own rules are in test_tickets.py."""

import asyncio
from collections import Counter

import pytest

from tests.features.steps import PICA, beat, known, queue, seated, store_of
from tests.support import pica
from tests.support.observe import eventually


@pytest.fixture(scope="module")
async def own(deploy_for_module, servers):
    """A deployment whose processes a test may kill, if it starts them again."""
    return await deploy_for_module(servers, gateway=2, bot_offer_seconds=0.2, rate_limits="off")


async def wait_for_ticket(deployment, holder):
    """Wait until the matchmaker has put this holder's ticket in the queue."""
    async with store_of(deployment) as store:
        await eventually(lambda: store.client.hexists(f"{store.keys.prefix}:{{quick:pica}}:holders", holder))


async def test_two_players_are_seated_and_play_a_rated_match(players, api):
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    await queue(ana)
    ben.emit("salas:quick-match", {"game": " Pica "})
    first, second = await seated(ana, ben)
    code = (await ana.view())["code"]
    assert code not in str(await api.items("lobby"))
    await pica.begin(first, second)
    await pica.finish(first, second)
    assert [match["rated"] for match in await api.matches_of(ana)] == [True]


async def test_a_winner_and_a_loser_meet_again_once_the_window_has_widened(players, api):
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    await beat(ana, ben)
    await api.matches_of(ana)
    for player in (ana, ben):
        player.emit("salas:leave")
        await player.until("salas:left")
    await queue(ana)
    await queue(ben)
    await seated(ana, ben)


async def test_many_players_are_seated_two_by_two(players):
    entrants = await players.many(12)
    await asyncio.gather(*map(queue, entrants))
    rooms = Counter([(await player.until("salaLista"))["sala"] for player in entrants])
    assert list(rooms.values()) == [2] * 6


@pytest.mark.parametrize("way", ["cancel", "disconnect", "create"])
async def test_who_stops_waiting_is_not_matched(own, clients, way):
    players = clients.on(own)
    quitter, ben, cai = await players.many(3)
    await queue(quitter)
    await quitter.expect("salas:bot-offer")
    if way == "cancel":
        quitter.emit("salas:cancel")
        await quitter.expect_bare("salas:cancelled")
    elif way == "disconnect":
        await quitter.disconnect()
    else:
        await pica.create(quitter)
    async with store_of(own) as store:
        await eventually(lambda: store.client.zcard(f"{store.keys.prefix}:{{quick:pica}}:queue"), 0)
    await queue(ben)
    await queue(cai)
    await seated(ben, cai)
    assert quitter.unread() == []


async def test_a_second_tab_takes_over_the_wait_and_is_not_its_own_rival(own, clients):
    players = clients.on(own)
    first_tab = await known(players, "Ana")
    second_tab, ben = await known(players, "Ana", first_tab.key), await known(players, "Ben")
    await queue(first_tab)
    await queue(second_tab)
    await first_tab.until("salas:cancelled")
    await queue(ben)
    await seated(second_tab, ben)


async def test_a_lone_player_is_offered_a_bot_and_may_still_wait(own, clients):
    ana, ben = await clients.on(own).many(2)
    await queue(ana)
    await ana.expect("salas:bot-offer", {"game": "pica", "levels": ["easy", "medium", "hard"]})
    await queue(ben)
    await seated(ana, ben)


async def test_taking_the_bot_ends_the_wait(own, clients):
    ana, ben, cai = await clients.on(own).many(3)
    await queue(ana)
    await ana.expect("salas:bot-offer")
    ana.emit("salas:play-bot", PICA)
    await ana.until("salaLista")
    await queue(ben)
    await queue(cai)
    await seated(ben, cai)
    assert [player["bot"] for player in (await ana.view())["players"]] == [None, "medium"]


async def test_a_killed_matchmaker_loses_no_ticket_and_doubles_no_match(own, clients):
    (matchmaker,) = own.of("matchmaker")
    entrants = await clients.on(own).many(10)
    await queue(entrants[0])
    await wait_for_ticket(own, entrants[0].id)
    await asyncio.gather(*map(queue, entrants[1:7]))
    await matchmaker.kill()
    await asyncio.gather(*map(queue, entrants[7:]))
    await matchmaker.start()
    rooms = Counter([(await player.until("salaLista"))["sala"] for player in entrants])
    assert list(rooms.values()) == [2] * 5
    assert [(await player.view())["phase"] for player in entrants] == ["choosing"] * 10


async def test_after_a_no_show_the_other_player_is_queued_again(own, clients):
    lost, other = own.gateways
    absent = await clients.stock(lost.url)
    ana, ben = await clients.stock(other.url), await clients.stock(other.url)
    await queue(absent)
    await wait_for_ticket(own, absent.id)
    lost.freeze()
    async with store_of(own) as store:
        # However slow this machine is, the frozen gateway's ticket must not go stale before Ana's arrives.
        tag = f"{store.keys.prefix}:{{quick:pica}}"
        await store.client.zincrby(
            f"{tag}:polled", 30_000, await store.client.hget(f"{tag}:holders", absent.id)
        )
    await queue(ana)
    await lost.kill()
    await ana.until("error", "Tu oponente no llegó")
    await ana.expect("salas:left", {"reason": "no_show"})
    await ana.expect("salas:queued", PICA)
    assert "salaLista" not in str(ana.history)
    await queue(ben)
    await seated(ana, ben)
    await lost.start()


async def test_a_rival_who_leaves_before_the_start_counts_as_a_no_show(players):
    ana, quitter, ben = await players.many(3)
    await queue(ana)
    await queue(quitter)
    await seated(ana, quitter)
    await quitter.disconnect()
    await ana.until("salas:queued", PICA)
    await queue(ben)
    await seated(ana, ben)


async def test_a_game_without_quick_match_or_an_unknown_one_is_refused(players):
    ana = await players.stock()
    ana.emit("salas:quick-match", {"game": "sketchrace"})
    assert (await ana.expect("salas:error"))["code"] == "unavailable"
    ana.emit("salas:quick-match", {"game": "chess"})
    error = await ana.expect("salas:error")
    assert error["code"] == "bad_payload" and "pica" in error["message"]


async def test_queueing_leaves_ones_room_at_once(own, clients):
    host, guest = await clients.on(own).many(2)
    code = await pica.create(host)
    host.emit("salas:quick-match", PICA)
    await host.expect("salas:left", {"reason": "left"})
    await host.expect("salas:queued")
    guest.emit("unirseSala", code)
    await guest.expect("error", "Sala no encontrada")
