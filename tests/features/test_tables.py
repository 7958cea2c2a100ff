"""The larger examples on a real cluster: parties, a killed matchmaker, and offsets that tell nothing."""

import asyncio
from random import Random

import pytest

from examples import spades, werewolf
from tests.conftest import EXAMPLES
from tests.features.steps import Api, known, store_of
from tests.support.observe import eventually


@pytest.fixture(scope="module")
async def own(deploy_for_module, servers):
    settings = "spades.deals=1", "spades.seconds=300", "werewolf.night_seconds=1"
    return await deploy_for_module(
        servers, gateway=2, game=EXAMPLES, game_settings=settings, rate_limits="off", bot_offer_seconds=600
    )


class Namespaced:
    def __init__(self, players, deployment, namespace):
        self._players, self._urls, self._namespace = players, deployment.urls * 10, namespace

    async def stock(self, **options):
        return await self._players.stock(self._urls.pop() + self._namespace, **options)


async def wait_until_queued(deployment, game, count):
    async with store_of(deployment) as store:
        await eventually(lambda: store.client.hlen(f"{store.keys.prefix}:{{quick:{game}}}:holders"), count)


async def play_as_the_bot(player, example):
    """Returns the last view."""
    while (view := await player.until("salas:view", timeout=60))["phase"] != "over":
        if view["phase"] != "waiting" and (move := example.bot(view["state"], "", Random())):
            player.emit(move.event, move.payload)
    return view


@pytest.mark.parametrize(("example", "count"), [(spades, 4), (werewolf, 10)], ids=["spades", "werewolf"])
async def test_a_party_is_matched_through_a_killed_matchmaker_and_plays(own, clients, http, example, count):
    name, (matchmaker,) = example.game.name, own.of("matchmaker")
    players = Namespaced(clients, own, example.game.namespace)
    entrants = [await known(players, f"P{number}", views=True) for number in range(count)]
    party = entrants[0], entrants[-1]
    for player in entrants:
        if player is entrants[-1]:
            await wait_until_queued(own, name, count - 1)
            await matchmaker.kill()
        player.emit("salas:quick-match", {"party": "friends", "partySize": 2} if player in party else {})
        await player.expect("salas:queued", {"game": name})
    await matchmaker.start()
    views = await asyncio.gather(*(play_as_the_bot(player, example) for player in entrants))

    assert len({view["code"] for view in views}) == 1
    (match,) = await Api(http, own).matches_of(party[0])
    teams = {player["user"]: player.get("team") for player in match["players"]}
    assert match["rated"] and len(teams) == count and teams[party[0].user] == teams[party[1].user]
    assert len((await Api(http, own).get("leaderboard", game=name))["items"]) == count


async def test_a_villagers_offsets_say_nothing_of_the_night_and_still_recover(deploy, clients):
    deployment = await deploy(game=EXAMPLES, game_settings="werewolf.night_seconds=600")
    players = [
        await clients.stock(f"{deployment.urls[0]}/werewolf", auth={"views": True, "recovery": True})
        for _ in range(5)
    ]
    players[0].emit("salas:create")
    code = (await players[0].expect("salas:view"))["code"]
    for player in players[1:]:
        player.emit("salas:join", {"code": code})
        await player.until("salas:view")
    players[0].emit("salas:start")
    by_role = {}
    for player in players:
        while (view := await player.until("salas:view"))["phase"] != "night":
            pass
        by_role[view["state"]["roles"][player.id]] = player
    villager, wolf = by_role["villager"], by_role["wolf"]
    wolf.emit("choose", villager.id)
    await wolf.until("salas:view")
    await villager.view()

    offsets = [event.offset for event in villager.history if event.name in ("salas:view", "salas:position")]
    assert len({len(offset) for offset in offsets}) == 1 and len(set(offsets)) == len(offsets)
    assert not any("." in offset for offset in offsets)
    await villager.drop()
    assert (await villager.reconnect()).recovered
